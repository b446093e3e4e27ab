// The operator behind `Tracker::update`.
#pragma once

#include "ops/features/frames.hpp"
#include "ops/features/track_set.hpp"
#include "pixrush/features.hpp"

namespace pixrush::ops::features {

struct TrackerSettings {
  // Throws `invalid_argument` for an option that is out of range.
  TrackerSettings(const CornerOptions& corner_options, const TrackOptions& flow_options,
                  double residual_limit);

  CornerSettings corners;
  FlowSettings flow;
  int levels;
  float max_residual;
  float radius;
};

// The state that a tracker keeps from one frame to the next.
struct TrackerState {
  TrackSet track_set;
  u8* pyramid;
  bool has_frame;  // If this is false, only the track set's next id is meaningful.
};

// The input is one image, and the outputs are the three tensors of Tracks.
class Update : public Operator {
 public:
  // The callback runs once the engine is chosen. It moves the state to the GPU or to the host, and
  // returns it.
  using AcquireState = std::function<TrackerState(const PyramidShape& shape, bool to_gpu)>;

  Update(const ImageList& frame, const TrackerSettings& settings, AcquireState acquire_state);

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;

 private:
  // Returns the job without its scratch memory, which each engine adds.
  [[nodiscard]] TrackerJob job_of(const Operands& operands, bool on_gpu) const;

  const ImageList* frame_;
  TrackerSettings settings_;
  AcquireState acquire_state_;
};

}  // namespace pixrush::ops::features
