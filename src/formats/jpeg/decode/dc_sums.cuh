// The operator for segmented prefix sums of differences.
#pragma once

#include "formats/jpeg/decode/job.hpp"
#include "gpu/device/kernel.cuh"

namespace pixrush::jpeg {

// Adds four 16-bit fields that each wrap, as libjpeg-turbo's coefficients and lossless samples do.
__device__ __forceinline__ u64 add_packed(u64 a, u64 b) {
  constexpr u64 kTops = 0x8000'8000'8000'8000;
  return ((a & ~kTops) + (b & ~kTops)) ^ ((a ^ b) & kTops);
}

struct SegmentedSum {
  __device__ __forceinline__ DcSums operator()(DcSums earlier, DcSums later) const {
    return later.restarted != 0
               ? later
               : DcSums{add_packed(earlier.packed, later.packed), earlier.restarted};
  }
};

}  // namespace pixrush::jpeg
