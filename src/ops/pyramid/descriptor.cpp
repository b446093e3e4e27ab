#include "ops/pyramid/operators.hpp"

namespace pixrush::ops::pyramid {
namespace {

constexpr TaskSpec kStepTask{"pyramid_step",
                             TaskKind::operate,
                             {1.5e-6, 2.0e-6, 9.2e-11, 3.1e-10},
                             {7.2e-6, 0.1e-6, 5.4e-13, 2.9e-13}};
constexpr TaskSpec kPyramidTask{"pyramid",
                                TaskKind::operate,
                                {0.26e-6, 3.6e-6, 4.4e-10, 4.4e-10},
                                {9.6e-6, 0.08e-6, 3.3e-12, 1.8e-12}};

int job_levels(const ImageView& image) {
  return full_pyramid_levels(std::max(image.width, image.height));
}

}  // namespace

Work step_work(const ImageView& image, bool up) {
  const double growth = up ? 4 : 0.25;
  return single_pass(kStepTask, image, growth, growth * samples_in(image));
}

Work build_work(const ImageView& image, int levels, bool is_laplacian) {
  constexpr double kPyramidSize = 1 / (1 - 0.25);  // All levels together, relative to the first.
  const bool widens = is_laplacian && image.dtype != DType::float32;
  Work work = single_pass(kPyramidTask, image, widens ? 2 * kPyramidSize : kPyramidSize,
                          is_laplacian ? samples_in(image) : 0);
  work.steps = std::max(levels, 1);
  return work;
}

Work collapse_work(const ImageView& first_level, int levels) {
  Work work = build_work(first_level, levels, false);
  std::swap(work.in_bytes, work.out_bytes);
  work.out_bytes /= first_level.dtype == DType::int16 ? 2 : 1;
  return work;
}

constinit const OperatorDescriptor kPyrDown = {
    .kind = OperationKind::pyr_down,
    .name = "pyr_down",
    .task = &kStepTask,
    .work = [](const Job& /*job*/, const ImageView& image) { return step_work(image, false); },
    .call = [](const SampleCall& sample,
               const RunOptions& run) { sample.context->pyr_down(sample.images, run); },
    .result =
        [](const Job& /*job*/, const ImageView& image) {
          return ImageView{nullptr, divide_up(image.width, 2), divide_up(image.height, 2),
                           image.channels, image.dtype};
        },
    .calibration_jobs = default_job};

constinit const OperatorDescriptor kPyrUp = {
    .kind = OperationKind::pyr_up,
    .name = "pyr_up",
    .task = &kStepTask,
    .work = [](const Job& /*job*/, const ImageView& image) { return step_work(image, true); },
    .call = [](const SampleCall& sample,
               const RunOptions& run) { sample.context->pyr_up(sample.images, {}, run); },
    .result =
        [](const Job& /*job*/, const ImageView& image) {
          return ImageView{nullptr, 2 * image.width, 2 * image.height, image.channels, image.dtype};
        }};

constinit const OperatorDescriptor kGaussianPyramid = {
    .kind = OperationKind::gaussian_pyramid,
    .name = "gaussian_pyramid",
    .task = &kPyramidTask,
    .work = [](const Job& /*job*/,
               const ImageView& image) { return build_work(image, job_levels(image), false); },
    .call =
        [](const SampleCall& sample, const RunOptions& run) {
          sample.context->gaussian_pyramid(sample.images, {}, run);
        }};

constinit const OperatorDescriptor kLaplacianPyramid = {
    .kind = OperationKind::laplacian_pyramid,
    .name = "laplacian_pyramid",
    .task = &kPyramidTask,
    .work = [](const Job& /*job*/,
               const ImageView& image) { return build_work(image, job_levels(image), true); },
    .call =
        [](const SampleCall& sample, const RunOptions& run) {
          sample.context->laplacian_pyramid(sample.images, {}, run);
        },
    .calibration_jobs = default_job};

constinit const OperatorDescriptor kCollapse = {
    .kind = OperationKind::collapse,
    .name = "collapse",
    .task = &kPyramidTask,
    .work =
        [](const Job& /*job*/, const ImageView& image) {
          return collapse_work(
              {nullptr, image.width, image.height, image.channels, laplacian_type(image.dtype)},
              job_levels(image));
        },
    .call = [](const SampleCall& sample,
               const RunOptions& run) { sample.context->collapse(sample.other_images, {}, run); },
    .prepare =
        [](SampleCall& sample) {
          const Pyramid levels = sample.context->laplacian_pyramid(sample.images);
          sample.other_images.assign(levels.begin(), levels.end());
        }};

}  // namespace pixrush::ops::pyramid
