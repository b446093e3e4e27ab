// Gathers what a forecast must know of a job's files and of the machine.
#include <algorithm>

#include "core/limits.hpp"
#include "expect/forecast.hpp"
#include "pipeline/decode/decode.hpp"
#include "runtime/storage.hpp"

namespace pixrush::expect {
namespace {

std::vector<JobImage> images_of(const Runtime& runtime, const Job& job) {
  if (job.files.empty()) {
    return {described(job)};
  }
  const std::span sources = std::span(job.files).first(std::min(job.files.size(), count_of(job)));
  const auto describe = [&](pipeline::Item& item, size_t i) {
    const bool is_native = item.image->kind().wants_native && job.operation != OperationKind::load;
    pipeline::prepare({.mode = is_native ? Mode::native : Mode::rgb}, 0, item);
    JobImage image{item.target.view, pipeline::work_of(item, false)};
    image.decoding.is_path = sources[i].is_file() && !job.memory;
    return image;
  };
  const Results<JobImage> results =
      pipeline::inspect<JobImage>(runtime, sources, job.poll, describe);
  std::vector<JobImage> images(sources.size());
  for (size_t i = 0; i < images.size(); ++i) {
    images[i] = results[i];  // This throws the error of a source that failed.
  }
  return images;
}

}  // namespace

ForecastInput forecast_input_of(const Runtime& runtime, const Job& job,
                                const std::string& gpu_problem) {
  check(job);
  ForecastInput input{job, images_of(runtime, job), runtime.threads(), runtime.has_gpu()};
  if (goes_to_gpu(job, input.has_gpu) || memory_of(job, input.has_gpu) != MemoryKind::pageable) {
    detail::resolve(job.device && job.device->is_cuda() ? *job.device : Device::cuda(),
                    *runtime.resources);
  }
  for (const JobImage& image : input.images) {
    for (const ImageView& shape : {image.pixels, result_of(job, image.pixels)}) {
      check_pixels(shape.width, shape.height, runtime.limits);
    }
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
  } else if (reads_files(job)) {
    const gpu::DeviceScope scope(gpu->resources->device);
    if (const std::optional<Error>& no_units = gpu->hardware->absence()) {
      input.absent[Engine::hardware] = no_units->cause();
    }
  }
  return input;
}

}  // namespace pixrush::expect
