// Undoes the predictor and the byte order in each row of a chunk, and copies the samples that the
// region shows to their place.
#include "core/samples.hpp"
#include "formats/tiff/decode/job.hpp"
#include "gpu/device/block.cuh"
#include "gpu/device/store_row.cuh"

namespace pixrush::tiff {
namespace place_rows_kernel {

constexpr u32 kThreads = kRowsPerBlock * gpu::kWarpSize;
constexpr u32 kMaxPieceBytes = kLaneBytes * gpu::kWarpSize;

// A piece keeps its alignment within a vector.
struct alignas(16) Pieces {
  u8 of_warp[kRowsPerBlock][kMaxPieceBytes + sizeof(uint4) + gpu::kRowSlackBytes];
};

struct Row {
  u8* stored;
  u8* out;  // Where the first sample that is shown goes.
  u32 samples;
  u32 left;
  u32 right;
};

template <class Sample>
__device__ __forceinline__ Sample swapped(Sample sample) {
  return static_cast<Sample>(__byte_perm(sample, 0, 0x0123) >> (32 - 8 * sizeof(Sample)));
}

// Replaces differences by their running sums. Lane c keeps the last sum of channel c in `carry`.
template <class Sample>
__device__ __forceinline__ void accumulate(Sample* piece, u32 pixels, u32 lane_pixels, u32 samples,
                                           u32& carry) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 first = min(lane * lane_pixels, pixels) * samples;
  const u32 end = min((lane + 1) * lane_pixels, pixels) * samples;
  for (u32 c = 0; c < samples; ++c) {
    u32 sum = 0;
#pragma unroll 4
    for (u32 i = first + c; i < end; i += samples) {
      sum += piece[i];
    }
    const auto [before, total] = gpu::warp_prefix_sum(sum);
    sum = before + gpu::shuffle(carry, c);
    carry += lane == c ? total : 0;
#pragma unroll 4
    for (u32 i = first + c; i < end; i += samples) {
      sum += piece[i];
      piece[i] = static_cast<Sample>(sum);
    }
  }
}

// Writes sample `index` of those that the row shows.
__device__ __forceinline__ void store_sample(const Frame& frame, u8* out, u32 index, u32 sample) {
  const u32 bytes = frame.widening == Widening::none ? frame.sample_bytes : 2 * frame.sample_bytes;
  u8* at = out + size_t{index} * (frame.chunk_samples == 1 ? frame.pixel_stride_bytes : bytes);
  if (frame.widening == Widening::half) {
    *reinterpret_cast<float*>(at) = to_float(Half{static_cast<u16>(sample)});
  } else if (frame.widening == Widening::signed_byte) {
    *reinterpret_cast<i16*>(at) = static_cast<i16>((sample ^ 0x80) - 0x80);
  } else if (bytes == 1) {
    *at = static_cast<u8>(sample);
  } else if (bytes == 2) {
    *reinterpret_cast<u16*>(at) = static_cast<u16>(sample);
  } else {
    *reinterpret_cast<u32*>(at) = sample;
  }
}

// Takes the row through shared memory in pieces. If `is_dense`, the samples go out as they are.
template <class Sample>
__device__ __forceinline__ void place_row(const Frame& frame, const Row& row, bool has_differences,
                                          bool is_dense) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  u8* buffer = gpu::shared<Pieces>().of_warp[threadIdx.x / gpu::kWarpSize];
  const u32 pixel_bytes = row.samples * sizeof(Sample);
  const u32 lane_pixels = kLaneBytes / pixel_bytes;
  u32 carry = 0;
  for (u32 x = has_differences ? 0 : row.left; x < row.right; x += lane_pixels * gpu::kWarpSize) {
    const u32 pixels = min(lane_pixels * gpu::kWarpSize, row.right - x);
    const u8* from = row.stored + size_t{x} * pixel_bytes;
    const u32 lead = static_cast<u32>(reinterpret_cast<size_t>(from)) % sizeof(uint4);
#pragma unroll
    for (u32 round = 0; round < divide_up(kMaxPieceBytes + 16, 16 * gpu::kWarpSize); ++round) {
      if (const u32 i = round * gpu::kWarpSize + lane;
          i * sizeof(uint4) < lead + pixels * pixel_bytes) {
        reinterpret_cast<uint4*>(buffer)[i] = reinterpret_cast<const uint4*>(from - lead)[i];
      }
    }
    __syncwarp();
    auto* piece = reinterpret_cast<Sample*>(buffer + lead);
    if (sizeof(Sample) > 1 && frame.swaps_bytes) {
      for (u32 i = lane; i < pixels * row.samples; i += gpu::kWarpSize) {
        piece[i] = swapped(piece[i]);
      }
      __syncwarp();
    }
    if (has_differences) {
      accumulate(piece, pixels, lane_pixels, row.samples, carry);
      __syncwarp();
    }
    const u32 skipped = min(max(row.left, x) - x, pixels);
    const u32 before = max(row.left, x) - row.left;
    if (is_dense) {
      gpu::store_row<kMaxPieceBytes, gpu::kWarpSize>(row.out + size_t{before} * pixel_bytes, buffer,
                                                     lead + skipped * pixel_bytes,
                                                     (pixels - skipped) * pixel_bytes, lane);
    } else {
      for (u32 i = lane; i < (pixels - skipped) * row.samples; i += gpu::kWarpSize) {
        store_sample(frame, row.out, before * row.samples + i, piece[skipped * row.samples + i]);
      }
    }
    __syncwarp();
  }
}

// A row has a plane for each byte of its floats, from the most significant on, and holds the
// differences of those bytes (TIFF Technical Note 3). They are summed in place.
__device__ __forceinline__ void gather_floats(const Frame& frame, const Row& row, u32 row_bytes) {
  const u32 plane_bytes = row_bytes / frame.sample_bytes;
  const u8* first = row.stored + row.left * row.samples;
  for (u32 i = threadIdx.x % gpu::kWarpSize; i < (row.right - row.left) * row.samples;
       i += gpu::kWarpSize) {
    u32 sample = 0;
    for (u32 plane = 0; plane < frame.sample_bytes; ++plane) {
      sample = sample << 8 | first[plane * plane_bytes + i];
    }
    store_sample(frame, row.out, i, sample);
  }
}

// One warp for each row that the region shows of a chunk.
__global__ void __launch_bounds__(kThreads) place(Job job) {
  const gpu::Task task = job[job.row_groups.tasks][blockIdx.x];
  const ChunkJob& chunk = job[job.chunks][task.item];
  const u32 y = task.index * kRowsPerBlock + gpu::uniform_warp_index();
  if (y >= chunk.height) {
    return;
  }
  if (chunk.stream != ChunkJob::kNoStream) {
    const u32 errors = job[job.stream_reports][chunk.stream].flags;
    if (errors != 0) {
      atomicOr(&job[job.statuses][chunk.frame].flags, errors);
      return;
    }
  }
  const Frame& frame = job[job.frames][chunk.frame];
  const Row row{job[chunk.rows] + size_t{chunk.top + y} * chunk.row_bytes,
                (frame.output != nullptr ? frame.output : job[frame.region]) +
                    chunk.region_bytes_before + y * frame.pitch_bytes,
                frame.chunk_samples, chunk.left, chunk.left + chunk.width};
  if (chunk.row_bytes == 0) {
    for (u32 i = threadIdx.x % gpu::kWarpSize; i < chunk.width * row.samples; i += gpu::kWarpSize) {
      store_sample(frame, row.out, i, 0);
    }
    return;
  }
  const bool has_float_planes = frame.predictor == Predictor::floating_point;
  const bool has_differences = frame.predictor != Predictor::none;
  const bool is_dense = frame.pixel_stride_bytes == row.samples * frame.sample_bytes;
  if (has_float_planes || frame.sample_bytes == 1) {
    place_row<u8>(frame,
                  has_float_planes
                      ? Row{row.stored, row.stored, row.samples, 0, chunk.row_bytes / row.samples}
                      : row,
                  has_differences, is_dense || has_float_planes);
  } else if (frame.sample_bytes == 2) {
    place_row<u16>(frame, row, has_differences, is_dense);
  } else {
    place_row<u32>(frame, row, has_differences, is_dense);
  }
  if (has_float_planes) {
    gather_floats(frame, row, chunk.row_bytes);
  }
}

}  // namespace place_rows_kernel

void place_rows(const Job& job, Stream stream) {
  using namespace place_rows_kernel;
  gpu::launch(place, {job.row_groups.count, kThreads, 0, gpu::Priority::low}, stream, job);
}

}  // namespace pixrush::tiff
