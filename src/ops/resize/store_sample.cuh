// The store of one sample whose size is known only at run time.
#pragma once

#include "gpu/device/kernel.cuh"

namespace pixrush::ops::resize {

__device__ __forceinline__ void store_sample(u8* at, u32 bits, u32 sample_bytes) {
  if (sample_bytes == 1) {
    *at = static_cast<u8>(bits);
  } else if (sample_bytes == 2) {
    *reinterpret_cast<u16*>(at) = static_cast<u16>(bits);
  } else {
    *reinterpret_cast<u32*>(at) = bits;
  }
}

}  // namespace pixrush::ops::resize
