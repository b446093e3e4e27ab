#include "ops/color/converter.hpp"

namespace pixrush::ops::color {
namespace {

constexpr TaskSpec kTask{
    "color", TaskKind::operate, {0.93e-6, 0.31e-6, 1.4e-10}, {4.3e-6, 0.1e-6, 4.8e-13}};

// A job converts grey images to RGB, and all others to grey.
ImageView result_of(const Job& /*job*/, const ImageView& image) {
  return {nullptr, image.width, image.height, image.channels == 1 ? 3 : 1, image.dtype};
}

}  // namespace

Work conversion_work(const ImageView& image, int result_channels) {
  return single_pass(kTask, image, 1.0 * result_channels / image.channels);
}

constinit const OperatorDescriptor kConvertColor = {
    .kind = OperationKind::convert_color,
    .name = "convert_color",
    .task = &kTask,
    .work =
        [](const Job& job, const ImageView& image) {
          return conversion_work(image, result_of(job, image).channels);
        },
    .call =
        [](const SampleCall& sample, const RunOptions& run) {
          const bool is_gray = sample.images.at(0).channels() == 1;
          sample.context->convert_color(sample.images, is_gray ? Mode::rgb : Mode::gray, run);
        },
    .result = result_of,
    .calibration_jobs = default_job};

}  // namespace pixrush::ops::color
