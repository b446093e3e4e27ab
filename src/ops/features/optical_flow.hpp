// The operator `track`.
#pragma once

#include <optional>

#include "ops/descriptor.hpp"
#include "ops/features/flow.hpp"
#include "ops/features/frames.hpp"

namespace pixrush::ops::features {

// Throws `invalid_argument` for an option that is out of range.
FlowSettings settings_of(const TrackOptions& options);

// Tracks on the CPU. The pyramids must already be built, and all memory must be given as pointers.
void track_on_cpu(std::span<const FlowJob> jobs, const FlowSettings& settings, const Host& host);
// If `group` is empty, the faster choice is used.
void plan_tracking(const std::vector<FlowJob>& jobs, const FlowSettings& settings,
                   std::optional<ThreadGroup> group, gpu::LaunchPlan& launches);

// The inputs are all first images, all second images, and the points. The outputs are the three
// tensors of a Flow.
class OpticalFlow : public Operator {
 public:
  // Throws `invalid_argument` unless the arguments are consistent. Only tests and the benchmark
  // pass a `group`.
  OpticalFlow(const ImageList& before, const ImageList& after, const TensorView& points,
              const TrackOptions& options, std::optional<ThreadGroup> group = {});

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;
  [[nodiscard]] size_t item_count(const Operands& /*operands*/) const override {
    return points_per_pair_ > 0 ? before_->size() : 0;
  }

 private:
  struct Jobs {
    std::vector<PyramidJob> pyramids;
    std::vector<FlowJob> flows;
  };

  [[nodiscard]] PyramidShape shape_of(const Operands& operands, size_t pair) const;
  // allocate(bytes) returns the region for a pyramid.
  template <class Allocate>
  Jobs jobs_of(const Operands& operands, ItemRange range, const Allocate& allocate) const;

  const ImageList* before_;
  const ImageList* after_;
  FlowSettings settings_;
  int levels_;
  size_t points_per_pair_ = 0;
  std::optional<ThreadGroup> group_;
};

extern const OperatorDescriptor kTrack;

// Returns the work for one pair of images.
Work track_work(const ImageView& image, double points, const TrackOptions& options);

}  // namespace pixrush::ops::features
