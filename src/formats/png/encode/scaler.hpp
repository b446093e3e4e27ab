// For host and device.
#pragma once

#include "core/base.hpp"

namespace pixrush::png {

// Scales samples up to a file's depth by repeating their bits, as the standard's encoders do. So
// the largest becomes white, and a shift gives each back.
class Scaler {
 public:
  Scaler() = default;
  Scaler(u32 bits, u32 depth) : bits_(bits), surplus_bits_(round_up(depth, bits) - depth) {
    for (u32 filled = 0; filled < depth; filled += bits) {
      copies_ |= 1U << filled;
    }
  }

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool takes(u32 sample) const { return sample >> bits_ == 0; }
  PIXRUSH_HOST_DEVICE u32 operator()(u32 sample) const { return sample * copies_ >> surplus_bits_; }

 private:
  u32 bits_ = 0;
  u32 surplus_bits_ = 0;
  u32 copies_ = 0;
};

}  // namespace pixrush::png
