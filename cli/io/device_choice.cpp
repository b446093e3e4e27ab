#include "cli/io/device_choice.hpp"

#include <cmath>

#include "cli/common/input_file.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

std::vector<Job> steps_for(const OutputSettings& settings, std::optional<OperationKind> work) {
  using enum OperationKind;
  const Edits& edits = settings.edits;
  std::vector<Job> steps{{decode}};
  if (const std::optional<Size>& box = edits.box) {
    const int side = std::max(box->width, box->height);
    steps.push_back({.operation = resize, .result_size = {side, side}});
  }
  if (edits.kernel) {
    steps.push_back(
        {.operation = filter2d,
         .kernel_size = static_cast<int>(std::ceil(std::sqrt(edits.kernel->weights.size())))});
  } else if (edits.sigma) {
    steps.push_back({.operation = gaussian_blur,
                     .kernel_size = static_cast<int>(std::min(6 * *edits.sigma, 1e6)) + 1});
  }
  if (work) {
    steps.push_back({*work});
  }
  OutputSettings written = settings;
  if (settings.format == kSameFormat) {  // The inputs' formats are not known yet.
    written.select_format({kCameraFormat});
  }
  if (written.kind && settings.gpu_can_encode()) {
    steps.push_back({.operation = encode,
                     .kind = *written.kind,
                     .quality = written.encode.quality,
                     .optimize = written.encode.optimize});
  }
  return steps;
}

}  // namespace

std::vector<Source> sample_sources(size_t count,
                                   const std::function<std::string(size_t)>& path_at) {
  constexpr size_t kMaxSampled = 32;
  constexpr size_t kMaxSampledBytes = 32 * kMiB;
  const size_t sampled = std::min(count, kMaxSampled);
  std::vector<Source> sample;
  size_t bytes = 0;
  for (size_t i = 0; i < sampled; ++i) {
    const std::string path = path_at(i * count / sampled);
    std::error_code size_error;
    bytes += std::filesystem::file_size(path, size_error);
    if (size_error || path == kStandardStream || bytes > kMaxSampledBytes) {
      return {};
    }
    sample.push_back(Source::file(path));
  }
  return sample;
}

void avoid_cuda_start_up(OutputSettings& settings, const std::vector<Source>& sample, size_t count,
                         std::optional<OperationKind> work) {
  if (sample.empty() || settings.device()) {
    return;
  }
  // Errors are ignored here, since a bad file is reported when it is processed.
  std::ignore = failure_of([&] {
    Context context({.device = Device::cpu(), .borrow_gpu = true});
    double gain = 0;
    double start_up = 0;
    for (Job step : steps_for(settings, work)) {
      step.files = sample;
      step.count = count;
      const Expectation expectation = context.expect(step);
      const Estimate& on_gpu = expectation.on(Engine::cuda);
      gain += on_gpu.refusal.empty() ? expectation.on(Engine::cpu).seconds - on_gpu.seconds : 0;
      start_up = expectation.start_up_seconds;
    }
    if (start_up > 0 && gain < start_up) {
      settings.requested_device = Device::cpu();
    }
  });
}

}  // namespace pixrush::cli
