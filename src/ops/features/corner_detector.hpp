// The operator `corners`.
#pragma once

#include "ops/features/frames.hpp"
#include "ops/features/search.hpp"
#include "pixrush/features.hpp"

namespace pixrush::ops::features {

// Throws `invalid_argument` for an option that is out of range.
CornerSettings settings_of(const CornerOptions& options);

// On the host, of a Search only the frame and the results count. The first `living` points are
// there already, and new ones keep `radius` from them.
void search_on_cpu(std::span<const Search> searches, const CornerSettings& settings,
                   const Host& host, u32 living = 0, float radius = 0);

// Gives each search its regions, and clears those that need it.
void plan_regions(std::span<Search> searches, gpu::LaunchPlan& launches);
void plan_searches(const std::vector<Search>& searches, const CornerSettings& settings,
                   gpu::LaunchPlan& launches);

// It reads the images, and writes the two tensors of Corners.
class CornerDetector : public Operator {
 public:
  CornerDetector(const ImageList& images, const CornerOptions& options);

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, Part part, gpu::LaunchPlan& launches) const override;

 private:
  [[nodiscard]] std::vector<Search> searches_of(const Operands& operands, Part part) const;

  const ImageList* images_;
  CornerSettings settings_;
};

}  // namespace pixrush::ops::features
