#include "api/c/calls.hpp"

using namespace pixrush;
using namespace pixrush::c;

// NOLINTNEXTLINE(readability-identifier-naming): this is C's name.
struct pixrush_tracker : Tracker {
  pixrush_tracker(pixrush_context& owner, const TrackerOptions& options)
      : Tracker(owner, options), context_device(owner.device()) {}

  Device context_device;  // This is a copy, since a tracker may outlive its context.
};

namespace {

// kHaveNoPadding is false for any struct with a double, so these sizes are checked instead.
static_assert(sizeof(pixrush_corner_options) == sizeof(size_t) + 24);
static_assert(sizeof(pixrush_track_options) == sizeof(size_t) + 32);

void set_threshold(double& field, double value) {
  set_unless_zero(field, value);
  field = value == int{PIXRUSH_THRESHOLD_NONE} ? 0 : field;
}

CornerOptions options_of(const pixrush_corner_options* options) {
  const pixrush_corner_options c_struct = read_options(options);
  CornerOptions result;
  set_unless_zero(result.max_corners, c_struct.max_corners);
  set_threshold(result.quality, c_struct.quality);
  set_threshold(result.min_distance, c_struct.min_distance);
  return result;
}

TrackOptions options_of(const pixrush_track_options* options) {
  const pixrush_track_options c_struct = read_options(options);
  TrackOptions result;
  set_unless_zero(result.window, c_struct.window);
  set_unless_zero(result.levels, c_struct.levels);
  set_unless_zero(result.iterations, c_struct.iterations);
  set_threshold(result.epsilon, c_struct.epsilon);
  set_threshold(result.min_eigenvalue, c_struct.min_eigenvalue);
  return result;
}

TrackerOptions options_of(const pixrush_tracker_options* options) {
  const pixrush_tracker_options c_struct = read_options(options);
  TrackerOptions result{options_of(c_struct.corners), options_of(c_struct.flow)};
  set_threshold(result.max_residual, c_struct.max_residual);
  return result;
}

}  // namespace

pixrush_status pixrush_corners(pixrush_context* context, const pixrush_image* images, size_t count,
                               const pixrush_corner_options* options,
                               const pixrush_run_options* run, pixrush_tensors** corners,
                               pixrush_error** error) {
  return create_handle(corners, error, [&] {
    const Inputs inputs(context, images, count);
    const Corners result =
        context->corners(inputs.list, options_of(options), run_options_of(run, context->device()));
    return pixrush_tensors{{result.points, result.counts}};
  });
}

pixrush_status pixrush_track(pixrush_context* context, const pixrush_image* before,
                             const pixrush_image* after, size_t count, const pixrush_tensor* points,
                             const pixrush_track_options* options, const pixrush_run_options* run,
                             pixrush_tensors** flow, pixrush_error** error) {
  return create_handle(flow, error, [&] {
    const Inputs first(context, before, count);
    const Inputs second(context, after, count);
    const TensorView from = from_c(read_one(points, "points"), context->device());
    const Flow result = context->track(first.list, second.list, from, options_of(options),
                                       run_options_of(run, context->device()));
    return pixrush_tensors{{result.points, result.found, result.residuals}};
  });
}

pixrush_status pixrush_tracker_create(pixrush_context* context,
                                      const pixrush_tracker_options* options,
                                      pixrush_tracker** tracker, pixrush_error** error) {
  return create_handle(tracker, error, [&] {
    return pixrush_tracker(required(context, "context"), options_of(options));
  });
}

pixrush_status pixrush_tracker_update(pixrush_tracker* tracker, const pixrush_image* frame,
                                      const pixrush_run_options* run, pixrush_tensors** tracks,
                                      pixrush_error** error) {
  return create_handle(tracks, error, [&] {
    const Device context_device = required(tracker, "tracker").context_device;
    const Inputs inputs(context_device, frame, 1);
    if (!inputs.failures.empty()) {
      const Failure& failure = inputs.failures.begin()->second;
      fail(kind_of(failure.status), "the frame had failed: ", failure.message);
    }
    const Tracks result = tracker->update(inputs.list, run_options_of(run, context_device));
    return pixrush_tensors{{result.ids, result.points, result.living}};
  });
}

pixrush_status pixrush_tracker_reset(pixrush_tracker* tracker, pixrush_error** error) {
  return guarded(error, [&] { required(tracker, "tracker").reset(); });
}

void pixrush_tracker_free(pixrush_tracker* tracker) { destroy_handle(tracker); }
