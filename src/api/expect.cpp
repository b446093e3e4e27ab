#include <chrono>
#include <cmath>
#include <ranges>

#include "api/context_state.hpp"
#include "expect/calibration.hpp"
#include "expect/forecast.hpp"
#include "runtime/dispatcher.hpp"
#include "runtime/profile_cache.hpp"

namespace pixrush {
namespace {

// A step that names no images takes the results of the one before.
Job with_inputs_from(Job step, const expect::ForecastInput& before) {
  if (!step.files.empty() || step.size != Size{}) {
    return step;
  }
  const Job& earlier = before.job;
  double width = 0;
  double height = 0;
  for (const expect::JobImage& image : before.images) {
    const ImageView made = expect::result_of(earlier, image.pixels);
    width += made.width;
    height += made.height;
    step.channels = made.channels;
    step.dtype = step.operation == OperationKind::load ? step.dtype : made.dtype;
  }
  const auto mean = [&](double sum) {
    return static_cast<int>(std::lround(sum / before.images.size()));
  };
  step.size = {mean(width), mean(height)};
  const ops::OperatorDescriptor* descriptor = ops::descriptor_of(earlier.operation);
  const bool is_merged = descriptor != nullptr && descriptor->merges_images;
  step.count = step.count.value_or(is_merged ? 1 : expect::count_of(earlier));
  step.memory = step.memory.value_or(
      expect::goes_to_gpu(earlier, before.has_gpu) ? MemoryKind::device : MemoryKind::pageable);
  return step;
}

}  // namespace

Expectation Context::expect(const Job& job) {
  const Runtime& runtime = state().runtime;
  return expect::forecast(expect::forecast_input_of(runtime, job, gpu_problem()),
                          *runtime.dispatcher->profile(runtime));
}

FrameBudget Context::frame_budget(std::span<const Job> steps, double frames_per_second) {
  if (!(frames_per_second > 0) || !std::isfinite(frames_per_second)) {
    fail(ErrorKind::invalid_argument, "there cannot be ", frames_per_second, " frames a second");
  }
  if (steps.empty()) {
    fail(ErrorKind::invalid_argument, "a chain has at least one step");
  }
  const Runtime& runtime = state().runtime;
  FrameBudget budget{{}, 1 / frames_per_second};
  expect::ForecastInput input;
  for (const Job& step : steps) {
    Job job = budget.steps.empty() ? step : with_inputs_from(step, input);
    job.cuda_started = job.cuda_started.value_or(true);
    // Only the last operator on the GPU is waited for.
    job.overlapped = job.overlapped || (&step != &steps.back() && expect::is_operator(job));
    Expectation expectation;
    if (const auto failure = failure_of([&] {
          input = expect::forecast_input_of(runtime, job, gpu_problem());
          expectation = expect::forecast(input, *runtime.dispatcher->profile(runtime));
        })) {
      if (failure->index()) {
        throw Error(*failure);
      }
      fail(failure->kind(), "step ", budget.steps.size() + 1, ": ", failure->cause());
    }

    const Estimate& chosen = expectation.on(Engine::automatic);
    const auto sole = std::ranges::find(expectation.estimates | std::views::reverse,
                                        chosen.chosen_images, &Estimate::chosen_images);
    budget.steps.push_back({job.operation, sole->engine, chosen.seconds,
                            chosen.seconds * frames_per_second, chosen.bound});
    budget.seconds += chosen.seconds;
  }
  budget.fits = budget.seconds <= budget.frame_seconds;
  return budget;
}

Calibration Context::calibrate(const CalibrateOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const Runtime& runtime = state().runtime;
  const std::string& gpu = runtime.resources->gpu_name;
  const std::string path = profile_path(gpu);
  // The calls run in a separate context, which leaves no memory behind and borrows no GPU.
  Context own({.device = device(),
               .threads = threads(),
               .workspace_bytes = runtime.resources->workspace.max_bytes()});
  const auto [profile, median_error] =
      expect::calibrate(own, own.state().runtime, state().creation_time.count(), options.poll);
  runtime.dispatcher->adopt(profile);
  store_profile(profile, gpu);
  if (runtime.has_gpu()) {
    // A context for the CPU reads this copy to decide whether to start CUDA.
    store_profile(profile, "");
  }
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  return {path, seconds.count(), median_error};
}

Verdict Context::judge(const Job& job, double seconds, Engine engine) {
  const Runtime& runtime = state().runtime;
  return expect::judge(expect::forecast_input_of(runtime, job, gpu_problem()),
                       *runtime.dispatcher->profile(runtime), seconds, engine);
}

}  // namespace pixrush
