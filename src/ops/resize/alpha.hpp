// Colours are premultiplied by alpha while they are resampled. The host and the device share this.
#pragma once

#include "core/base.hpp"

namespace pixrush::ops::resize {

// The two 8-bit functions round as Pillow does.
PIXRUSH_HOST_DEVICE u32 premultiplied(u32 color, u32 alpha) {
  const u32 product = color * alpha + 128;
  return (product + (product >> 8)) >> 8;
}

PIXRUSH_HOST_DEVICE u32 unpremultiplied(u32 color, u32 alpha) {
  // Float division gives the same integer part as integer division, and the host can vectorise it.
  const auto divisor = static_cast<float>(static_cast<int>(alpha == 0 ? 255 : alpha));
  return clamp_to(static_cast<int>(static_cast<float>(static_cast<int>(255 * color)) / divisor),
                  255);
}

PIXRUSH_HOST_DEVICE float premultiplied(float color, float alpha) { return color * alpha; }
PIXRUSH_HOST_DEVICE float unpremultiplied(float color, float alpha) {
  return alpha > 0 ? color / alpha : 0;
}

}  // namespace pixrush::ops::resize
