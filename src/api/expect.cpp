#include <cmath>
#include <ranges>

#include "api/context_state.hpp"
#include "api/outlook.hpp"
#include "core/limits.hpp"
#include "pipeline/decode.hpp"
#include "pipeline/file_format.hpp"
#include "pipeline/storage.hpp"

namespace pixrush {
namespace {

std::vector<plan::Subject> subjects_of(const pipeline::Services& services, const Job& job) {
  if (job.files.empty()) {
    return {plan::described(job)};
  }
  const std::span sources =
      std::span(job.files).first(std::min(job.files.size(), plan::count_of(job)));
  std::vector<plan::Subject> subjects(sources.size());
  std::vector<std::optional<Error>> errors(sources.size());
  Interruption::watch(job.poll, [&](Interruption& interruption) {
    pipeline::for_each_source(sources, services.resources->helpers, interruption, [&](size_t i) {
      errors[i] = failure_of([&] {
        pipeline::Item item;
        pipeline::open(sources[i], services.limits, services.resources->never_pinned, interruption,
                       item);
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
  const ImageView made = plan::result_of(job, pixels);
  check_pixels(pixels.width, pixels.height, limits);
  check_pixels(made.width, made.height, limits);
  if (job.operation == OperationKind::encode) {
    const ImageList image(pixels);
    std::ignore = pipeline::FileFormat::make(plan::format_of(job), plan::encode_options_of(job))
                      ->check(image.at(0), {});
  }
}

// A step that names no images takes the results of the one before.
Job following(Job step, const plan::Outlook& before) {
  if (!step.files.empty() || step.size != Size{}) {
    return step;
  }
  const Job& earlier = before.job;
  double width = 0;
  double height = 0;
  for (const plan::Subject& subject : before.subjects) {
    const ImageView made = plan::result_of(earlier, subject.pixels);
    width += made.width;
    height += made.height;
    step.channels = made.channels;
    step.dtype = step.operation == OperationKind::load ? step.dtype : made.dtype;
  }
  const auto mean = [&](double sum) {
    return static_cast<int>(std::lround(sum / before.subjects.size()));
  };
  step.size = {mean(width), mean(height)};
  step.count =
      step.count.value_or(earlier.operation == OperationKind::blend ? 1 : plan::count_of(earlier));
  step.memory = step.memory.value_or(
      plan::goes_to_gpu(earlier, before.has_gpu) ? MemoryKind::device : MemoryKind::pageable);
  return step;
}

}  // namespace

plan::Outlook outlook_of(const pipeline::Services& services, const Job& job,
                         const std::string& gpu_problem) {
  plan::check(job);
  plan::Outlook outlook{job, subjects_of(services, job), services.threads(), services.has_gpu()};
  if (plan::goes_to_gpu(job, outlook.has_gpu) ||
      plan::memory_of(job, outlook.has_gpu) != MemoryKind::pageable) {
    detail::resolve(job.device && job.device->is_cuda() ? *job.device : Device::cuda(),
                    *services.resources);
  }
  for (const plan::Subject& subject : outlook.subjects) {
    check_feasible(job, subject.pixels, services.limits);
  }
  pipeline::Dispatcher& dispatcher = *services.dispatcher;
  const bool has_started = services.may_use_gpu() && pipeline::Dispatcher::has_started(services);
  const pipeline::Services* gpu = has_started ? dispatcher.with_gpu(services) : nullptr;
  std::string absence = dispatcher.borrowing_problem();
  if (!services.may_use_gpu()) {
    absence = gpu::driver::may_have_gpu() ? "this context is for the CPU alone" : "there is no GPU";
  }
  if (!absence.empty()) {
    absence = gpu_problem.empty() ? absence : gpu_problem;
    outlook.absent = {{Engine::cuda, absence}, {Engine::hardware, absence}};
    return outlook;
  }
  if (!job.cuda_started.value_or(has_started)) {
    const auto profile = dispatcher.profile(services);
    outlook.start_seconds = profile->start_up;
    outlook.start_seconds_left =
        job.cuda_started ? profile->start_up : dispatcher.start_seconds_left(*profile);
  }
  if (gpu == nullptr) {
    outlook.absent[Engine::hardware] = "whether the GPU has JPEG units shows once CUDA has started";
  } else if (job.operation <= OperationKind::load) {
    const gpu::DeviceScope scope(gpu->resources->device);
    if (const std::optional<Error>& no_units = gpu->units->absence()) {
      outlook.absent[Engine::hardware] = no_units->cause();
    }
  }
  return outlook;
}

Expectation Context::expect(const Job& job) {
  const pipeline::Services& services = state().services;
  return plan::forecast(outlook_of(services, job, gpu_problem()),
                        *services.dispatcher->profile(services));
}

FrameBudget Context::frame_budget(std::span<const Job> steps, double frames_per_second) {
  if (!(frames_per_second > 0) || !std::isfinite(frames_per_second)) {
    fail(ErrorKind::invalid_argument, "there cannot be ", frames_per_second, " frames a second");
  }
  if (steps.empty()) {
    fail(ErrorKind::invalid_argument, "a chain has at least one step");
  }
  const pipeline::Services& services = state().services;
  FrameBudget budget{{}, 1 / frames_per_second};
  plan::Outlook outlook;
  for (const Job& step : steps) {
    Job job = budget.steps.empty() ? step : following(step, outlook);
    job.cuda_started = job.cuda_started.value_or(true);
    // Only the last operator on the GPU is waited for.
    job.overlapped =
        job.overlapped || (&step != &steps.back() && job.operation > OperationKind::download);
    if (const auto failure =
            failure_of([&] { outlook = outlook_of(services, job, gpu_problem()); })) {
      if (failure->index()) {
        throw Error(*failure);
      }
      fail(failure->kind(), "step ", budget.steps.size() + 1, ": ", failure->cause());
    }
    const Expectation expectation =
        plan::forecast(outlook, *services.dispatcher->profile(services));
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
  const pipeline::Services& services = state().services;
  return plan::judge(outlook_of(services, job, gpu_problem()),
                     *services.dispatcher->profile(services), seconds, engine);
}

}  // namespace pixrush
