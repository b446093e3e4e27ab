#include "ops/warp/warper.hpp"

namespace pixrush::ops::warp {
namespace {

constexpr TaskSpec kTask{"warp",
                         TaskKind::operate,
                         {1.1e-6, 0.49e-6, 2.1e-9, 2.0e-9},
                         {3.4e-6, 59e-9, 2.2e-12, 3.1e-13}};

WarpOptions options_of(const Job& job, const ImageView& image) {
  const Size size = job.result_size == Size{} ? Size{image.width, image.height} : job.result_size;
  return {size.width, size.height, job.filter.value_or(WarpOptions{}.filter)};
}

ImageView result_of(const Job& job, const ImageView& image) {
  const WarpOptions options = options_of(job, image);
  return {nullptr, options.width.value_or(0), options.height.value_or(0), image.channels,
          image.dtype};
}

}  // namespace

Work warp_work(const ImageView& image, Size result, Resampling filter) {
  const ImageView output{nullptr, result.width, result.height, image.channels, image.dtype};
  const double taps = filter == Resampling::bicubic ? 16 : 4;
  Work work =
      single_pass(kTask, output, 1, filter == Resampling::nearest ? 0 : taps * samples_in(output));
  work.in_bytes = bytes_in(image);
  return work;
}

constinit const OperatorDescriptor kWarp = {
    .kind = OperationKind::warp,
    .name = "warp",
    .task = &kTask,
    .work =
        [](const Job& job, const ImageView& image) {
          const ImageView result = result_of(job, image);
          return warp_work(image, {result.width, result.height}, options_of(job, image).filter);
        },
    .call =
        [](const SampleCall& sample, const RunOptions& run) {
          // This is a turn by 5 degrees, which leaves most of the image in view.
          constexpr auto kTurn = WarpMatrix::affine(0.996, 0.087, 0, -0.087, 0.996, 0);
          sample.context->warp(sample.images, {kTurn},
                               options_of(*sample.job, sample.images.at(0).view()), run);
        },
    .result = result_of,
    .calibration_jobs = [] { return std::vector<Job>{{}, {.filter = Resampling::bilinear}}; }};

}  // namespace pixrush::ops::warp
