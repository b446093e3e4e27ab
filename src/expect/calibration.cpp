// Times the link, the GPU's memory and its power on their own, and then real calls, to which the
// rest of the profile is fitted.
#include "expect/calibration.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <vector>

#include "expect/forecast.hpp"
#include "expect/timed_job.hpp"
#include "formats/registry.hpp"
#include "gpu/driver/energy_counters.hpp"
#include "plan/fit.hpp"
#include "runtime/profile_cache.hpp"

namespace pixrush::expect {
namespace {

using codec::Sample;

constexpr double kSecondsForEach = 0.004;

// Sums noise at three scales and sensor noise. The coarsest scale sets the others' amplitude.
std::vector<u8> synthetic_photograph(Context& context, Size size, int grain,
                                     std::minstd_rand& random) {
  const auto field = [&](int scale) {
    const int across = size.width / scale + 2;
    const int down = size.height / scale + 2;
    std::vector<u8> noise(size_t{3} * across * down);
    std::ranges::generate(noise, [&] { return random() >> 8; });
    return context.resize(ImageView{noise.data(), across, down, 3}, {size.width, size.height},
                          {.engine = Engine::cpu})[0];
  };
  const std::array fields = {field(128), field(16), field(3)};
  const auto samples_of = [&](size_t i) { return static_cast<const u8*>(fields.at(i).data()); };
  const u8* coarse = samples_of(0);
  const u8* middle = samples_of(1);
  const u8* fine = samples_of(2);
  std::vector<u8> pixels(fields[0].view().packed_bytes());
  for (size_t i = 0; i < pixels.size(); i += 3) {
    const int roughness = std::max(coarse[i + 1] - 64, 8) * grain;
    const int sensor = static_cast<int>(random() >> 8 & 63) - 32;
    const int detail = (2 * (middle[i] - 128) + fine[i] - 128 + sensor) * roughness / 4096;
    for (size_t at = i; at < i + 3; ++at) {
      const int tint = coarse[at] / 8 + (fine[at] - 128) * roughness / 32768;
      pixels[at] = clamp_to(48 + coarse[i + 1] / 2 + tint + detail, 255);
    }
  }
  return pixels;
}

// The files that a calibration times. They are generated, with the statistics of photographs.
class SyntheticImages {
 public:
  explicit SyntheticImages(Context& context) : context_(&context) {}

  // The files live as long as this object. There are none if pixrush cannot write that sample.
  std::vector<Source> files(Sample sample, FileKind kind = Job{}.kind) {
    const codec::Encoding* encoding = formats::codec_of(kind).encoding;
    if (encoding != nullptr && !files_.contains({sample, kind})) {
      const Batch& images = pictures(sample == Sample::plain ? Sample::frame : sample);
      files_[{sample, kind}] = encoding->encode_samples(*context_, images, kind, sample);
    }
    const EncodedBatch& encoded = files_[{sample, kind}];
    std::vector<Source> sources;
    sources.reserve(encoded.size());
    for (size_t i = 0; i < encoded.size(); ++i) {
      sources.push_back(Source::memory(encoded[i].bytes()));
    }
    return sources;
  }

 private:
  const Batch& pictures(Sample sample) {
    if (!pictures_.contains(sample)) {
      const Size size = std::array{Size{64, 64}, Size{512, 384}, Size{1920, 1080}}.at(
          static_cast<size_t>(sample));
      std::minstd_rand random(size.width);
      std::vector<std::vector<u8>> all(sample == Sample::thumbnail ? 16 : 1);
      std::vector<ImageView> views;
      for (std::vector<u8>& pixels : all) {
        pixels = synthetic_photograph(*context_, size, sample == Sample::frame ? 6 : 12, random);
        views.push_back({pixels.data(), size.width, size.height, 3});
      }
      pictures_[sample] = context_->download(views);
    }
    return pictures_.at(sample);
  }

  Context* context_;
  std::map<Sample, Batch> pictures_;
  std::map<std::pair<Sample, FileKind>, EncodedBatch> files_;
};

class Calibrator {
 public:
  Calibrator(Context& context, const Runtime& runtime, const Poll& poll)
      : context_(&context), runtime_(&runtime), poll_(&poll), images_(context) {}

  void measure_start_up(double creation_seconds) {
    const std::vector<Source> files = images_.files(Sample::thumbnail);
    const auto start = std::chrono::steady_clock::now();
    context_->decode(files[0], {.engine = Engine::cuda});
    profile.start_up = creation_seconds + seconds_since(start);
  }

  void measure_copies() {
    constexpr size_t kHostBytes = 32 * kMiB;
    constexpr size_t kGpuBytes = 128 * kMiB;  // This is larger than any GPU's cache.
    const gpu::DeviceScope scope(runtime_->resources->device);
    const gpu::Allocation host = gpu::allocate(MemoryKind::pinned, kHostBytes);
    const gpu::Allocation device = gpu::allocate(MemoryKind::device, 2 * kGpuBytes);
    gpu::OwnedStream owned_stream;
    const auto seconds_for_byte = [&](const gpu::Copy& copy, int times) {
      const auto timed = [&] {
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < times; ++i) {
          gpu::driver::copy_one(copy, owned_stream.get());
        }
        owned_stream.drain();
        return seconds_since(start);
      };
      return median_seconds(timed, 4 * kSecondsForEach) / times / copy.bytes;
    };
    profile.up = seconds_for_byte({device.get(), host.get(), kHostBytes}, 8);
    profile.down = seconds_for_byte({host.get(), device.get(), kHostBytes}, 8);
    profile.gpu_memory =
        seconds_for_byte({device.get(), device.get() + kGpuBytes, kGpuBytes}, 48) / 2;
  }

  void measure_power() {
    const gpu::EnergyCounter board = gpu::open_board_counter(runtime_->resources->device);
    if (!board) {
      return;
    }
    profile.idle_watts = gpu::watts_over(board, 0.1).value_or(profile.idle_watts);
    TimedJob load(*context_,
                  {.files = images_.files(Sample::frame), .count = 32, .overlapped = true});
    std::future<std::optional<double>> watts = std::async(std::launch::async, [&] {
      std::this_thread::sleep_for(gpu::kSettlingTime);
      return gpu::watts_over(board, 0.1);
    });
    while (watts.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      load.seconds(Engine::cuda);
    }
    profile.busy_watts = watts.get().value_or(profile.busy_watts);
  }

  void time_decodes() {
    for (const codec::Codec* codec : formats::codecs()) {
      for (const codec::Kind& kind : codec->kinds) {
        time_decodes_of(kind);
      }
    }
    time({.count = 1, .device = Device::cpu()}, Engine::cuda, Sample::frame);
    time({.count = 16, .device = Device::cpu()}, Engine::cuda, Sample::frame);
    time({.count = 64, .overlapped = true}, Engine::cuda, Sample::frame);
  }

  void time_encodes() {
    for (const codec::Codec* codec : formats::codecs()) {
      for (Job job :
           codec->encoding != nullptr ? codec->encoding->calibration_jobs() : std::vector<Job>()) {
        job.operation = OperationKind::encode;
        if (job.effort == Effort::fast) {
          time_on_pixels(job, 1, Sample::web);
        } else {  // Larger images would take too long.
          job.memory = MemoryKind::pageable;
          time(job, Engine::cpu, Sample::thumbnail);
        }
      }
    }
  }

  void time_operators() {
    using enum OperationKind;
    for (const ops::OperatorDescriptor* descriptor : ops::operators()) {
      for (Job job : descriptor->calibration_jobs != nullptr ? descriptor->calibration_jobs()
                                                             : std::vector<Job>()) {
        job.operation = descriptor->kind;
        time_on_pixels(job, descriptor->merges_images ? 2 : 1, Sample::frame);
      }
    }
    for (const OperationKind operation : {upload, download}) {
      for (const auto& [sample, count] : {std::pair(Sample::thumbnail, 1),
                                          {Sample::web, 1},
                                          {Sample::web, 16},
                                          {Sample::frame, 16}}) {
        time({.operation = operation, .count = count}, Engine::cuda, sample);
      }
    }
  }

  bool times_gpu = false;
  plan::Profile profile = built_in_profile();
  std::vector<plan::Timing> timings;

 private:
  [[nodiscard]] size_t threads() const { return runtime_->threads(); }

  void time_decodes_of(const codec::Kind& kind) {
    const auto decode = [&](Engine engine, Sample sample, size_t count) {
      time({.count = count, .device = engine == Engine::cpu ? Device::cpu() : Device::cuda()},
           engine, sample, kind.id);
    };
    decode(Engine::cpu, Sample::thumbnail, 1);
    decode(Engine::cpu, Sample::thumbnail, 8 * threads());
    decode(Engine::cpu, Sample::web, 1);
    decode(Engine::cpu, Sample::web, threads());
    if (kind.has_quality) {  // These tell the cost of a byte from the cost of a sample.
      decode(Engine::cpu, Sample::frame, 1);
      decode(Engine::cpu, Sample::plain, 1);
      decode(Engine::cpu, Sample::web, 4 * threads());
    }
    for (const auto& [sample, count] : {std::pair(Sample::thumbnail, 1),
                                        {Sample::thumbnail, 256},
                                        {Sample::web, 1},
                                        {Sample::web, 64},
                                        {Sample::frame, 1},
                                        {Sample::frame, 64}}) {
      decode(Engine::cuda, sample, count);
      decode(Engine::hardware, sample, count);
    }
    decode(Engine::cuda, Sample::plain, 64);
  }

  // `min_count` is the smallest number of images for which the job makes sense.
  void time_on_pixels(Job job, size_t min_count, Sample large) {
    const auto run = [&](Engine engine, MemoryKind memory, Sample sample, size_t count) {
      job.memory = memory;
      job.count = count;
      time(job, engine, sample);
    };
    run(Engine::cpu, MemoryKind::pageable, Sample::thumbnail, min_count);
    run(Engine::cpu, MemoryKind::pageable, large, min_count);
    run(Engine::cpu, MemoryKind::pageable, Sample::web, threads());
    run(Engine::cuda, MemoryKind::pageable, Sample::thumbnail, min_count);
    run(Engine::cuda, MemoryKind::device, Sample::thumbnail, 128);
    run(Engine::cuda, MemoryKind::device, Sample::frame, 16);
  }

  // Skips an engine that cannot do the job.
  void time(Job job, Engine engine, Sample sample, FileKind kind = Job{}.kind) {
    if (engine != Engine::cpu && !times_gpu) {
      return;
    }
    if (*poll_) {
      (*poll_)();
    }
    job.files = images_.files(sample, kind);
    if (job.files.empty()) {
      return;
    }
    const ForecastInput input = forecast_input_of(*runtime_, job, "");
    if (forecast(input, profile).on(engine).refusal.empty()) {
      TimedJob timed_job(*context_, job);
      timings.push_back(
          {request_of(job, input.images, input.threads, input.has_gpu), engine,
           median_seconds([&] { return timed_job.seconds(engine); }, kSecondsForEach)});
    }
  }

  Context* context_;
  const Runtime* runtime_;
  const Poll* poll_;
  SyntheticImages images_;
};

}  // namespace

Fitted calibrate(Context& context, const Runtime& runtime, double creation_seconds,
                 const Poll& poll) {
  const plan::Profile earlier = cached_profile(runtime.resources->gpu_name);
  Calibrator calibrator(context, runtime, poll);
  plan::Profile& profile = calibrator.profile;
  profile.start_up = earlier.start_up;
  if (runtime.has_gpu()) {
    if (!runtime.resources->is_cuda_started()) {
      calibrator.measure_start_up(creation_seconds);
    }
    calibrator.measure_power();
    calibrator.measure_copies();
  } else {
    profile = earlier;  // Whatever is known of a GPU stays.
  }
  // The CPU's times vary more, with whatever shares its cores, so the CPU is timed twice.
  for (const bool with_gpu : {runtime.has_gpu(), false}) {
    calibrator.times_gpu = with_gpu;
    calibrator.time_decodes();
    calibrator.time_encodes();
    calibrator.time_operators();
  }
  const double median_error = plan::fit(profile, calibrator.timings);
  profile.is_calibrated = true;
  return {profile, median_error};
}

}  // namespace pixrush::expect
