#include <cmath>
#include <ranges>

#include "api/context_state.hpp"
#include "api/outlook.hpp"
#include "core/limits.hpp"
#include "pipeline/decode/decode.hpp"
#include "pipeline/encode/file_format.hpp"
#include "runtime/storage.hpp"

namespace pixrush {
namespace {

std::vector<expect::Subject> subjects_of(const Runtime& runtime, const Job& job) {
  if (job.files.empty()) {
    return {expect::described(job)};
  }
  const std::span sources =
      std::span(job.files).first(std::min(job.files.size(), expect::count_of(job)));
  std::vector<expect::Subject> subjects(sources.size());
  std::vector<std::optional<Error>> errors(sources.size());
  CancelToken::watch(job.poll, [&](CancelToken& cancel) {
    pipeline::for_each_source(sources, runtime.resources->helpers, cancel, [&](size_t i) {
      errors[i] = failure_of([&] {
        pipeline::Item item;
        pipeline::open(sources[i], runtime.limits, runtime.resources->never_pinned, cancel, item);
        // Lossless files are of instruments, whose samples are wanted as they are.
        const auto* header = std::get_if<jpeg::Header>(&item.header);
        const bool is_native = header != nullptr && header->kind == FileKind::jpeg_lossless &&
                               job.operation != OperationKind::load;
        pipeline::prepare({.mode = is_native ? Mode::native : Mode::rgb}, 0, item);
        subjects[i] = {item.target.view, pipeline::work_of(item, false)};
        subjects[i].decoding.is_read = sources[i].is_file() && !job.memory;
      });
    });
  });
  for (size_t i = 0; i < errors.size(); ++i) {
    if (const std::optional<Error>& error = errors[i]) {
      throw Error(*error, i, sources[i].name());
    }
  }
  return subjects;
}

// Throws what the call itself would, as far as a description tells.
void check_feasible(const Job& job, const ImageView& pixels, const Limits& limits) {
  const ImageView made = expect::result_of(job, pixels);
  check_pixels(pixels.width, pixels.height, limits);
  check_pixels(made.width, made.height, limits);
  if (job.operation == OperationKind::encode) {
    const ImageList image(pixels);
    std::ignore = pipeline::FileFormat::make(expect::format_of(job), expect::encode_options_of(job))
                      ->check(image.at(0), {});
  }
}

// A step that names no images takes the results of the one before.
Job following(Job step, const expect::ForecastInput& before) {
  if (!step.files.empty() || step.size != Size{}) {
    return step;
  }
  const Job& earlier = before.job;
  double width = 0;
  double height = 0;
  for (const expect::Subject& subject : before.subjects) {
    const ImageView made = expect::result_of(earlier, subject.pixels);
    width += made.width;
    height += made.height;
    step.channels = made.channels;
    step.dtype = step.operation == OperationKind::load ? step.dtype : made.dtype;
  }
  const auto mean = [&](double sum) {
    return static_cast<int>(std::lround(sum / before.subjects.size()));
  };
  step.size = {mean(width), mean(height)};
  step.count = step.count.value_or(
      earlier.operation == OperationKind::blend ? 1 : expect::count_of(earlier));
  step.memory = step.memory.value_or(
      expect::goes_to_gpu(earlier, before.has_gpu) ? MemoryKind::device : MemoryKind::pageable);
  return step;
}

}  // namespace

expect::ForecastInput forecast_input_of(const Runtime& runtime, const Job& job,
                                        const std::string& gpu_problem) {
  expect::check(job);
  expect::ForecastInput input{job, subjects_of(runtime, job), runtime.threads(), runtime.has_gpu()};
  if (expect::goes_to_gpu(job, input.has_gpu) ||
      expect::memory_of(job, input.has_gpu) != MemoryKind::pageable) {
    detail::resolve(job.device && job.device->is_cuda() ? *job.device : Device::cuda(),
                    *runtime.resources);
  }
  for (const expect::Subject& subject : input.subjects) {
    check_feasible(job, subject.pixels, runtime.limits);
  }
  Dispatcher& dispatcher = *runtime.dispatcher;
  const bool has_started = runtime.may_use_gpu() && Dispatcher::has_started(runtime);
  const Runtime* gpu = has_started ? dispatcher.with_gpu(runtime) : nullptr;
  std::string absence = dispatcher.borrowing_problem();
  if (!runtime.may_use_gpu()) {
    absence = gpu::driver::may_have_gpu() ? "this context is for the CPU alone" : "there is no GPU";
  }
  if (!absence.empty()) {
    absence = gpu_problem.empty() ? absence : gpu_problem;
    input.absent = {{Engine::cuda, absence}, {Engine::hardware, absence}};
    return input;
  }
  if (!job.cuda_started.value_or(has_started)) {
    const auto profile = dispatcher.profile(runtime);
    input.start_seconds = profile->start_up;
    input.start_seconds_left =
        job.cuda_started ? profile->start_up : dispatcher.start_seconds_left(*profile);
  }
  if (gpu == nullptr) {
    input.absent[Engine::hardware] = "whether the GPU has JPEG units shows once CUDA has started";
  } else if (job.operation <= OperationKind::load) {
    const gpu::DeviceScope scope(gpu->resources->device);
    if (const std::optional<Error>& no_units = gpu->units->absence()) {
      input.absent[Engine::hardware] = no_units->cause();
    }
  }
  return input;
}

Expectation Context::expect(const Job& job) {
  const Runtime& runtime = state().runtime;
  return expect::forecast(forecast_input_of(runtime, job, gpu_problem()),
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
    Job job = budget.steps.empty() ? step : following(step, input);
    job.cuda_started = job.cuda_started.value_or(true);
    // Only the last operator on the GPU is waited for.
    job.overlapped =
        job.overlapped || (&step != &steps.back() && job.operation > OperationKind::download);
    if (const auto failure =
            failure_of([&] { input = forecast_input_of(runtime, job, gpu_problem()); })) {
      if (failure->index()) {
        throw Error(*failure);
      }
      fail(failure->kind(), "step ", budget.steps.size() + 1, ": ", failure->cause());
    }
    const Expectation expectation = expect::forecast(input, *runtime.dispatcher->profile(runtime));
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

Verdict Context::judge(const Job& job, double seconds, Engine engine) {
  const Runtime& runtime = state().runtime;
  return expect::judge(forecast_input_of(runtime, job, gpu_problem()),
                       *runtime.dispatcher->profile(runtime), seconds, engine);
}

}  // namespace pixrush
