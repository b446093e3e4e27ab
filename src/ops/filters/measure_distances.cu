// Each warp reduces one run of samples, and the last block of an image to finish reduces the totals
// of its blocks. The order is fixed, so scores are deterministic.
#include "gpu/device/block.cuh"
#include "gpu/device/dependent_launch.cuh"
#include "gpu/device/intrinsics.cuh"
#include "ops/filters/distance.hpp"

namespace pixrush::ops::filters {
namespace measure_distances_kernel {

using gpu::kWarpSize;

constexpr u32 kThreads = kRunsPerBlock * kWarpSize;

// Reduces this lane's samples of the run.
template <Metric kMetric, class Sample>
__device__ __forceinline__ TotalOf<Sample> sum_samples(const Comparison::Run& run, u32 count) {
  TotalOf<Sample> total = 0;
#pragma unroll 8
  for (u32 i = threadIdx.x % kWarpSize; i < count; i += kWarpSize) {
    total = combined<TotalOf<Sample>>(
        kMetric, total,
        distance_between<kMetric>(reinterpret_cast<const Sample*>(run.image)[i],
                                  reinterpret_cast<const Sample*>(run.target)[i]));
  }
  return total;
}

template <Metric kMetric>
__device__ __forceinline__ u32 add_word(u32 total, u32 a, u32 b) {
  if constexpr (kMetric == Metric::absolute) {
    return total + __vsadu4(a, b);
  } else if constexpr (kMetric == Metric::squared) {
    return gpu::dot_bytes(a, a, gpu::dot_bytes(b, b, total)) - 2 * gpu::dot_bytes(a, b, 0U);
  } else {
#pragma unroll
    for (u32 mask = 255; mask != 0; mask <<= 8) {
      total = max(total, __vsadu4(a & mask, b & mask));
    }
    return total;
  }
}

// Reduces a run of bytes with aligned 16-byte loads of the image. The target's vectors are
// assembled from five aligned words, so at least a word at each end of the run is read bytewise.
template <Metric kMetric>
__device__ __forceinline__ u64 sum_bytes(const Comparison::Run& run) {
  constexpr u32 kVector = sizeof(uint4);
  constexpr u32 kInFlight = 4;
  const u32 lane = threadIdx.x % kWarpSize;
  const u32 head =
      min(run.bytes, 4 + (12 - static_cast<u32>(reinterpret_cast<size_t>(run.image))) % kVector);
  const u32 vectors = (max(run.bytes - head, 4U) - 4) / kVector;
  const u32 misalignment = reinterpret_cast<size_t>(run.target + head) % 4;
  const auto* image = reinterpret_cast<const uint4*>(run.image + head);
  const auto* target = reinterpret_cast<const u32*>(run.target + head - misalignment);
  u32 total = 0;
  for (u32 first = lane; first < vectors; first += kInFlight * kWarpSize) {
    uint4 image_vectors[kInFlight] = {};
    u32 target_words[kInFlight][5] = {};
#pragma unroll
    for (u32 i = 0; i < kInFlight; ++i) {
      if (const u32 at = first + i * kWarpSize; at < vectors) {
        image_vectors[i] = image[at];
#pragma unroll
        for (u32 k = 0; k < 5; ++k) {
          target_words[i][k] = (target + 4 * at)[k];
        }
      }
    }
#pragma unroll
    for (u32 i = 0; i < kInFlight; ++i) {
      const u32 words[] = {image_vectors[i].x, image_vectors[i].y, image_vectors[i].z,
                           image_vectors[i].w};
#pragma unroll
      for (u32 k = 0; k < 4; ++k) {
        total = add_word<kMetric>(
            total, words[k],
            __funnelshift_r(target_words[i][k], target_words[i][k + 1], 8 * misalignment));
      }
    }
  }
  for (u32 i = lane; i + vectors * kVector < run.bytes; i += kWarpSize) {
    const u32 at = i < head ? i : i + vectors * kVector;
    total = combined(kMetric, total, distance_between<kMetric>(run.image[at], run.target[at]));
  }
  return total;
}

template <Metric kMetric, class Total>
__device__ __forceinline__ Total sum_run(const Comparison::Run& run, DType dtype) {
  if constexpr (std::is_same_v<Total, double>) {
    return dtype == DType::float16 ? sum_samples<kMetric, Half>(run, run.bytes / 2)
                                   : sum_samples<kMetric, float>(run, run.bytes / 4);
  } else if (dtype == DType::uint8) {
    return sum_bytes<kMetric>(run);
  } else {
    return dtype == DType::uint16 ? sum_samples<kMetric, u16>(run, run.bytes / 2)
                                  : sum_samples<kMetric, i16>(run, run.bytes / 2);
  }
}

template <class Total>
__global__ void __launch_bounds__(kThreads)
    measure(gpu::DependentLaunch start, const __grid_constant__ ComparisonBatch batch,
            gpu::Workspace workspace) {
  start.wait();
  const auto [job, block] = batch.items.locate(workspace, blockIdx.x);
  Total total = 0;
  if (const size_t number = size_t{block} * kRunsPerBlock + threadIdx.x / kWarpSize;
      number < job.runs()) {
    const Comparison::Run run = job.run(number);
    if (batch.metric == Metric::absolute) {
      total = sum_run<Metric::absolute, Total>(run, batch.dtype);
    } else if (batch.metric == Metric::squared) {
      total = sum_run<Metric::squared, Total>(run, batch.dtype);
    } else {
      total = sum_run<Metric::largest, Total>(run, batch.dtype);
    }
  }
  const auto combine = [&](Total a, Total b) { return combined(batch.metric, a, b); };
  total = gpu::block_scan<kThreads>(total, Total{0}, combine).total;

  u64* const totals = workspace[batch.totals] + (blockIdx.x - block);
  if (threadIdx.x == 0) {
    totals[block] = bits_as<u64>(total);
  }
  const auto blocks = static_cast<u32>(blocks_of(job));
  if (!gpu::is_last_to_arrive(workspace[batch.arrived] + job.index, blocks)) {
    return;
  }
  total = 0;
  for (u32 i = threadIdx.x; i < blocks; i += kWarpSize) {
    total = combine(total, bits_as<Total>(__ldcg(totals + i)));
  }
  total = gpu::warp_scan(total, Total{0}, combine).total;
  if (threadIdx.x == 0) {
    batch.scores[job.index] = job.rows == 0 ? __builtin_nan("") : static_cast<double>(total);
  }
}

}  // namespace measure_distances_kernel

void measure_distances(const ComparisonBatch& batch, gpu::Workspace workspace, Stream stream) {
  using namespace measure_distances_kernel;
  gpu::launch_dependent(is_floating(batch.dtype) ? measure<double> : measure<u64>,
                        gpu::user_stream_grid(batch.items.blocks, kThreads), stream, batch,
                        workspace);
}

}  // namespace pixrush::ops::filters
