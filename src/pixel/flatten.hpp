// Laying RGBA on a background. The arithmetic is for host and device.
#pragma once

#include "pixel/convert.hpp"
#include "pixrush/device.hpp"

namespace pixrush::pixel {

struct Flattening {
  Pixel background;  // RGB, from 0 to `opaque`.
  u32 opaque;
  Mode mode;  // Of the result: grey, RGB or BGR.

  PIXRUSH_HOST_DEVICE Pixel operator()(Pixel rgba) const {
    const u32 alpha = rgba.channel[3];
    Pixel mixed{};
    for (int c = 0; c < 3; ++c) {
      mixed.channel[c] =
          (rgba.channel[c] * alpha + background.channel[c] * (opaque - alpha) + opaque / 2) /
          opaque;
    }
    return convert(mixed, Mode::rgb, mode, 0);
  }
};

// In place, in packed RGBA on the GPU. The result takes the first channels of each pixel.
void flatten_on_gpu(const ImageView& rgba, const Flattening& flattening, Stream stream);

}  // namespace pixrush::pixel
