// The ring buffer in shared memory through which a block of the fused kernel reads its source rows.
#pragma once

#include "gpu/device/async_copy.cuh"
#include "ops/resize/fused.hpp"

namespace pixrush::ops::resize {

// The source pixels of a block. Steps count from `base_row`, which may lie above the image.
struct SourceRegion {
  int left;  // This is a multiple of kQuadSamples.
  int right;
  int base_row;
  int top;
  int bottom;
};

// Rows are copied as the aligned chunks that hold them, so each keeps its own misalignment.
template <FusedShape kShape, int kChannels>
class RowRing {
 public:
  // Starts the copies of all stages but one.
  __device__ __forceinline__ RowRing(const FusedJob& job, const Rows& in,
                                     const SourceRegion& region, const FusedLayout& layout,
                                     u8* shared)
      : pitch_bytes_(in.pitch_bytes),
        stage_bytes_(layout.stage_bytes),
        write_stage_((kShape.stages - 1) * layout.stage_bytes),
        rows_(region.bottom - region.top),
        unguarded_rows_(
            clamp_to(in.height - job.guarded_rows - region.top, region.bottom - region.top)) {
    const size_t corner = reinterpret_cast<size_t>(in.data) + region.base_row * pitch_bytes_ +
                          static_cast<size_t>(region.left) * kChannels;
    const int slot = threadIdx.x / kRowThreads;
    const int first_byte = threadIdx.x % kRowThreads * gpu::kChunkBytes;
    const int row = slot % kGroupRows * kStepGroups + slot / kGroupRows;
    to_ = shared + layout.ring + row_offset(slot, job) + first_byte;
    from_ = corner + row * pitch_bytes_;
    row_ = region.base_row + row - region.top;
    bytes_ = (region.right - region.left) * kChannels - first_byte;
    const int g = threadIdx.x % gpu::kWarpSize / 4;
#pragma unroll
    for (int group = 0; group < kStepGroups; ++group) {
      starts_[group] = layout.ring + row_offset(group % kGroups * kGroupRows + g, job) +
                       (corner + (kStepGroups * g + group) * pitch_bytes_) % kAlignment;
    }
#pragma unroll
    for (int stage = 0; stage + 1 < kShape.stages; ++stage) {
      start_copy(stage * stage_bytes_, stage * kGroups);
    }
  }

  // Makes offset_of() start this many pixels into the region.
  __device__ __forceinline__ void skip_pixels(int pixels) {
#pragma unroll
    for (u32& start : starts_) {
      start += pixels * kChannels;
    }
  }

  // Waits for the stage that begins with this group of a step. The whole block calls this.
  __device__ __forceinline__ void acquire(int group) {
    gpu::wait_for_copies<kShape.stages - 2>();
    __syncthreads();
    start_copy(write_stage_, group + (kShape.stages - 1) * kGroups);
  }
  // Returns the offset in shared memory of the lane's row g of a group in the current stage.
  [[nodiscard]] __device__ __forceinline__ u32 offset_of(int group) const {
    return starts_[group] + read_stage_;
  }
  __device__ __forceinline__ void release() {
    write_stage_ = read_stage_;
    read_stage_ =
        read_stage_ == (kShape.stages - 1) * stage_bytes_ ? 0 : read_stage_ + stage_bytes_;
  }

 private:
  static constexpr int kGroups = kShape.stage_groups;
  static constexpr int kAlignment = kShape.alignment();
  static constexpr int kRowThreads = kShape.threads() / (kGroupRows * kGroups);
  static constexpr int kStrideBytes = kRowThreads * gpu::kChunkBytes;
  static constexpr int kMaxRowBytes = kShape.depth * kShape.columns() * kChannels + kAlignment - 1;

  __device__ __forceinline__ static int row_offset(int row, const FusedJob& job) {
    constexpr FusedShape kCopy = kShape;
    return kCopy.row_offset(row, job.ring_pitch_bytes);
  }

  // Copies the thread's part of its row of the stage that begins with `group`.
  __device__ __forceinline__ void start_copy(u32 stage, int group) {
    const int first_byte = threadIdx.x % kRowThreads * gpu::kChunkBytes;
    const int shift = static_cast<int>(from_ % kAlignment);
    const size_t from = from_ - shift + first_byte;
    u8* const to = to_ + stage;
    const int end = row_ < unguarded_rows_ ? shift + bytes_ : 0;
    const bool is_before = kAlignment > gpu::kChunkBytes && shift >= first_byte + gpu::kChunkBytes;
#pragma unroll
    for (int at = 0; at < kMaxRowBytes; at += kStrideBytes) {
      gpu::copy_chunk_async_if<kShape.copies_through_l1>(at < end && (at > 0 || !is_before),
                                                         to + at, from + at);
    }
    if (row_ - unguarded_rows_ < rows_ - unguarded_rows_) {
      copy_guarded(to, from, is_before ? kStrideBytes : 0, shift + bytes_);
    }
    gpu::commit_copies();
    const u32 advance =
        (group + kGroups) % kStepGroups != 0 ? kGroups : kStepRows - kStepGroups + kGroups;
    row_ += advance;
    from_ += advance * pitch_bytes_;
  }

  // Reads no byte from `end` on.
  __device__ __forceinline__ static void copy_guarded(u8* to, size_t from, int at, int end) {
#pragma unroll 1
    for (; at + gpu::kChunkBytes <= end; at += kStrideBytes) {
      gpu::copy_chunk_async_if<true>(true, to + at, from + at);
    }
#pragma unroll 5
    for (; at < end; ++at) {
      to[at] = *gpu::global_at<const u8>(from + at);
    }
  }

  size_t pitch_bytes_;
  u32 stage_bytes_;
  u32 read_stage_ = 0;
  u32 write_stage_;
  u32 rows_;
  u32 unguarded_rows_;
  // The thread's next row, counted from the region's top, and that row's address.
  u32 row_;
  size_t from_;
  u8* to_;
  int bytes_;  // The bytes of a row from the thread's first chunk on, if the row is aligned.
  u32 starts_[kStepGroups];
};

}  // namespace pixrush::ops::resize
