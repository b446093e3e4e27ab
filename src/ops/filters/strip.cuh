// A warp walks down a strip. Its rows are copied to a ring some groups ahead, as they lie in
// memory, and each is read once: it adds to the sums of all results that it counts for.
#pragma once

#include <climits>

#include "gpu/device/async_copy.cuh"
#include "gpu/device/block.cuh"
#include "ops/filters/strips.hpp"
#include "ops/filters/tile.cuh"

namespace pixrush::ops::filters {

constexpr int kStripThreads = kStripWarps * gpu::kWarpSize;
constexpr int kLaneSamples = kTileSamples / gpu::kWarpSize;

// All strips of a block are of one image. Those past its end have no rows.
__device__ __forceinline__ Tile find_strip(gpu::EarlyStart start, const Launch& launch,
                                           gpu::Workspace workspace) {
  if (!launch.is_all_inlined()) {
    start.wait();
  }
  const auto [job, block] = launch.jobs.share(workspace, blockIdx.x);
  const Tile tile = tile_of(job, block * kStripWarps + gpu::own_warp(), launch.table, workspace);
  start.wait();
  return tile;
}

// Its samples from the first that the kernel reaches, with the border.
struct RowGroup {
  const u8* ring;
  u32 starts[kGroupRows];
};

template <class Sample>
class Walker {
 public:
  // Starts the first loads.
  __device__ __forceinline__ explicit Walker(const Tile& tile)
      : tile_(tile),
        ring_(gpu::shared<Rings>().of[gpu::own_warp()]),
        groups_(tile.rows > 0 ? divide_up(tile.rows + tile.setting.height - 1, kGroupRows) : 0),
        left_(tile.left - tile.setting.width / 2 * tile.setting.channels),
        before_(max(-left_, 0)),
        end_(max(min(tile.samples + tile.setting.reach(), copied_samples(tile) - left_), before_)),
        end_bytes_(end_ > before_ ? end_ * kBytes : -gpu::kChunkBytes),
        outside_(before_ + tile.samples + tile.setting.reach() - end_) {
#pragma unroll 1
    for (int group = 0; group < kStages - 1; ++group) {
      request(group);
    }
    bool is_far = false;
#pragma unroll 1
    for (int i = threadIdx.x % gpu::kWarpSize; i < outside_; i += gpu::kWarpSize) {
      const int x = source_sample(left_ + place_of(i), tile.in.width, tile.setting);
      ring_.sources[i] = x < 0 ? kConstant : x - left_;
      is_far |= x >= 0 && !is_in_ring(x - left_);
    }
    has_far_sources_ = __ballot_sync(gpu::kAllLanes, is_far) != 0;
  }

  // Calls add(rows, y) for each group, which completes the strip's results from row y on.
  template <class Add>
  __device__ __forceinline__ void walk(const Add& add) {
#pragma unroll 1
    for (int group = 0; group < groups_; ++group) {
      gpu::wait_for_copies<kStages - 2>();
      __syncwarp();
      request(group + kStages - 1);
      const uint4 starts = *reinterpret_cast<const uint4*>(ring_.starts[stage_of(group)]);
      const RowGroup rows{ring_.rows, {starts.x, starts.y, starts.z, starts.w}};
      if (has_far_sources_ || has_constant_rows(group)) {
        fill_any_border(group);
        __syncwarp();
      } else if (outside_ > 0) {
        fill_sides(rows);
        __syncwarp();
      }
      add(rows, group * kGroupRows - tile_.setting.height + 1);
    }
  }

 private:
  static constexpr int kBytes = sizeof(Sample);
  using Own = Ring<kBytes>;
  static constexpr int kStages = Own::kStages;
  static constexpr int kRowLanes = gpu::kWarpSize / kGroupRows;
  static constexpr int kConstant = INT_MIN;  // As a source.

  struct Rings {
    Own of[kStripWarps];
  };

  // Of a row. Where a chunk could pass the image's end, the last are fetched like a border's.
  __device__ __forceinline__ static int copied_samples(const Tile& tile) {
    const int samples = tile.in.width * tile.setting.channels;
    const auto end = reinterpret_cast<size_t>(tile.in.row<Sample>(tile.in.height - 1) + samples);
    const int rows_below = tile.in.height - tile.top - tile.rows - tile.setting.height - kGroupRows;
    const bool nears_end = rows_below < gpu::kChunkBytes || tile.setting.border == Border::wrap;
    return samples - (nears_end && end % gpu::kChunkBytes != 0 ? gpu::kChunkBytes / kBytes : 0);
  }
  __device__ __forceinline__ static u32 stage_of(u32 group) { return group % kStages; }
  __device__ __forceinline__ static int own_row() {
    return threadIdx.x % gpu::kWarpSize / kRowLanes;
  }
  // Of a sample outside the image.
  [[nodiscard]] __device__ __forceinline__ int place_of(int outside) const {
    return outside < before_ ? outside : outside - before_ + end_;
  }

  [[nodiscard]] __device__ __forceinline__ bool is_in_ring(int source) const {
    return static_cast<u32>(source) < static_cast<u32>(end_);
  }
  [[nodiscard]] __device__ __forceinline__ bool has_constant_rows(int group) const {
    const int y = tile_.top - tile_.setting.height / 2 + group * kGroupRows;
    return tile_.setting.border == Border::constant && (y < 0 || y > tile_.in.height - kGroupRows);
  }

  // All chunks are written, since a weight of zero does not cancel a NaN.
  __device__ __forceinline__ void request(int group) {
    if (group < groups_) {
      const u8* row = source_row(tile_, group * kGroupRows + own_row());
      const size_t first = reinterpret_cast<size_t>(row) + left_ * kBytes;
      const int shift = first % gpu::kChunkBytes;
      const int own = threadIdx.x % kRowLanes * gpu::kChunkBytes;
      const int begin = shift + before_ * kBytes - own;
      const int end = row == nullptr ? 0 : shift + end_bytes_ - own;
      const u32 to = (stage_of(group) * kGroupRows + own_row()) * Own::kPitchBytes;
#pragma unroll
      for (int at = 0; at < Own::kCopiedBytes; at += kRowLanes * gpu::kChunkBytes) {
        const bool is_before = at == 0 && begin >= gpu::kChunkBytes;
        gpu::copy_chunk(ring_.rows + to + own + at, first - shift + own + at,
                        is_before ? 0 : clamp_to(end - at, gpu::kChunkBytes));
      }
      if (own == 0) {
        ring_.starts[stage_of(group)][own_row()] = to + shift;
      }
    }
    gpu::close_copies();
  }

  // A launch lasts as long as its slowest strips, which are these. So the rows go side by side.
  __device__ __forceinline__ void fill_sides(const RowGroup& group) {
    const auto row = [&](int i) { return reinterpret_cast<Sample*>(ring_.rows + group.starts[i]); };
    const auto constant = border_sample<Sample>(tile_.setting.border_value);
#pragma unroll 1
    for (int i = threadIdx.x % gpu::kWarpSize; i < outside_; i += gpu::kWarpSize) {
      const int source = ring_.sources[i];
      Sample samples[kGroupRows];
#pragma unroll
      for (int y = 0; y < kGroupRows; ++y) {
        samples[y] = source == kConstant ? constant : row(y)[source];
      }
#pragma unroll
      for (int y = 0; y < kGroupRows; ++y) {
        row(y)[place_of(i)] = samples[y];
      }
    }
  }

  __device__ __forceinline__ void fill_any_border(int group) {
    const auto* row =
        reinterpret_cast<const Sample*>(source_row(tile_, group * kGroupRows + own_row()));
    auto* const samples =
        reinterpret_cast<Sample*>(ring_.rows + ring_.starts[stage_of(group)][own_row()]);
    const auto constant = border_sample<Sample>(tile_.setting.border_value);
    const int own = threadIdx.x % kRowLanes;
    if (row == nullptr) {
#pragma unroll 1
      for (int i = own; i < tile_.samples + tile_.setting.reach(); i += kRowLanes) {
        samples[i] = constant;
      }
      return;
    }
#pragma unroll 1
    for (int i = own; i < outside_; i += kRowLanes) {
      Sample sample = constant;
      if (const int x = ring_.sources[i]; x != kConstant) {
        sample = is_in_ring(x) ? samples[x] : *in_global(row + left_ + x);
      }
      samples[place_of(i)] = sample;
    }
  }

  const Tile& tile_;
  Own& ring_;
  int groups_;
  // The first sample that the kernel reaches. Those that are copied are counted from there.
  int left_;
  int before_;
  int end_;
  int end_bytes_;
  int outside_;  // How many others there are.
  bool has_far_sources_ = false;
};

// The sums of the rows of results that a group counts for. It completes the first kGroupRows.
template <class Sums, int kHeight>
struct Window {
  Sums rows[kHeight + kGroupRows - 1];

  // What a row of the group adds to with a row of weights. A lower kernel takes the last of those.
  __device__ __forceinline__ Sums& at(int row, int tap) { return rows[row - tap + kHeight - 1]; }

  __device__ __forceinline__ void move_down() {
#pragma unroll
    for (int i = 0; i < kHeight + kGroupRows - 1; ++i) {
      rows[i] = i < kHeight - 1 ? rows[i + kGroupRows] : Sums{};
    }
  }
};

// A lane's part of a row, or of a group.
struct RowSums {
  float of[kLaneSamples];
};
using GroupSums = float[kGroupRows * kLaneSamples];

template <int kHeight>
__device__ __forceinline__ void take_complete(Window<RowSums, kHeight>& window, GroupSums& sums) {
#pragma unroll
  for (int i = 0; i < kGroupRows * kLaneSamples; ++i) {
    sums[i] = window.rows[i / kLaneSamples].of[i % kLaneSamples];
  }
  window.move_down();
}

// Calls store(row, first_result) for those of a group's rows that belong to the strip.
template <class Sample, class Store>
__device__ __forceinline__ void for_complete_rows(const Tile& tile, int y, const Store& store) {
  size_t at = reinterpret_cast<size_t>(tile.out.data) + tile.left * sizeof(Sample) +
              (tile.top + y) * tile.out.pitch_bytes;
#pragma unroll
  for (int row = 0; row < kGroupRows; ++row, at += tile.out.pitch_bytes) {
    if (static_cast<u32>(y + row) < static_cast<u32>(tile.rows)) {
      store(row, global_at<Sample>(at));
    }
  }
}

}  // namespace pixrush::ops::filters
