// Times the link, the GPU's memory and its power on their own, and then real calls, to which the
// rest of the profile is fitted.
#include <chrono>

#include "expect/calibration.hpp"
#include "expect/forecast.hpp"
#include "expect/synthetic_images.hpp"
#include "expect/timed_job.hpp"
#include "gpu/driver/energy_counters.hpp"
#include "plan/fit.hpp"
#include "runtime/profile_cache.hpp"

namespace pixrush::expect {
namespace {

using codec::Sample;

constexpr double kSecondsForEach = 0.004;

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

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
          gpu::driver::copy({&copy, 1}, owned_stream.get());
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
