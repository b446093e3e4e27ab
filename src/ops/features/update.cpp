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
      // The radius is at least 1, or the corner under a tracked point would be detected again.
      radius(static_cast<float>(std::clamp(corner_options.min_distance, 1.0, 0x1p25))) {
  check_number("max_residual", residual_limit, 0, INFINITY);
}

Update::Update(const ImageList& frame, const TrackerSettings& settings, AcquireState acquire_state)
    : frame_(&frame), settings_(settings), acquire_state_(std::move(acquire_state)) {
  if (frame.size() != 1) {
    fail(ErrorKind::invalid_argument, "an update takes one frame, and not ", frame.size());
  }
  if (!frame.ok(0)) {
    throw Error(frame.errors().front());
  }
  check_frames(frame, "frame");
}

TrackerJob Update::job_of(const Operands& operands, bool on_gpu) const {
  const Frame frame = frame_of(*frame_, 0, operands.in[0]);
  const PyramidShape shape = pyramid_for(frame.rows, settings_.flow.window, settings_.levels);
  const TrackerState state = acquire_state_(shape, on_gpu);
  FlowJob flow{};
  flow.shape = shape;
  flow.shape.levels = state.has_frame ? shape.levels : 0;
  flow.before = {state.pyramid};
  flow.points = state.track_set.points;
  flow.count = settings_.corners.max_corners;
  return {.track_set = state.track_set,
          .shape = shape,
          .flow = flow,
          .max_points = settings_.corners.max_corners,
          .max_residual = settings_.max_residual,
          .radius = settings_.radius,
          .saved_pyramid = state.pyramid,
          .ids = static_cast<Id*>(operands.out_tensors[0].data),
          .search = {.frame = frame,
                     .points = static_cast<Point*>(operands.out_tensors[1].data),
                     .count = static_cast<int*>(operands.out_tensors[2].data)}};
}

void Update::run_on_cpu(const Operands& operands, const Host& host) const {
  TrackerJob job = job_of(operands, false);
  FlowJob& flow = job.flow;
  const gpu::Block pyramid = host.scratch(job.shape.bytes());
  std::vector<Point> moved(flow.count);
  std::vector<u8> found(flow.count);
  std::vector<float> residuals(flow.count);
  flow.after = {pyramid.get()};
  flow.moved = {moved.data()};
  flow.found = {found.data()};
  flow.residuals = {residuals.data()};
  const PyramidJob pyramid_job{job.search.frame, job.shape, flow.after};
  make_pyramids({&pyramid_job, 1}, host);
  track_on_cpu({&flow, 1}, settings_.flow, host);

  u32 num_tracked = 0;
  for (u32 i = 0; i < flow.count; ++i) {
    if (job.survives(i, {})) {
      job.ids[num_tracked] = job.track_set.ids[i];
      job.search.points[num_tracked++] = moved[i];
    }
  }
  search_on_cpu({&job.search, 1}, settings_.corners, host, num_tracked, job.radius);

  // The tracker's state changes only after the last point at which the call can be cancelled.
  for (u32 i = num_tracked; i < job.max_points; ++i) {
    job.ids[i] = std::cmp_less(i, *job.search.count) ? (*job.track_set.next_id)++ : -1;
  }
  std::copy_n(job.ids, job.max_points, job.track_set.ids);
  std::copy_n(job.search.points, job.max_points, job.track_set.points);
  std::copy_n(pyramid.get(), job.shape.bytes(), job.saved_pyramid);
}

void Update::plan(const Operands& operands, ItemRange /*range*/, gpu::LaunchPlan& launches) const {
  TrackerJob job = job_of(operands, true);
  FlowJob& flow = job.flow;
  flow.after.offset = launches.reserve<u8>(job.shape.bytes());
  flow.moved.offset = launches.reserve<Point>(flow.count);
  flow.found.offset = launches.reserve<u8>(flow.count);
  flow.residuals.offset = launches.reserve<float>(flow.count);
  reserve_search_memory({&job.search, 1}, launches);
  plan_pyramids({{job.search.frame, job.shape, flow.after}}, launches);
  plan_tracking({flow}, settings_.flow, {}, launches);
  launches.then(std::bind_front(compact_tracks, job));
  plan_searches({job.search}, settings_.corners, launches);
  launches.then(std::bind_front(save_state, job, launches.multiprocessors()));
}

}  // namespace pixrush::ops::features
