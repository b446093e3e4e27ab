#include "ops/resize/resizer.hpp"

#include "core/fail.hpp"
#include "ops/resize/cpu.hpp"
#include "ops/resize/plan.hpp"

namespace pixrush::ops::resize {

Resizer::Resizer(const ImageList& images, const ResizeOptions& options) : specs_(images.size()) {
  check(options);
  for (size_t i = 0; i < images.size(); ++i) {
    if (!images.ok(i)) {
      continue;
    }
    const Image& image = images.at(i);
    if (image.view().width < 1 || image.view().height < 1) {
      fail(ErrorKind::invalid_argument, "image ", i, " is empty");
    }
    if (const auto misfit = failure_of([&] { specs_[i] = spec_for(image.facts(), options); })) {
      throw Error(*misfit, i, concat("image ", i));
    }
  }
}

void Resizer::run_on_cpu(const Operands& operands, const Host& host) const {
  std::vector<ImageView> sources(specs_.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    if (const std::optional<ResizeSpec>& spec = specs_[i]) {
      sources[i] = cropped(operands.in[i], spec->source());
    }
  }
  resize_on_cpu(specs_, sources, host, [&](const Band& band, const RenderBand& render) {
    const Rows out = rows_of(operands.out[band.image]);
    render({out.row(band.top), out.pitch_bytes, out.width, band.bottom - band.top});
  });
}

void Resizer::plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const {
  Plan plan(launches);
  for (size_t i = range.first; i < range.end; ++i) {
    if (const std::optional<ResizeSpec>& spec = specs_[i]) {
      plan.add(*spec, {rows_of(cropped(operands.in[i], spec->source()))},
               {rows_of(operands.out[i])});
    }
  }
  plan.finish();
}

}  // namespace pixrush::ops::resize
