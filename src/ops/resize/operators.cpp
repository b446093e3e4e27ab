#include "ops/resize/operators.hpp"

#include "core/checks.hpp"
#include "ops/resize/cpu.hpp"
#include "ops/resize/plan.hpp"

namespace pixrush::ops::resize {
namespace {

// `shared` has the options without their lists.
ResizeSpec spec_of_image(const Image& image, size_t index, const ResizeOptions& options,
                         ResizeOptions& shared) {
  if (!options.sizes.empty()) {
    shared.width = entry_for_image(options.sizes, index).width;
    shared.height = entry_for_image(options.sizes, index).height;
    check(shared);
  }
  if (options.crop.empty()) {
    return spec_for(image.facts(), shared);
  }
  const Crop& box = entry_for_image(options.crop, index);
  check_crop(box, image.width(), image.height());
  Image::Facts part = image.facts();
  part.view = cropped(part.view, box);
  return spec_for(part, shared);
}

}  // namespace

Resizer::Resizer(const ImageList& images, const ResizeOptions& options)
    : options_(&options), specs_(images.size()) {
  check_none_one_or_each("sizes", options.sizes.size(), images.size());
  check_none_one_or_each("crops", options.crop.size(), images.size());
  check_none_one_or_each("flips", options.flip.size(), images.size());
  if (options.sizes.empty() && (images.size() > 0 || options.width != 0 || options.height != 0)) {
    check(options);
  } else if (options.width != 0 || options.height != 0) {
    fail(ErrorKind::invalid_argument, "give a width and a height, or sizes, and not both");
  }
  ResizeOptions shared{options.width,   options.height, options.fit,  options.filter,
                       options.enlarge, options.fill,   options.order};
  for (const size_t i : present_indices(images)) {
    const Image& image = images.at(i);
    if (image.view().width < 1 || image.view().height < 1) {
      fail(ErrorKind::invalid_argument, "image ", i, " is empty");
    }
    if (const auto misfit =
            failure_of([&] { specs_[i] = spec_of_image(image, i, options, shared); })) {
      throw Error(*misfit, i, concat("image ", i));
    }
  }
}

Crop Resizer::source_of(size_t index, const ResizeSpec& spec) const {
  const Crop crop = options_->crop.empty() ? Crop{} : entry_for_image(options_->crop, index);
  return shifted(spec.source(), crop.left, crop.top);
}

bool Resizer::flips(size_t index) const {
  return !options_->flip.empty() && options_->flip[index % options_->flip.size()];
}

void Resizer::run_on_cpu(const Operands& operands, const Host& host) const {
  std::vector<ImageView> sources(specs_.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    if (const std::optional<ResizeSpec>& spec = specs_[i]) {
      sources[i] = cropped(operands.in[i], source_of(i, *spec));
    }
  }
  resize_on_cpu(specs_, sources, host, [&](const Band& band, const RenderBand& render) {
    const Rows out = rows_of(operands.out[band.image]);
    const Rows rows{out.row(band.top), out.pitch_bytes, out.width, band.bottom - band.top};
    render(rows);
    if (flips(band.image)) {
      mirror_rows(rows, operands.out[band.image].pixel_bytes());
    }
  });
}

void Resizer::plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const {
  const Stack& stack = operands.stack;
  Plan plan(launches, stack.count, {});
  for (size_t i = range.first; i < range.end; ++i) {
    if (const std::optional<ResizeSpec>& spec = specs_[i]) {
      plan.add(*spec, ref_of(operands.in[i], stack.in_stride_bytes()).region(source_of(i, *spec)),
               ref_of(operands.out[i], stack.out_stride_bytes()), flips(i));
    }
  }
  plan.finish();
}

}  // namespace pixrush::ops::resize
