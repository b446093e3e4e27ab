#include "ops/features/update.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "core/fail.hpp"
#include "ops/features/corner_detector.hpp"
#include "ops/features/optical_flow.hpp"

namespace pixrush::ops::features {

TrackerSettings::TrackerSettings(const CornerOptions& corner_options,
                                 const TrackOptions& flow_options, double residual_limit)
    : corners(settings_of(corner_options)),
      flow(settings_of(flow_options)),
      levels(flow_options.levels),
      max_residual(static_cast<float>(residual_limit)),
      // At least a pixel, or a living point's own corner would be found again.
      radius(static_cast<float>(std::clamp(corner_options.min_distance, 1.0, 0x1p25))) {
  check_number("max_residual", residual_limit, 0, INFINITY);
}

Update::Update(const ImageList& frame, const TrackerSettings& settings, Bring bring)
    : frame_(&frame), settings_(settings), bring_(std::move(bring)) {
  if (frame.size() != 1) {
    fail(ErrorKind::invalid_argument, "an update takes one frame, and not ", frame.size());
  }
  if (!frame.ok(0)) {
    throw Error(frame.errors().front());
  }
  check_frames(frame, "frame");
}

Renewal Update::renewal_of(const Operands& operands, bool on_gpu) const {
  const Frame frame = frame_of(*frame_, 0, operands.in[0]);
  const PyramidShape shape = pyramid_for(frame.rows, settings_.flow.window, settings_.levels);
  const Kept kept = bring_(shape, on_gpu);
  FlowJob flow{};
  flow.shape = shape;
  flow.shape.levels = kept.has_frame ? shape.levels : 0;
  flow.before = {kept.pyramid};
  flow.points = kept.track_set.points;
  flow.count = settings_.corners.most;
  return {.track_set = kept.track_set,
          .shape = shape,
          .flow = flow,
          .most = settings_.corners.most,
          .max_residual = settings_.max_residual,
          .radius = settings_.radius,
          .kept_pyramid = kept.pyramid,
          .ids = static_cast<Id*>(operands.out_tensors[0].data),
          .search = {.frame = frame,
                     .points = static_cast<Point*>(operands.out_tensors[1].data),
                     .count = static_cast<int*>(operands.out_tensors[2].data)}};
}

void Update::run_on_cpu(const Operands& operands, const Host& host) const {
  Renewal job = renewal_of(operands, false);
  FlowJob& flow = job.flow;
  const gpu::Block pyramid = host.scratch(job.shape.bytes());
  std::vector<Point> moved(flow.count);
  std::vector<u8> found(flow.count);
  std::vector<float> residuals(flow.count);
  flow.after = {pyramid.get()};
  flow.moved = {moved.data()};
  flow.found = {found.data()};
  flow.residuals = {residuals.data()};
  const PyramidJob making{job.search.frame, job.shape, flow.after};
  make_pyramids({&making, 1}, host);
  follow_on_cpu({&flow, 1}, settings_.flow, host);

  u32 living = 0;
  for (u32 i = 0; i < flow.count; ++i) {
    if (job.survives(i, {})) {
      job.ids[living] = job.track_set.ids[i];
      job.search.points[living++] = moved[i];
    }
  }
  search_on_cpu({&job.search, 1}, settings_.corners, host, living, job.radius);

  // Nothing that is kept changes before the last chance of an interruption.
  for (u32 i = living; i < job.most; ++i) {
    job.ids[i] = std::cmp_less(i, *job.search.count) ? (*job.track_set.next_id)++ : -1;
  }
  std::copy_n(job.ids, job.most, job.track_set.ids);
  std::copy_n(job.search.points, job.most, job.track_set.points);
  std::copy_n(pyramid.get(), job.shape.bytes(), job.kept_pyramid);
}

void Update::plan(const Operands& operands, Part /*part*/, gpu::LaunchPlan& launches) const {
  Renewal job = renewal_of(operands, true);
  FlowJob& flow = job.flow;
  flow.after.offset = launches.reserve<u8>(job.shape.bytes());
  flow.moved.offset = launches.reserve<Point>(flow.count);
  flow.found.offset = launches.reserve<u8>(flow.count);
  flow.residuals.offset = launches.reserve<float>(flow.count);
  plan_regions({&job.search, 1}, launches);
  plan_pyramids({{job.search.frame, job.shape, flow.after}}, launches);
  plan_following({flow}, settings_.flow, {}, launches);
  launches.then(
      [job](gpu::Workspace workspace, Stream stream) { sift_points(job, workspace, stream); });
  plan_searches({job.search}, settings_.corners, launches);
  launches.then(
      [job, multiprocessors = launches.multiprocessors()](gpu::Workspace workspace, Stream stream) {
        keep_frame(job, multiprocessors, workspace, stream);
      });
}

}  // namespace pixrush::ops::features
