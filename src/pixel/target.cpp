#include "pixel/target.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "core/views.hpp"
#include "pixel/convert.hpp"
#include "pixel/planes.hpp"

namespace pixrush::pixel {
namespace {

// Placement's steps for EXIF's orientations 1 to 8.
constexpr std::array<std::array<Point, 2>, 8> kSteps = {{
    {{{1, 0}, {0, 1}}},
    {{{-1, 0}, {0, 1}}},
    {{{-1, 0}, {0, -1}}},
    {{{1, 0}, {0, -1}}},
    {{{0, 1}, {1, 0}}},
    {{{0, -1}, {1, 0}}},
    {{{0, -1}, {-1, 0}}},
    {{{0, 1}, {-1, 0}}},
}};

Placement place(const StoredImage& stored, int orientation, const Crop& crop) {
  const auto [across, down] = kSteps.at(orientation - 1);
  const Point corner{across.x + down.x < 0 ? stored.width - 1 : 0,
                     across.y + down.y < 0 ? stored.height - 1 : 0};
  const Placement whole{corner, across, down};
  return {whole.source_of(crop.left, crop.top), across, down};
}

DType dtype_for(const StoredImage& stored, const DecodeOptions& options, bool native) {
  const DType own = native_view(stored).dtype;
  const DType dtype = options.dtype.value_or(native ? own : DType::uint8);
  if (stored.dtype ? dtype != own : dtype > DType::uint16) {
    fail(ErrorKind::invalid_argument, "the samples are of ", to_string(own), " in mode ",
         to_string(options.mode), ", and not of ", to_string(dtype));
  }
  if (native && dtype == DType::uint8 && stored.bits > 8) {
    fail(ErrorKind::invalid_argument, "mode ", to_string(options.mode),
         " never scales, and uint8 cannot hold samples of ", stored.bits, " bits");
  }
  return dtype;
}

PlaneGeometry geometry_of(const StoredImage& stored, Mode mode, Size picture, bool transposed) {
  if (mode == Mode::nv12) {
    return geometry_of_420(picture.width, picture.height);
  }
  PlaneGeometry geometry{picture.width, picture.height, stored.plane_count};
  for (int c = 0; c < stored.plane_count; ++c) {
    const PlaneScale scale = stored.plane_scales.at(c);
    geometry.scales[c] = transposed ? PlaneScale{scale.down, scale.across} : scale;
  }
  return geometry;
}

}  // namespace

ImageView native_view(const StoredImage& stored) {
  return {nullptr, stored.width, stored.height,
          stored.mode == Mode::bands ? stored.bands : channels_of(stored.mode),
          stored.dtype.value_or(stored.bits > 8 ? DType::uint16 : DType::uint8)};
}

Target plan_target(const StoredImage& stored, const DecodeOptions& options,
                   const std::optional<Crop>& crop) {
  const bool transposed = options.orient && stored.is_transposed();
  const int width = transposed ? stored.height : stored.width;
  const int height = transposed ? stored.width : stored.height;
  const Crop box = crop.value_or(Crop{0, 0, width, height});
  check_crop(box, width, height);

  if (options.mode == Mode::index && (stored.mode != Mode::gray || stored.dtype)) {
    fail(ErrorKind::unsupported, "mode index needs a palette or grey samples, and the image is ",
         to_string(stored.mode),
         stored.dtype ? " with signed or wide samples, which only mode native gives" : "");
  }
  const bool native = options.mode == Mode::native || options.mode == Mode::index;
  const DType dtype = dtype_for(stored, options, native);
  const Mode mode = native ? stored.mode : options.mode;
  if (shows_planes(mode) && stored.plane_count == 0) {
    fail(ErrorKind::unsupported, "mode ", to_string(mode),
         " gives the planes of a grey or YCbCr JPEG, and the file is neither");
  }
  const Size picture{box.right - box.left, box.bottom - box.top};
  const PlaneGeometry geometry =
      is_planar(mode) ? geometry_of(stored, mode, picture, transposed) : PlaneGeometry{};
  const Size size = is_planar(mode) ? buffer_size(mode, geometry) : picture;
  const bool loses_alpha = has_alpha(stored.mode) && !has_alpha(mode);
  return {{nullptr, size.width, size.height,
           native ? native_view(stored).channels : channels_of(mode), dtype},
          mode,
          std::min<int>(8 * size_of(dtype), stored.bits),
          place(stored, options.orient ? stored.orientation : 1, box),
          geometry,
          background_of(loses_alpha ? options.background : std::nullopt)};
}

Background background_of(const std::optional<Color>& color) {
  return color ? Background{{(*color)[0], (*color)[1], (*color)[2]}, true} : Background{};
}

void check_background(const std::optional<Color>& color, Mode mode) {
  if (color && mode != Mode::rgb && mode != Mode::bgr && mode != Mode::gray) {
    fail(ErrorKind::invalid_argument, "a background needs mode rgb, bgr or gray, and not ",
         to_string(mode));
  }
}

ImageInfo describe(const StoredImage& stored) {
  ImageInfo info;
  info.width = stored.is_transposed() ? stored.height : stored.width;
  info.height = stored.is_transposed() ? stored.width : stored.height;
  info.mode = stored.mode;
  info.channels = native_view(stored).channels;
  info.dtype = native_view(stored).dtype;
  info.levels = {{info.width, info.height}};
  info.bits = stored.bits;
  info.orientation = stored.orientation;
  return info;
}

Crop stored_region_of(const Target& target) {
  const Point first = target.placement.origin;
  const Point last = target.placement.source_of(target.view.width - 1, target.view.height - 1);
  return {std::min(first.x, last.x), std::min(first.y, last.y), std::max(first.x, last.x) + 1,
          std::max(first.y, last.y) + 1};
}

Crop narrow_to_region(StoredImage& stored, Target& target) {
  const Crop region = stored_region_of(target);
  stored.width = region.right - region.left;
  stored.height = region.bottom - region.top;
  target.placement.origin.x -= region.left;
  target.placement.origin.y -= region.top;
  return region;
}

ImageView placed_view(const ImageView& stored, const Target& target) {
  const auto bytes_to = [&](Point point) {
    return point.y * stored.pitch_bytes + point.x * stored.pixel_stride_bytes;
  };
  ImageView view =
      packed_at(static_cast<u8*>(stored.data) + bytes_to(target.placement.origin), target.view);
  view.pitch_bytes = bytes_to(target.placement.down);
  view.pixel_stride_bytes = bytes_to(target.placement.across);
  return view;
}

bool keeps_shape(const StoredImage& stored, const Target& target) {
  return target.placement.is_upright() && target.view.width == stored.width &&
         target.view.height == stored.height && target.view.dtype == native_view(stored).dtype;
}

}  // namespace pixrush::pixel
