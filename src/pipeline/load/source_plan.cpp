#include "pipeline/load/source_plan.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "pipeline/decode/decode.hpp"

namespace pixrush::pipeline {
namespace {

using ops::resize::shifted;

Crop hull_of(const Crop& a, const Crop& b) {
  return {std::min(a.left, b.left), std::min(a.top, b.top), std::max(a.right, b.right),
          std::max(a.bottom, b.bottom)};
}

Crop crop_of(const LoadCall& call, size_t index, size_t view, Size picture) {
  if (call.chooser != nullptr) {
    return call.chooser->crop(index, view, picture);
  }
  return call.options.crop.empty() ? Crop{0, 0, picture.width, picture.height}
                                   : entry_for_image(call.options.crop, index);
}

ops::tensor::RowEdits edits_of(const LoadCall& call, size_t index, size_t view,
                               const ops::resize::ResizeSpec& resize) {
  if (call.chooser != nullptr) {
    return call.chooser->edits(index, view, resize);
  }
  const std::vector<bool>& flips = call.options.flip;
  return {.flips = !flips.empty() && flips[index % flips.size()]};
}

}  // namespace

void plan_source(const LoadCall& call, std::span<const LoadOptions> views, DecodeOptions decoding,
                 bool kernels_may_crop, size_t index, Item& item, std::span<RowPlan> rows) {
  if (call.chooser != nullptr) {
    item.orientation = call.chooser->orientation(index, item.stored());
  }
  const pixel::StoredImage stored = item.oriented();
  if (call.needs_bytes && stored.bits < 8) {
    fail(ErrorKind::unsupported, "the image has ", stored.bits, " bits, and augmentations need 8");
  }
  // Samples of 8 bits are resized as Pillow does it. Others keep their depth, if the rows can.
  // Indices take the rows' whole range, since their fill may exceed them.
  const int bits =
      decoding.mode == Mode::index && call.options.dtype == DType::uint16 ? 16 : stored.bits;
  const bool is_deep = call.options.dtype != DType::uint8 && bits != 8 && !call.needs_bytes;
  decoding.dtype = is_deep ? DType::uint16 : DType::uint8;
  const pixel::Target whole = pixel::plan_target(stored, decoding, {});
  Crop needed;
  for (size_t view = 0; view < views.size(); ++view) {
    const Crop crop = crop_of(call, index, view, {whole.view.width, whole.view.height});
    ops::tensor::RowSpec& spec = rows[view].spec;
    spec.resize = ops::resize::spec_for({.view = pixel::plan_target(stored, decoding, crop).view,
                                         .mode = whole.mode,
                                         .bits = is_deep ? bits : 8,
                                         .warning = {}},
                                        views[view]);
    spec.edits = edits_of(call, index, view, spec.resize);
    rows[view].source = shifted(spec.resize.source(), crop.left, crop.top);
    needed = view == 0 ? rows[view].source : hull_of(needed, rows[view].source);
  }
  // Unless the kernels save time by a crop, decoding with one would be a further copy.
  if (const codec::Kind& kind = item.image->kind();
      kind.reads_regions || (kernels_may_crop && kind.kernels_crop)) {
    decoding.crop = {needed};
    for (RowPlan& row : rows) {
      row.source = shifted(row.source, -needed.left, -needed.top);
    }
  }
  prepare(decoding, 0, item);
}

}  // namespace pixrush::pipeline
