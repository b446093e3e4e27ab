// A file's component planes, and their conversion to libjpeg-turbo's pixels, for host and device.
#pragma once

#include <type_traits>

#include "formats/jpeg/format.hpp"
#include "gpu/device/offset.hpp"
#include "pixel/convert.hpp"
#include "pixel/placement.hpp"
#include "pixel/ycbcr.hpp"

namespace pixrush::jpeg {

struct Plane {
  gpu::Offset<u8> samples;
  u32 pitch_bytes;
  // The position of the last real sample. Edges repeat that sample, and never the block's padding.
  int last_x;
  int last_y;
  u8 scale_x;
  u8 scale_y;
  bool is_fancy;  // Whether upsampling interpolates rather than replicates.
  u8 shift;       // A lossless scan's point transform, which is undone on reading.

  template <class Sample>
  [[nodiscard]] PIXRUSH_HOST_DEVICE Sample* row(gpu::Workspace memory, int y) const {
    return reinterpret_cast<Sample*>(memory[samples] + size_t{pitch_bytes} * static_cast<u32>(y));
  }
};

struct Planes {
  Plane of[kMaxComponents];
  int count;  // The number of planes that make the pixels.
  Mode mode;  // The mode of those pixels.
  ColorSpace color_space;
  u8 bits;
  bool wide;  // Whether samples take 16 bits, as those of lossless and 12-bit files do.

  // Returns a sample without upsampling.
  template <class Sample>
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 sample(gpu::Workspace memory, int c, int x, int y) const {
    const u32 value = of[c].row<Sample>(memory, y)[x];
    return sizeof(Sample) == 1 ? value : value << of[c].shift & (bits > 8 ? 0xFFFF : 0xFF);
  }

  // Applies libjpeg-turbo's "fancy" upsampling. The biases alternate so that rounding has no drift.
  template <class Sample>
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 upsampled(gpu::Workspace memory, int c,
                                                  pixel::Point at) const {
    const Plane& plane = of[c];
    if (!plane.is_fancy) {
      return plane.scale_x * plane.scale_y == 1
                 ? sample<Sample>(memory, c, at.x, at.y)
                 : sample<Sample>(memory, c, at.x / plane.scale_x, at.y / plane.scale_y);
    }
    // Returns the second nearest sample to a pixel.
    const auto second_nearest = [](int pixel, int last) {
      return clamp_to(pixel / 2 + (pixel % 2 == 0 ? -1 : 1), last);
    };
    if (plane.scale_y == 1) {
      const Sample* row = plane.row<Sample>(memory, at.y);
      return (3 * row[at.x / 2] + row[second_nearest(at.x, plane.last_x)] + 1 + at.x % 2) >> 2;
    }
    const Sample* near = plane.row<Sample>(memory, at.y / 2);
    const Sample* far = plane.row<Sample>(memory, second_nearest(at.y, plane.last_y));
    const auto column = [&](int x) { return 3 * near[x] + far[x]; };
    if (plane.scale_x == 1) {
      return (column(at.x) + 1 + at.y % 2) >> 2;
    }
    return (3 * column(at.x / 2) + column(second_nearest(at.x, plane.last_x)) + 8 - at.x % 2) >> 4;
  }

  template <class Sample>
  [[nodiscard]] PIXRUSH_HOST_DEVICE pixel::Pixel pixel_at(gpu::Workspace memory,
                                                          pixel::Point at) const {
    pixel::Pixel pixel{};
    u32* channel = pixel.channel;
    for (int c = 0; c < kMaxComponents; ++c) {
      channel[c] = c < count ? upsampled<Sample>(memory, c, at) : 0;
    }
    if (color_space == ColorSpace::ycbcr || color_space == ColorSpace::ycck) {
      using Sum = std::conditional_t<sizeof(Sample) == 1, int, std::int64_t>;
      const int max_sample = sizeof(Sample) == 1 ? 255 : (1 << bits) - 1;
      const Sum center = max_sample / 2 + 1;
      const pixel::Primaries rgb =
          pixel::to_primaries<Sum>((static_cast<Sum>(channel[0]) << 16) + pixel::kColorHalf,
                                   static_cast<Sum>(channel[2]) - center, pixel::cr_weights(),
                                   static_cast<Sum>(channel[1]) - center, pixel::cb_weights());
      const u32 inversion = color_space == ColorSpace::ycck ? max_sample : 0;
      channel[0] = clamp_to(rgb.first, max_sample) ^ inversion;
      channel[1] = clamp_to(rgb.green, max_sample) ^ inversion;
      channel[2] = clamp_to(rgb.third, max_sample) ^ inversion;
    }
    return pixel;
  }
};

}  // namespace pixrush::jpeg
