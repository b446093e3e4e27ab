#pragma once

#include "core/base.hpp"

namespace pixrush::png {

// Scales samples up to a file's depth by left bit replication, as the PNG specification recommends.
// So the largest value becomes white, and a right shift restores each sample.
class Scaler {
 public:
  Scaler() = default;
  Scaler(u32 bits, u32 depth) : bits_(bits), surplus_bits_(round_up(depth, bits) - depth) {
    for (u32 filled = 0; filled < depth; filled += bits) {
      copies_ |= 1U << filled;
    }
  }

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_in_range(u32 sample) const {
    return sample >> bits_ == 0;
  }
  PIXRUSH_HOST_DEVICE u32 operator()(u32 sample) const { return sample * copies_ >> surplus_bits_; }

 private:
  u32 bits_ = 0;
  u32 surplus_bits_ = 0;
  u32 copies_ = 0;
};

}  // namespace pixrush::png
