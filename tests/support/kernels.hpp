// Kernels that test the primitives of src/gpu/device/. All pointers are to pinned memory.
#pragma once

#include "core/base.hpp"
#include "pixrush/device.hpp"

namespace pixrush::test {

struct IntrinsicCase {
  int in[4];
  // In each result, [0] comes from the instruction, and [1] from its plain C++ version.
  u32 packed[2];
  int dotted[2];
  u32 paired[2][4];  // The results for signed and unsigned weights, and each half.
  int highest_bits[2];
  u32 picked[2];
  u32 low_bits[2];
  u32 sign_mask;
  u32 halves[2][3];  // The sum, the difference and the comparison.
};
// `count` is a multiple of 32.
void run_intrinsics(IntrinsicCase* cases, u32 count, Stream stream);

// One lane's inputs and results for the warp-wide operations.
struct LaneCase {
  u32 left[4];  // The fragments of the two matrices that are multiplied.
  u32 right[2];
  float values[4];
  int byte_sums[4];  // The accumulators of the products.
  float half_sums[4];
  // The products with an unsigned and with a signed left matrix, whole and in two halves.
  u32 word_sums[2][2][4];
  int total;  // The warp's sum of the upper three bytes of `right[0]`.
  int signed_dot;
  u32 rounded_halves;
  u32 rounded_bytes;
  float quotient;  // The quotient of the first two values.
};
void run_lanes(LaneCase* cases, Stream stream);

// Lane i copies the first i % 17 bytes of chunk i through shared memory, and stores all 16 there.
void run_copy_chunks(u8* chunks, Stream stream);

// The map x -> scale x + shift. The composition of such maps does not commute.
struct Affine {
  u32 scale;
  u32 shift;
  [[nodiscard]] PIXRUSH_HOST_DEVICE Affine then(Affine later) const {
    return {later.scale * scale, later.scale * shift + later.shift};
  }
};
constexpr u32 kScanThreads = 256;
// Computes an exclusive scan of the values by composition, and stores the total after them.
void run_block_scan(Affine* values, Stream stream);

// Stores the bytes `first`, `first + 1` and so on from a shared row that counts up from 0.
void run_store_row(u8* to, u32 first, u32 count, Stream stream);

}  // namespace pixrush::test
