// The parameters of the kernel that makes both passes on bytes, the horizontal one first.
//
// A warp walks down a strip of kTileOutputs columns. A step is 32 source rows, and its group j is
// the eight rows j, j + 4 and so on, which are equally misaligned if the pitch is a multiple of 4.
#pragma once

#include "ops/resize/job.hpp"

namespace pixrush::ops::resize {

constexpr int kStepRows = 32;
constexpr int kStepGroups = 4;
constexpr int kGroupRows = kStepRows / kStepGroups;

// What a kernel is instantiated for.
struct FusedShape {
  int depth;  // The most source columns that a strip may read, in sixteens.
  int slots;  // The most steps that kTileOutputs output rows may read.
  int warps;
  int stage_groups;  // The groups of rows in each stage of the ring buffer in shared memory.
  int stages;
  int registers;
  // Copies through L1 gain up to 7% on small reductions, and lose up to 15% on large ones.
  bool copies_through_l1;

  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int threads() const { return 32 * warps; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int columns() const { return kTileOutputs * warps; }
  // A row's addresses in global and in shared memory agree modulo this number.
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int alignment() const {
    return copies_through_l1 ? 16 : 32;
  }
  // Returns the offset of a row in a stage. The extra sectors avoid bank conflicts.
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int row_offset(int row, int pitch_bytes) const {
    return row * pitch_bytes + (copies_through_l1 ? 0 : row / 4 * 32);
  }
};

// Each shape can do the work of all before it. Fewer registers would spill, which costs a third.
constexpr FusedShape kFusedShapes[] = {{1, 2, 4, 4, 2, 96, false},  {3, 2, 4, 2, 3, 128, true},
                                       {3, 2, 2, 2, 3, 128, true},  {4, 3, 4, 1, 4, 128, false},
                                       {4, 3, 2, 1, 4, 128, false}, {10, 4, 2, 1, 3, 255, false}};
constexpr int kFusedShapeCount = sizeof kFusedShapes / sizeof(FusedShape);

// Only RGB has all shapes, and unsigned digits, since each kernel adds to the library's size.
constexpr bool has_kernel(int shape, int channels, bool has_signed_digits) {
  return channels == 3 || (has_signed_digits && (shape == 2 || shape == kFusedShapeCount - 1));
}

struct FusedJob {
  ImageRef in;  // Its rows are interleaved.
  ImageRef out;
  Window x;
  Window y;
  gpu::Offset<u32> x_weights;  // They have the format `quads`.
  gpu::Offset<u32> y_weights;  // They have the format `chunks`.
  u32 blocks_across;
  u16 block_rows;  // This is even.
  u16 ring_pitch_bytes;
  u8 x_quads;
  u8 y_chunks;
  u8 depth;
  // The last rows, from which whole chunks cannot be copied without passing the image's end.
  u8 guarded_rows;
  bool flips;
  bool premultiplies;
  bool unpremultiplies;
};

// The offsets in shared memory. It starts with the table for normalising, or else with a buffer for
// each warp's results.
struct FusedLayout {
  static constexpr int kChunkBytes = kDigits * 16;

  int marks;    // A word for each pair of output rows, and for one more tile.
  int weights;  // A chunk of zeros, followed by the block's part of the vertical weights.
  int ring;
  int stage_bytes;
  int bytes;

  PIXRUSH_HOST_DEVICE FusedLayout(const FusedJob& job, FusedShape shape, int channels)
      : marks(256 * channels * static_cast<int>(sizeof(u32))),
        weights(marks + (divide_up<int>(job.block_rows, kTileOutputs) + 1) * kTileOutputs / 2 *
                            static_cast<int>(sizeof(u32))),
        ring(round_up(weights + (1 + job.block_rows / 2 * job.y_chunks) * kChunkBytes, 32)),
        stage_bytes(shape.row_offset(kGroupRows * shape.stage_groups, job.ring_pitch_bytes)),
        // A strip reads its full depth, even where the weights are zero.
        bytes(ring + shape.stages * stage_bytes + (shape.depth * channels + 1) * 16) {}
};

struct FusedLaunch {
  gpu::BatchParams<FusedJob> jobs;
  gpu::Offset<u32> lut;
  u32 sample_bytes;  // Results of more than one byte are looked up in `lut`.
  u32 shared_bytes;
  int shape;
  int channels;
  bool has_signed_digits;
  // Whether the inputs were ready before the preceding kernel began.
  bool may_overlap;
};

PIXRUSH_NEEDS_CUDA(void resample_fused(const FusedLaunch& launch, gpu::Workspace workspace,
                                       Stream stream));

}  // namespace pixrush::ops::resize
