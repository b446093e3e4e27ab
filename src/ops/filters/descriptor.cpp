#include "ops/filters/comparer.hpp"
#include "ops/filters/filter.hpp"

namespace pixrush::ops::filters {
namespace {

constexpr TaskSpec kFilter2dTask{"filter2d",
                                 TaskKind::operate,
                                 {2.3e-6, 1.6e-6, 5.2e-10, 4.7e-11},
                                 {18e-6, 0.55e-6, 8.4e-13, 1.7e-14}};
constexpr TaskSpec kSeparableTask{"separable",
                                  TaskKind::operate,
                                  {4.6e-6, 2.0e-6, 2.4e-10, 7.3e-11},
                                  {17e-6, 0.52e-6, 6.3e-13, 4.7e-14}};
constexpr TaskSpec kCompareTask{
    "compare", TaskKind::operate, {1.5e-6, 0.39e-6, 3.5e-11}, {18e-6, 0.23e-6, 3.7e-13}};

template <bool kIsSeparable>
Work job_work(const Job& job, const ImageView& image) {
  return filter_work(image, {job.kernel_size, job.kernel_size}, kIsSeparable);
}

// The weights are unequal, so that no engine finds a shortcut.
std::vector<float> uneven_weights(int count) {
  std::vector<float> weights(count, 1.F / static_cast<float>(count));
  weights.front() *= 0.37F;
  return weights;
}

}  // namespace

Work filter_work(const ImageView& image, Size kernel, bool is_separable) {
  const double width = kernel.width;
  const double taps = is_separable ? width + kernel.height : width * kernel.height;
  Work work = single_pass(is_separable ? kSeparableTask : kFilter2dTask, image, 1,
                          taps * samples_in(image));
  work.parallelism =
      max_bands(work.in_bytes, image.height, min_band_rows(kernel.height, is_separable));
  return work;
}

Work compare_work(const ImageView& image) {
  Work work = single_pass(kCompareTask, image, 0);
  work.in_bytes *= 2;
  work.out_bytes = sizeof(double);
  return work;
}

constinit const OperatorDescriptor kFilter2d = {
    .kind = OperationKind::filter2d,
    .name = "filter2d",
    .task = &kFilter2dTask,
    .work = job_work<false>,
    .call =
        [](const SampleCall& sample, const RunOptions& run) {
          const int side = sample.job->kernel_size;
          sample.context->filter2d(sample.images, {{side, side, uneven_weights(side * side)}}, {},
                                   run);
        },
    .calibration_jobs = [] { return std::vector<Job>{{.kernel_size = 3}, {.kernel_size = 15}}; }};

constinit const OperatorDescriptor kSeparable = {
    .kind = OperationKind::separable,
    .name = "separable",
    .task = &kSeparableTask,
    .work = job_work<true>,
    .call =
        [](const SampleCall& sample, const RunOptions& run) {
          const std::vector<float> weights = uneven_weights(sample.job->kernel_size);
          sample.context->separable(sample.images, {{weights, weights}}, {}, run);
        },
    .calibration_jobs = [] { return std::vector<Job>{{.kernel_size = 15}}; }};

constinit const OperatorDescriptor kGaussianBlur = {
    .kind = OperationKind::gaussian_blur,
    .name = "gaussian_blur",
    .task = &kSeparableTask,
    .work = job_work<true>,
    .call =
        [](const SampleCall& sample, const RunOptions& run) {
          sample.context->gaussian_blur(sample.images, {{.size = sample.job->kernel_size}}, {},
                                        run);
        },
    .calibration_jobs = [] { return std::vector<Job>{{.kernel_size = 5}}; }};

constinit const OperatorDescriptor kCompare = {
    .kind = OperationKind::compare,
    .name = "compare",
    .task = &kCompareTask,
    .work = [](const Job& /*job*/, const ImageView& image) { return compare_work(image); },
    .call =
        [](const SampleCall& sample, const RunOptions& run) {
          sample.context->compare(sample.images, sample.other_images.front(), {}, run);
        },
    .prepare =
        [](SampleCall& sample) {
          sample.other_images.emplace_back(
              sample.context->gaussian_blur(sample.images, {{.size = 3}}));
        },
    .calibration_jobs = default_job};

}  // namespace pixrush::ops::filters
