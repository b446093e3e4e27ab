// The operator `corners`.
#pragma once

#include "ops/descriptor.hpp"
#include "ops/features/frames.hpp"
#include "ops/features/search.hpp"

namespace pixrush::ops::features {

// Throws `invalid_argument` for an option that is out of range.
CornerSettings settings_of(const CornerOptions& options);

// Uses only `frame`, `points` and `count` of each Search. The first `num_tracked` points are
// already in the result, and new corners stay at least `radius` away from them.
void search_on_cpu(std::span<const Search> searches, const CornerSettings& settings,
                   const Host& host, u32 num_tracked = 0, float radius = 0);

// Reserves each search's regions of the workspace, and clears the counters and the masks.
void reserve_search_memory(std::span<Search> searches, gpu::LaunchPlan& launches);
void plan_searches(const std::vector<Search>& searches, const CornerSettings& settings,
                   gpu::LaunchPlan& launches);

// The inputs are the images, and the outputs are the two tensors of Corners.
class CornerDetector : public Operator {
 public:
  CornerDetector(const ImageList& images, const CornerOptions& options);

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;

 private:
  [[nodiscard]] std::vector<Search> searches_of(const Operands& operands, ItemRange range) const;

  const ImageList* images_;
  CornerSettings settings_;
};

extern const OperatorDescriptor kCorners;

Work corners_work(const ImageView& image, int points);

}  // namespace pixrush::ops::features
