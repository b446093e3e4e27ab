// Times the link, the GPU's memory and its power on their own, and then real calls, to which the
// rest of the profile is fitted.
#include <chrono>

#include "api/context_state.hpp"
#include "api/outlook.hpp"
#include "expect/synthetic_images.hpp"
#include "expect/timed_job.hpp"
#include "gpu/driver/energy_counters.hpp"
#include "plan/fit.hpp"
#include "runtime/dispatcher.hpp"
#include "runtime/profile_cache.hpp"

namespace pixrush {
namespace {

using Look = SyntheticImages::Look;

constexpr double kSecondsForEach = 0.004;

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

class Calibrator {
 public:
  Calibrator(Context& context, const Runtime& runtime, const Poll& poll)
      : context_(&context), runtime_(&runtime), poll_(&poll), images_(context) {}

  // `finding_seconds` is what making the context took.
  void measure_start_up(double finding_seconds) {
    const std::vector<Source> files = images_.files(Look::thumbnail, FileKind::jpeg_sequential);
    const auto start = std::chrono::steady_clock::now();
    context_->decode(files[0], {.engine = Engine::cuda});
    profile.start_up = finding_seconds + seconds_since(start);
  }

  void measure_copies() {
    constexpr size_t kHostBytes = 32 * kMiB;
    constexpr size_t kGpuBytes = 128 * kMiB;  // Past any GPU's cache.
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
    TimedJob load(*context_, {.files = images_.files(Look::frame, FileKind::jpeg_sequential),
                              .count = 32,
                              .overlapped = true});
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
    using enum FileKind;
    for (const FileKind kind : {jpeg_sequential, jpeg_progressive, jpeg_lossless, png}) {
      const auto decode = [&](Engine engine, Look look, size_t count, Device device) {
        time({.count = count, .device = device}, engine, look, kind);
      };
      for (const auto& [look, count] : {std::pair(Look::thumbnail, size_t{1}),
                                        {Look::thumbnail, 8 * threads()},
                                        {Look::web, 1},
                                        {Look::web, threads()}}) {
        decode(Engine::cpu, look, count, Device::cpu());
      }
      if (kind == jpeg_sequential || kind == jpeg_progressive) {
        decode(Engine::cpu, Look::frame, 1, Device::cpu());
        decode(Engine::cpu, Look::plain, 1, Device::cpu());
        decode(Engine::cpu, Look::web, 4 * threads(), Device::cpu());
      }
      for (const auto& [look, count] : {std::pair(Look::thumbnail, 1),
                                        {Look::thumbnail, 256},
                                        {Look::web, 1},
                                        {Look::web, 64},
                                        {Look::frame, 1},
                                        {Look::frame, 64}}) {
        decode(Engine::cuda, look, count, Device::cuda());
        if (kind == jpeg_sequential) {
          decode(Engine::hardware, look, count, Device::cuda());
        }
      }
      if (kind != jpeg_lossless) {
        decode(Engine::cuda, Look::plain, 64, Device::cuda());
      }
    }
    time({.count = 1, .device = Device::cpu()}, Engine::cuda, Look::frame);
    time({.count = 16, .device = Device::cpu()}, Engine::cuda, Look::frame);
    time({.count = 64, .overlapped = true}, Engine::cuda, Look::frame);
  }

  void time_encodes() {
    using enum FileKind;
    constexpr OperationKind kEncode = OperationKind::encode;
    for (const Job& job : {Job{kEncode}, Job{.operation = kEncode, .optimize = true},
                           Job{.operation = kEncode, .kind = jpeg_progressive},
                           Job{.operation = kEncode, .kind = jpeg_lossless},
                           Job{.operation = kEncode, .kind = png}}) {
      time_on_pixels(job, 1, Look::web);
    }
    time({.operation = kEncode,
          .kind = png,
          .effort = Effort::small,
          .memory = MemoryKind::pageable},
         Engine::cpu, Look::thumbnail);
  }

  void time_operators() {
    using enum OperationKind;
    for (const Job& job :
         {Job{.operation = resize, .result_size = {224, 224}},
          Job{.operation = resize, .result_size = {48, 48}, .filter = Resampling::bilinear},
          Job{convert_color}, Job{.operation = filter2d, .kernel_size = 3},
          Job{.operation = filter2d, .kernel_size = 15},
          Job{.operation = separable, .kernel_size = 15},
          Job{.operation = gaussian_blur, .kernel_size = 5}, Job{compare}, Job{pyr_down},
          Job{laplacian_pyramid}, Job{corners}, Job{.operation = track, .points = 200},
          Job{.operation = track, .points = 4000}}) {
      time_on_pixels(job, 1, Look::frame);
    }
    time_on_pixels({blend}, 2, Look::frame);
    for (const OperationKind operation : {upload, download}) {
      for (const auto& [look, count] :
           {std::pair(Look::thumbnail, 1), {Look::web, 1}, {Look::web, 16}, {Look::frame, 16}}) {
        time({.operation = operation, .count = count}, Engine::cuda, look);
      }
    }
  }

  bool times_gpu = false;
  plan::Profile profile;
  std::vector<plan::Timing> timings;

 private:
  [[nodiscard]] size_t threads() const { return runtime_->threads(); }

  // `fewest` images are the least that the job makes sense for.
  void time_on_pixels(Job job, size_t fewest, Look large) {
    const auto run = [&](Engine engine, MemoryKind memory, Look look, size_t count) {
      job.memory = memory;
      job.count = count;
      time(job, engine, look);
    };
    run(Engine::cpu, MemoryKind::pageable, Look::thumbnail, fewest);
    run(Engine::cpu, MemoryKind::pageable, large, fewest);
    run(Engine::cpu, MemoryKind::pageable, Look::web, threads());
    run(Engine::cuda, MemoryKind::pageable, Look::thumbnail, fewest);
    run(Engine::cuda, MemoryKind::device, Look::thumbnail, 128);
    run(Engine::cuda, MemoryKind::device, Look::frame, 16);
  }

  // An engine that cannot do the job is passed over.
  void time(Job job, Engine engine, Look look, FileKind kind = FileKind::jpeg_sequential) {
    if (engine != Engine::cpu && !times_gpu) {
      return;
    }
    if (*poll_) {
      (*poll_)();
    }
    job.files = images_.files(look, kind);
    const expect::ForecastInput input = forecast_input_of(*runtime_, job, "");
    if (expect::forecast(input, profile).on(engine).refusal.empty()) {
      TimedJob timed_job(*context_, job);
      timings.push_back(
          {expect::request_of(job, input.subjects, input.threads, input.has_gpu), engine,
           median_seconds([&] { return timed_job.seconds(engine); }, kSecondsForEach)});
    }
  }

  Context* context_;
  const Runtime* runtime_;
  const Poll* poll_;
  SyntheticImages images_;
};

}  // namespace

Calibration Context::calibrate(const CalibrateOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const Runtime& runtime = state().runtime;
  const std::string& gpu = runtime.resources->gpu_name;
  const std::string path = profile_path(gpu);
  // In a context of its own, which leaves no memory behind and borrows no GPU.
  Context own({.device = device(),
               .threads = threads(),
               .workspace_bytes = runtime.resources->workspace.max_bytes()});
  Calibrator calibrator(own, own.state().runtime, options.poll);
  plan::Profile& profile = calibrator.profile;
  const plan::Profile earlier = cached_profile(gpu);
  profile.start_up = earlier.start_up;
  if (runtime.has_gpu()) {
    if (!runtime.resources->is_running()) {
      calibrator.measure_start_up(state().making_time.count());
    }
    calibrator.measure_power();
    calibrator.measure_copies();
  } else {
    profile = earlier;  // What is known of a GPU stays.
  }
  // The CPU's times vary more, with whatever shares its cores, so it is timed twice.
  for (const bool with_gpu : {runtime.has_gpu(), false}) {
    calibrator.times_gpu = with_gpu;
    calibrator.time_decodes();
    calibrator.time_encodes();
    calibrator.time_operators();
  }
  const double median_error = plan::fit(profile, calibrator.timings);
  profile.is_calibrated = true;
  runtime.dispatcher->adopt(profile);
  store_profile(profile, gpu);
  if (runtime.has_gpu()) {
    store_profile(profile, "");  // For deciding whether to start CUDA.
  }
  return {path, seconds_since(start), median_error};
}

}  // namespace pixrush
