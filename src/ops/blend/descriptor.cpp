#include "ops/blend/blender.hpp"

namespace pixrush::ops::blend {
namespace {

constexpr TaskSpec kTask{
    "blend", TaskKind::operate, {0.67e-6, 0.35e-6, 3.5e-9}, {4.4e-6, 1.2e-6, 6.5e-12}};

}  // namespace

Work blend_work(const ImageView& image, int bands, double canvas_bytes) {
  Work work = single_pass(kTask, image, 0);
  work.out_bytes = canvas_bytes;
  work.steps = 2 * bands + 1;
  return work;
}

constinit const OperatorDescriptor kBlend = {
    .kind = OperationKind::blend,
    .name = "blend",
    .task = &kTask,
    .work =
        [](const Job& job, const ImageView& image) {
          return blend_work(image, BlendOptions{}.bands, bytes_in(image) / count_of(job));
        },
    .call = [](const SampleCall& sample,
               const RunOptions& run) { sample.context->blend(sample.images, {}, run); },
    .calibration_jobs = default_job,
    .merges_images = true};

}  // namespace pixrush::ops::blend
