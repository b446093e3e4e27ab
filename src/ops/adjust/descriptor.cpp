#include "ops/adjust/adjuster.hpp"

namespace pixrush::ops::adjust {
namespace {

constexpr TaskSpec kTask{"adjust",
                         TaskKind::operate,
                         {2.2e-6, 2.1e-6, 1.4e-10, 9.2e-10},
                         {16e-6, 94e-9, 2.6e-13, 8.0e-13}};

// A job changes the brightness, the contrast and the saturation.
constexpr double kFactor = 1.25;

}  // namespace

// The extra work counts the passes through a table that take as long as the program.
Work adjust_work(const ImageView& image, const Program& program) {
  constexpr double kHuePasses = 4;
  constexpr double kNeighborhoodPasses = 3;
  double passes = 0;
  for (const Program::Pass& pass : program.passes()) {
    const auto* chain = std::get_if<Chain>(&pass);
    passes += chain != nullptr ? 1 : kNeighborhoodPasses;
    for (int i = 0; chain != nullptr && i < chain->count; ++i) {
      const Step step = chain->steps[i];
      passes += step.needs_histogram() || step.kind == StepKind::saturation ? 1 : 0;
      passes += step.kind == StepKind::hue ? kHuePasses : 0;
    }
  }
  return single_pass(kTask, image, 1, passes * samples_in(image));
}

constinit const OperatorDescriptor kAdjust = {
    .kind = OperationKind::adjust,
    .name = "adjust",
    .task = &kTask,
    .work =
        [](const Job& /*job*/, const ImageView& image) {
          Program program(pixel::default_mode(image.channels), AdjustOptions{}.rounding);
          for (const auto kind : {StepKind::brightness, StepKind::contrast, StepKind::saturation}) {
            program.add(kind, kFactor);
          }
          return adjust_work(image, program);
        },
    .call =
        [](const SampleCall& sample, const RunOptions& run) {
          sample.context->adjust(
              sample.images,
              {.brightness = {kFactor}, .contrast = {kFactor}, .saturation = {kFactor}}, run);
        },
    .calibration_jobs = default_job};

}  // namespace pixrush::ops::adjust
