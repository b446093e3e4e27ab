#include "api/c/calls.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): this is C's name.
struct pixrush_tracker : pixrush::Tracker {
  pixrush_tracker(pixrush_context& owner, const pixrush::TrackerOptions& options)
      : Tracker(owner, options), served(owner.device()) {}

  pixrush::Device served;  // This is a copy, since a tracker may outlive its context.
};

namespace pixrush::c::features {
namespace {

// kHaveNoPadding is false for any struct with a double, so these sizes are checked instead.
static_assert(sizeof(pixrush_corner_options) == sizeof(size_t) + 24);
static_assert(sizeof(pixrush_track_options) == sizeof(size_t) + 32);

void set_threshold(double& field, double value) {
  set_unless_zero(field, value);
  field = value == int{PIXRUSH_THRESHOLD_NONE} ? 0 : field;
}

CornerOptions options_of(const pixrush_corner_options* options) {
  const pixrush_corner_options theirs = read_options(options);
  CornerOptions ours;
  set_unless_zero(ours.max_corners, theirs.max_corners);
  set_threshold(ours.quality, theirs.quality);
  set_threshold(ours.min_distance, theirs.min_distance);
  return ours;
}

TrackOptions options_of(const pixrush_track_options* options) {
  const pixrush_track_options theirs = read_options(options);
  TrackOptions ours;
  set_unless_zero(ours.window, theirs.window);
  set_unless_zero(ours.levels, theirs.levels);
  set_unless_zero(ours.iterations, theirs.iterations);
  set_threshold(ours.epsilon, theirs.epsilon);
  set_threshold(ours.min_eigenvalue, theirs.min_eigenvalue);
  return ours;
}

TrackerOptions options_of(const pixrush_tracker_options* options) {
  const pixrush_tracker_options theirs = read_options(options);
  TrackerOptions ours{options_of(theirs.corners), options_of(theirs.flow)};
  set_threshold(ours.max_residual, theirs.max_residual);
  return ours;
}

}  // namespace
}  // namespace pixrush::c::features

pixrush_status pixrush_corners(pixrush_context* context, const pixrush_image* images, size_t count,
                               const pixrush_corner_options* options,
                               const pixrush_run_options* run, pixrush_tensors** corners,
                               pixrush_error** error) {
  using namespace pixrush;
  return c::hand_out(corners, error, [&] {
    const c::Inputs inputs(context, images, count);
    const Corners made = context->corners(inputs.list, c::features::options_of(options),
                                          c::run_options_of(run, context->device()));
    return pixrush_tensors{{made.points, made.counts}};
  });
}

pixrush_status pixrush_track(pixrush_context* context, const pixrush_image* before,
                             const pixrush_image* after, size_t count, const pixrush_tensor* points,
                             const pixrush_track_options* options, const pixrush_run_options* run,
                             pixrush_tensors** flow, pixrush_error** error) {
  using namespace pixrush;
  return c::hand_out(flow, error, [&] {
    const c::Inputs first(context, before, count);
    const c::Inputs second(context, after, count);
    const TensorView from = c::from_c(c::read_one(points, "points"), context->device());
    const Flow made =
        context->track(first.list, second.list, from, c::features::options_of(options),
                       c::run_options_of(run, context->device()));
    return pixrush_tensors{{made.points, made.found, made.residuals}};
  });
}

pixrush_status pixrush_tracker_create(pixrush_context* context,
                                      const pixrush_tracker_options* options,
                                      pixrush_tracker** tracker, pixrush_error** error) {
  using namespace pixrush;
  return c::hand_out(tracker, error, [&] {
    return pixrush_tracker(c::required(context, "context"), c::features::options_of(options));
  });
}

pixrush_status pixrush_tracker_update(pixrush_tracker* tracker, const pixrush_image* frame,
                                      const pixrush_run_options* run, pixrush_tensors** tracks,
                                      pixrush_error** error) {
  using namespace pixrush;
  return c::hand_out(tracks, error, [&] {
    const Device served = c::required(tracker, "tracker").served;
    const c::Inputs inputs(served, frame, 1);
    if (!inputs.failures.empty()) {
      const c::Failure& failure = inputs.failures.begin()->second;
      fail(c::kind_of(failure.status), "the frame had failed: ", failure.message);
    }
    const Tracks made = tracker->update(inputs.list, c::run_options_of(run, served));
    return pixrush_tensors{{made.ids, made.points, made.living}};
  });
}

pixrush_status pixrush_tracker_reset(pixrush_tracker* tracker, pixrush_error** error) {
  using namespace pixrush;
  return c::guarded(error, [&] { c::required(tracker, "tracker").reset(); });
}

void pixrush_tracker_free(pixrush_tracker* tracker) { pixrush::c::take_back(tracker); }
