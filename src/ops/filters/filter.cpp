#include "ops/filters/filter.hpp"

#include <algorithm>
#include <optional>

#include "core/fail.hpp"
#include "ops/filters/cpu.hpp"
#include "ops/filters/planner.hpp"

namespace pixrush::ops::filters {
namespace {

// So that twice a side, with a kernel's, is an int.
constexpr size_t kLongestImageSide = 1'000'000'000;

}  // namespace

Filter::Filter(const ImageList& images, bool has_one_kernel, const RecipeFor& recipe_for)
    : numbers_(images.size()) {
  for (size_t i = 0; i < images.size(); ++i) {
    if (!images.ok(i)) {
      continue;
    }
    const ImageView& image = images.at(i).view();
    if (image.width > 0 && image.height > 0 &&
        std::max<size_t>(image.row_bytes(), image.height) > kLongestImageSide) {
      fail(ErrorKind::too_large, "image ", i, " has ", image.height, " rows of ", image.row_bytes(),
           " bytes, and a filter takes at most ", kLongestImageSide, " of either");
    }
    const auto suits = [&](const Recipe& recipe) {
      return recipe.setting.from == image.dtype && recipe.setting.channels == image.channels;
    };
    numbers_[i] =
        has_one_kernel ? std::ranges::find_if(recipes_, suits) - recipes_.begin() : recipes_.size();
    if (numbers_[i] == recipes_.size()) {
      recipes_.push_back(recipe_for(i, image));
    }
  }
}

void Filter::run_on_cpu(const Operands& operands, const Host& host) const {
  int min_rows = 1;
  for (const Recipe& recipe : recipes_) {
    // Only a separable kernel repeats much work in the rows that two bands share.
    min_rows = std::max(min_rows, recipe.setting.is_separable ? 2 * recipe.setting.height : 8);
  }
  host.for_each_band(operands.in, min_rows, [&](const Band& band) {
    filter_band(recipe_of(band.image), rows_of(operands.in[band.image]),
                rows_of(operands.out[band.image]), band, host);
  });
}

void Filter::plan(const Operands& operands, Part part, gpu::LaunchPlan& launches) const {
  Planner planner(launches);
  std::vector<std::optional<Planner::Route>> routes(recipes_.size());
  for (size_t i = part.first; i < part.end; ++i) {
    if (operands.in[i].data == nullptr) {
      continue;
    }
    std::optional<Planner::Route>& route = routes[numbers_[i]];
    if (!route) {
      route = planner.route(recipe_of(i));
    }
    planner.add(operands.in[i], operands.out[i], *route);
  }
  planner.finish();
}

}  // namespace pixrush::ops::filters
