#include "ops/resize/resizer.hpp"

#include "core/fail.hpp"
#include "ops/resize/cpu.hpp"
#include "ops/resize/plan.hpp"

namespace pixrush::ops::resize {

Resizer::Resizer(const ImageList& images, const ResizeOptions& options) : recipes_(images.size()) {
  check(options);
  for (size_t i = 0; i < images.size(); ++i) {
    if (!images.ok(i)) {
      continue;
    }
    const Image& image = images.at(i);
    if (image.view().width < 1 || image.view().height < 1) {
      fail(ErrorKind::invalid_argument, "image ", i, " is empty");
    }
    if (const auto misfit = failure_of([&] { recipes_[i] = recipe_for(image.facts(), options); })) {
      throw Error(*misfit, i, concat("image ", i));
    }
  }
}

void Resizer::run_on_cpu(const Operands& operands, const Host& host) const {
  std::vector<ImageView> sources(recipes_.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    if (const std::optional<Recipe>& recipe = recipes_[i]) {
      sources[i] = cut(operands.in[i], recipe->source());
    }
  }
  resize_on_cpu(recipes_, sources, host, [&](const Band& band, const Paint& paint) {
    const Rows out = rows_of(operands.out[band.image]);
    paint({out.row(band.top), out.pitch_bytes, out.width, band.bottom - band.top});
  });
}

void Resizer::plan(const Operands& operands, Part part, gpu::LaunchPlan& launches) const {
  Plan plan(launches);
  for (size_t i = part.first; i < part.end; ++i) {
    if (const std::optional<Recipe>& recipe = recipes_[i]) {
      plan.add(*recipe, {rows_of(cut(operands.in[i], recipe->source()))},
               {rows_of(operands.out[i])});
    }
  }
  plan.finish();
}

}  // namespace pixrush::ops::resize
