// Colours are weighted by their alpha while they are mixed. For host and device.
#pragma once

#include "core/base.hpp"

namespace pixrush::ops::resize {

// On 8 bits these two are Pillow's.
PIXRUSH_HOST_DEVICE u32 premultiplied(u32 color, u32 alpha) {
  const u32 product = color * alpha + 128;
  return (product + (product >> 8)) >> 8;
}

PIXRUSH_HOST_DEVICE u32 unmultiplied(u32 color, u32 alpha) {
  // The quotient of floats has the same whole part, and the host can vectorise it.
  const auto divisor = static_cast<float>(static_cast<int>(alpha == 0 ? 255 : alpha));
  return clamp_to(static_cast<int>(static_cast<float>(static_cast<int>(255 * color)) / divisor),
                  255);
}

PIXRUSH_HOST_DEVICE float premultiplied(float color, float alpha) { return color * alpha; }
PIXRUSH_HOST_DEVICE float unmultiplied(float color, float alpha) {
  return alpha > 0 ? color / alpha : 0;
}

}  // namespace pixrush::ops::resize
