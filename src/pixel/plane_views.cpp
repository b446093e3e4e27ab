#include "pixel/plane_views.hpp"

#include <algorithm>
#include <ranges>

#include "core/fail.hpp"
#include "core/views.hpp"

namespace pixrush::pixel {
namespace {

// The buffer grows with every row of the image, so at most one height fits.
PlaneGeometry guess_420(const ImageView& buffer, Mode mode) {
  const auto heights = std::views::iota(1, buffer.height);
  const int height = *std::ranges::partition_point(heights, [&](int each) {
    return buffer_size(mode, geometry_of_420(buffer.width, each)).height < buffer.height;
  });
  return geometry_of_420(buffer.width, height);
}

void check_geometry(PlaneGeometry& geometry, Mode mode) {
  if (geometry.components != 1 && geometry.components != 3) {
    fail(ErrorKind::invalid_argument, "there are ", geometry.components,
         " components, and not 1 or 3");
  }
  std::fill(geometry.scales + geometry.components, std::end(geometry.scales), PlaneScale{});
  for (const auto [across, down] : geometry.scales) {
    if (std::min(across, down) < 1 || std::max(across, down) > kMaxPlaneScale) {
      fail(ErrorKind::invalid_argument, "a plane's scale is ", across, " x ", down,
           ", and not from 1 to ", kMaxPlaneScale, " each way");
    }
  }
  if (mode == Mode::nv12 && geometry != geometry_of_420(geometry.width, geometry.height)) {
    fail(ErrorKind::invalid_argument, "the scales of mode nv12 are those of 4:2:0");
  }
}

void check_sides(int width, int height) {
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxPlaneSide) {
    fail(ErrorKind::invalid_argument, "planes cannot have the size ", width, " x ", height);
  }
}

}  // namespace

PlaneGeometry geometry_in(const ImageView& buffer, Mode mode, const PlaneGeometry& stated) {
  check_sides(buffer.width, buffer.height);
  PlaneGeometry geometry = stated;
  if (stated.components == 0) {
    geometry = stated.width == 0 && stated.height == 0
                   ? guess_420(buffer, mode)
                   : geometry_of_420(stated.width, stated.height);
  }
  check_sides(geometry.width, geometry.height);
  check_geometry(geometry, mode);
  if (const Size size = buffer_size(mode, geometry);
      size.width != buffer.width || size.height != buffer.height) {
    fail(ErrorKind::invalid_argument, "a buffer of ", buffer.width, " x ", buffer.height,
         " samples is not mode ", to_string(mode), ", in which a picture of ", geometry.width,
         " x ", geometry.height, " takes ", size.width, " x ", size.height);
  }
  check_plane_strides(buffer, mode);
  return geometry;
}

void check_plane_strides(const ImageView& buffer, Mode mode) {
  if (mode == Mode::ycbcr && buffer.channels == 1 && !is_packed(buffer)) {
    fail(ErrorKind::invalid_argument, "the planes of mode ycbcr need a buffer with packed rows");
  }
}

ImageView component_view(const ImageView& buffer, Mode mode, const PlaneGeometry& geometry,
                         int component) {
  auto* const data = static_cast<u8*>(buffer.data);
  if (geometry.components == 0) {
    return {data + component * buffer.channel_stride_bytes,
            buffer.width,
            buffer.height,
            1,
            buffer.dtype,
            buffer.pitch_bytes,
            buffer.pixel_stride_bytes};
  }
  // A packed buffer of one column may have any pixel stride.
  const std::ptrdiff_t sample_bytes = mode == Mode::ycbcr
                                          ? static_cast<std::ptrdiff_t>(size_of(buffer.dtype))
                                          : buffer.pixel_stride_bytes;
  const Plane plane = plane_of(mode, geometry, component, buffer.pitch_bytes, sample_bytes);
  return {data + plane.offset_bytes, plane.size.width, plane.size.height, 1, buffer.dtype,
          plane.pitch_bytes,         plane.step_bytes};
}

}  // namespace pixrush::pixel
