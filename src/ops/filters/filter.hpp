// The operators `filter2d`, `separable` and `gaussian_blur`, which differ only in their recipes.
#pragma once

#include <functional>

#include "ops/filters/recipe.hpp"
#include "ops/operator.hpp"
#include "pixrush/image_list.hpp"

namespace pixrush::ops::filters {

class Filter : public Operator {
 public:
  using RecipeFor = std::function<Recipe(size_t index, const ImageView& image)>;

  // With one kernel for all, images of one type and as many channels share their recipe.
  Filter(const ImageList& images, bool has_one_kernel, const RecipeFor& recipe_for);

  [[nodiscard]] const Recipe& recipe_of(size_t index) const { return recipes_[numbers_[index]]; }

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, Part part, gpu::LaunchPlan& launches) const override;

 private:
  std::vector<Recipe> recipes_;
  std::vector<u32> numbers_;  // Of each image's recipe.
};

}  // namespace pixrush::ops::filters
