// A warp filters a strip from top to bottom. The strip's rows are copied unconverted to a ring
// buffer in shared memory, a few groups ahead. Each row is read once, and added to the sums of all
// output rows that it contributes to.
#pragma once

#include <climits>

#include "gpu/device/async_copy.cuh"
#include "gpu/device/block.cuh"
#include "ops/filters/tile.cuh"

namespace pixrush::ops::filters {

constexpr int kStripThreads = kStripWarps * gpu::kWarpSize;
constexpr int kLaneSamples = kTileSamples / gpu::kWarpSize;

// Returns the warp's strip. All strips of a block belong to one image, and strips past the image's
// end have no rows.
__device__ __forceinline__ Tile find_strip(gpu::DependentLaunch start, const Launch& launch,
                                           gpu::Workspace workspace) {
  if (!launch.is_all_inlined()) {
    start.wait();
  }
  const auto [job, block, repeat] = launch.jobs.locate_repeated(workspace, blockIdx.x);
  const Tile tile =
      tile_of(job, block * kStripWarps + gpu::uniform_warp_index(), repeat, launch, workspace);
  start.wait();
  return tile;
}

// A group of rows in the ring buffer. Each row starts at the first sample that the filter kernel
// covers, and includes the border.
struct RowGroup {
  const u8* ring;
  u32 starts[kGroupRows];
};

template <class Sample>
class StripLoader {
 public:
  // Starts the first loads.
  __device__ __forceinline__ explicit StripLoader(const Tile& tile)
      : tile_(tile),
        ring_(gpu::shared<Rings>().of[gpu::uniform_warp_index()]),
        groups_(tile.rows > 0 ? divide_up(tile.rows + tile.params.height - 1, kGroupRows) : 0),
        left_(tile.left - tile.params.width / 2 * tile.params.channels),
        copy_begin_(max(-left_, 0)),
        copy_end_(
            max(min(tile.samples + tile.params.halo(), copied_samples(tile) - left_), copy_begin_)),
        copy_end_bytes_(copy_end_ > copy_begin_ ? copy_end_ * kBytes : -gpu::kChunkBytes),
        uncopied_(copy_begin_ + tile.samples + tile.params.halo() - copy_end_) {
#pragma unroll 1
    for (int group = 0; group < kStages - 1; ++group) {
      start_copy(group);
    }
    bool is_unbuffered = false;
#pragma unroll 1
    for (int i = threadIdx.x % gpu::kWarpSize; i < uncopied_; i += gpu::kWarpSize) {
      const int x = border_sample_index(left_ + uncopied_position(i), tile.in.width, tile.params);
      ring_.sources[i] = x < 0 ? kConstant : x - left_;
      is_unbuffered |= x >= 0 && !is_in_ring(x - left_);
    }
    has_unbuffered_sources_ = __ballot_sync(gpu::kAllLanes, is_unbuffered) != 0;
  }

  // Calls add(rows, y) for each group of rows, which completes the output rows from y on.
  template <class Add>
  __device__ __forceinline__ void for_each_group(const Add& add) {
#pragma unroll 1
    for (int group = 0; group < groups_; ++group) {
      gpu::wait_for_copies<kStages - 2>();
      __syncwarp();
      start_copy(group + kStages - 1);
      const uint4 starts = *reinterpret_cast<const uint4*>(ring_.starts[stage_of(group)]);
      const RowGroup rows{ring_.rows, {starts.x, starts.y, starts.z, starts.w}};
      if (has_unbuffered_sources_ || has_constant_rows(group)) {
        fill_all_borders(group);
        __syncwarp();
      } else if (uncopied_ > 0) {
        fill_side_borders(rows);
        __syncwarp();
      }
      add(rows, group * kGroupRows - tile_.params.height + 1);
    }
  }

 private:
  static constexpr int kBytes = sizeof(Sample);
  using WarpRing = Ring<kBytes>;
  static constexpr int kStages = WarpRing::kStages;
  static constexpr int kRowLanes = gpu::kWarpSize / kGroupRows;
  static constexpr int kConstant = INT_MIN;  // Marks the border constant in `sources`.

  struct Rings {
    WarpRing of[kStripWarps];
  };

  // Returns how many samples of a row may be copied asynchronously. Where a chunk could pass the
  // image's end, the last samples are fetched like border samples.
  __device__ __forceinline__ static int copied_samples(const Tile& tile) {
    const int samples = tile.in.width * tile.params.channels;
    const auto end = reinterpret_cast<size_t>(tile.in.row<Sample>(tile.in.height - 1) + samples);
    const int rows_below = tile.in.height - tile.top - tile.rows - tile.params.height - kGroupRows;
    const bool is_near_end = rows_below < gpu::kChunkBytes || tile.params.border == Border::wrap;
    return samples - (is_near_end && end % gpu::kChunkBytes != 0 ? gpu::kChunkBytes / kBytes : 0);
  }
  __device__ __forceinline__ static u32 stage_of(u32 group) { return group % kStages; }
  __device__ __forceinline__ static int lane_row() {
    return threadIdx.x % gpu::kWarpSize / kRowLanes;
  }
  // Returns the position in a buffered row of the sample with this index among those not copied.
  [[nodiscard]] __device__ __forceinline__ int uncopied_position(int index) const {
    return index < copy_begin_ ? index : index - copy_begin_ + copy_end_;
  }

  [[nodiscard]] __device__ __forceinline__ bool is_in_ring(int source) const {
    return static_cast<u32>(source) < static_cast<u32>(copy_end_);
  }
  [[nodiscard]] __device__ __forceinline__ bool has_constant_rows(int group) const {
    const int y = tile_.top - tile_.params.height / 2 + group * kGroupRows;
    return tile_.params.border == Border::constant && (y < 0 || y > tile_.in.height - kGroupRows);
  }

  // Starts copying a group. All chunks are written, since a weight of zero does not cancel a NaN.
  __device__ __forceinline__ void start_copy(int group) {
    if (group < groups_) {
      const u8* row = source_row(tile_, group * kGroupRows + lane_row());
      const size_t first = reinterpret_cast<size_t>(row) + left_ * kBytes;
      const int shift = first % gpu::kChunkBytes;
      const int lane_offset = threadIdx.x % kRowLanes * gpu::kChunkBytes;
      const int begin = shift + copy_begin_ * kBytes - lane_offset;
      const int end = row == nullptr ? 0 : shift + copy_end_bytes_ - lane_offset;
      const u32 to = (stage_of(group) * kGroupRows + lane_row()) * WarpRing::kPitchBytes;
#pragma unroll
      for (int at = 0; at < WarpRing::kCopiedBytes; at += kRowLanes * gpu::kChunkBytes) {
        const bool is_before = at == 0 && begin >= gpu::kChunkBytes;
        gpu::copy_chunk_async(ring_.rows + to + lane_offset + at, first - shift + lane_offset + at,
                              is_before ? 0 : clamp_to(end - at, gpu::kChunkBytes));
      }
      if (lane_offset == 0) {
        ring_.starts[stage_of(group)][lane_row()] = to + shift;
      }
    }
    gpu::commit_copies();
  }

  // Fills the left and right borders. Strips with borders are the slowest and so set a launch's
  // duration, which is why a lane handles all rows of the group at once.
  __device__ __forceinline__ void fill_side_borders(const RowGroup& group) {
    const auto row = [&](int i) { return reinterpret_cast<Sample*>(ring_.rows + group.starts[i]); };
    const auto constant = border_constant<Sample>(tile_.params.border_value);
#pragma unroll 1
    for (int i = threadIdx.x % gpu::kWarpSize; i < uncopied_; i += gpu::kWarpSize) {
      const int source = ring_.sources[i];
      Sample samples[kGroupRows];
#pragma unroll
      for (int y = 0; y < kGroupRows; ++y) {
        samples[y] = source == kConstant ? constant : row(y)[source];
      }
#pragma unroll
      for (int y = 0; y < kGroupRows; ++y) {
        row(y)[uncopied_position(i)] = samples[y];
      }
    }
  }

  __device__ __forceinline__ void fill_all_borders(int group) {
    const auto* row =
        reinterpret_cast<const Sample*>(source_row(tile_, group * kGroupRows + lane_row()));
    auto* const samples =
        reinterpret_cast<Sample*>(ring_.rows + ring_.starts[stage_of(group)][lane_row()]);
    const auto constant = border_constant<Sample>(tile_.params.border_value);
    const int lane_offset = threadIdx.x % kRowLanes;
    if (row == nullptr) {
#pragma unroll 1
      for (int i = lane_offset; i < tile_.samples + tile_.params.halo(); i += kRowLanes) {
        samples[i] = constant;
      }
      return;
    }
#pragma unroll 1
    for (int i = lane_offset; i < uncopied_; i += kRowLanes) {
      Sample sample = constant;
      if (const int x = ring_.sources[i]; x != kConstant) {
        sample = is_in_ring(x) ? samples[x] : *assume_global(row + left_ + x);
      }
      samples[uncopied_position(i)] = sample;
    }
  }

  const Tile& tile_;
  WarpRing& ring_;
  int groups_;
  // `left_` is the first sample that the filter kernel covers. The samples [copy_begin_,
  // copy_end_), counted from there, are copied asynchronously.
  int left_;
  int copy_begin_;
  int copy_end_;
  int copy_end_bytes_;
  int uncopied_;  // The number of samples in a row that are not copied.
  bool has_unbuffered_sources_ = false;
};

// The sums of the output rows that a group contributes to. It completes the first kGroupRows rows.
template <class Sums, int kHeight>
struct SlidingWindow {
  Sums rows[kHeight + kGroupRows - 1];

  // Returns the sums to which row `row` of the group contributes through row `tap` of the weights.
  // A kernel of fewer than kHeight rows uses the last taps.
  __device__ __forceinline__ Sums& at(int row, int tap) { return rows[row - tap + kHeight - 1]; }

  __device__ __forceinline__ void slide() {
#pragma unroll
    for (int i = 0; i < kHeight + kGroupRows - 1; ++i) {
      rows[i] = i < kHeight - 1 ? rows[i + kGroupRows] : Sums{};
    }
  }
};

// A lane's sums for one row, and for one group of rows.
struct RowSums {
  float of[kLaneSamples];
};
using GroupSums = float[kGroupRows * kLaneSamples];

template <int kHeight>
__device__ __forceinline__ void take_complete(SlidingWindow<RowSums, kHeight>& window,
                                              GroupSums& sums) {
#pragma unroll
  for (int i = 0; i < kGroupRows * kLaneSamples; ++i) {
    sums[i] = window.rows[i / kLaneSamples].of[i % kLaneSamples];
  }
  window.slide();
}

// Calls store(row, first_output) for each row of a group that belongs to the strip.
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
