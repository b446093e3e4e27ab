// The operator `track`.
#pragma once

#include <optional>

#include "ops/features/flow.hpp"
#include "ops/features/frames.hpp"
#include "pixrush/features.hpp"

namespace pixrush::ops::features {

// Throws `invalid_argument` for an option that is out of range.
FlowSettings settings_of(const TrackOptions& options);

// The pyramids must be there. On the host each job has its own memory.
void follow_on_cpu(std::span<const FlowJob> jobs, const FlowSettings& settings, const Host& host);
// By default the team is the faster one.
void plan_following(const std::vector<FlowJob>& jobs, const FlowSettings& settings,
                    std::optional<Team> team, gpu::LaunchPlan& launches);

// It reads all images before, all after, and the points, and writes the three tensors of a Flow.
class OpticalFlow : public Operator {
 public:
  // Throws `invalid_argument` unless the arguments go together. Tests and the benchmark force a
  // team.
  OpticalFlow(const ImageList& before, const ImageList& after, const TensorView& points,
              const TrackOptions& options, std::optional<Team> team = {});

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, Part part, gpu::LaunchPlan& launches) const override;
  [[nodiscard]] size_t pieces(const Operands& /*operands*/) const override {
    return points_each_ > 0 ? before_->size() : 0;
  }

 private:
  struct Jobs {
    std::vector<PyramidJob> pyramids;
    std::vector<FlowJob> flows;
  };

  [[nodiscard]] PyramidShape shape_of(const Operands& operands, size_t pair) const;
  // place(bytes) gives the region for a pyramid.
  template <class Place>
  Jobs jobs_of(const Operands& operands, Part part, const Place& place) const;

  const ImageList* before_;
  const ImageList* after_;
  FlowSettings settings_;
  int levels_;
  size_t points_each_ = 0;
  std::optional<Team> team_;
};

}  // namespace pixrush::ops::features
