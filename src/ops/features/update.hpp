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

// What a tracker keeps from one frame to the next.
struct Kept {
  TrackSet track_set;
  u8* pyramid;
  bool has_frame;  // If not, only the roster's next id counts.
};

// It reads one image, and writes the three tensors of Tracks.
class Update : public Operator {
 public:
  // Called once the engine is known: brings what is kept to the GPU, or to the host.
  using Bring = std::function<Kept(const PyramidShape& shape, bool to_gpu)>;

  Update(const ImageList& frame, const TrackerSettings& settings, Bring bring);

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, Part part, gpu::LaunchPlan& launches) const override;

 private:
  // Without the memory that an engine works in.
  [[nodiscard]] Renewal renewal_of(const Operands& operands, bool on_gpu) const;

  const ImageList* frame_;
  TrackerSettings settings_;
  Bring bring_;
};

}  // namespace pixrush::ops::features
