#include "formats/jpeg/encode/source_image.hpp"

#include <algorithm>
#include <span>

#include "pixel/convert.hpp"
#include "pixel/plane_views.hpp"

namespace pixrush::jpeg {
namespace {

ColorSpace space_of(Mode mode, int components) {
  if (components == 1) {
    return ColorSpace::gray;
  }
  if (components == 3) {
    return pixel::is_planar(mode) ? ColorSpace::ycbcr : ColorSpace::rgb;
  }
  return mode == Mode::cmyk ? ColorSpace::cmyk : ColorSpace::unknown;
}

bool is_full_size(const PlaneGeometry& geometry) {
  return std::ranges::all_of(std::span(geometry.scales, geometry.components),
                             [](PlaneScale scale) { return scale == PlaneScale{}; });
}

}  // namespace

SourceImage::SourceImage(const ImageView& pixels, const Image& image, bool lossless)
    : view(pixels),
      width(image.width()),
      height(image.height()),
      components(image.is_planar() ? image.geometry().components : pixels.channels),
      bits(image.bits()),
      mode(image.mode()),
      blue_first(mode == Mode::bgr) {
  if (!lossless && pixel::has_alpha(mode)) {
    --components;
    with_alpha = pixels;
  }
  space = space_of(mode, components);
  if (image.is_planar() && !is_full_size(image.geometry())) {
    geometry = image.geometry();
    return;
  }
  if (image.is_planar()) {
    view = pixel::component_view(pixels, mode, image.geometry(), 0);
    view.channel_stride_bytes = static_cast<std::ptrdiff_t>(view.packed_bytes());
  }
  view.channels = components;
  // The lossy engines read fastest where channels follow each other forward.
  if (space == ColorSpace::rgb && (lossless ? blue_first : view.channel_stride_bytes < 0)) {
    view.data = static_cast<u8*>(view.data) + 2 * view.channel_stride_bytes;
    view.channel_stride_bytes = -view.channel_stride_bytes;
    blue_first = !blue_first;
  }
}

ImageView SourceImage::plane(int component) const {
  return pixel::component_view(view, mode, geometry, component);
}

}  // namespace pixrush::jpeg
