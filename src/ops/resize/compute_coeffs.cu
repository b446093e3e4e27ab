// The weights are computed on the GPU, since a batch of mixed sizes has more of them than the host
// could compute and upload in the time that the batch takes to decode.
#include "gpu/device/block.cuh"
#include "gpu/device/dependent_launch.cuh"
#include "ops/resize/job.hpp"

namespace pixrush::ops::resize {
namespace compute_coeffs_kernel {

// The weights of one output, which `job.lanes` neighbouring threads compute together.
class OutputWeights {
 public:
  // An output past the last has only zeros.
  __device__ __forceinline__ OutputWeights(const CoeffsJob& job, int position)
      : axis_(job.axis),
        output_(clamp_to(job.flips ? axis_.count - 1 - position : position, axis_.count - 1)),
        taps_(axis_.taps(output_)) {
    taps_.count = position < axis_.count ? taps_.count : 0;
    // The sum is taken in the order of the taps, as in Pillow.
    const u32 lane = threadIdx.x & (job.lanes - 1);
    for (int tap = 0; tap < axis_.max_taps(); tap += job.lanes) {
      const double own = raw(taps_.first + tap + static_cast<int>(lane));
      if (job.lanes == 1) {
        sum_ += own;
        continue;
      }
      for (u32 other = 0; other < job.lanes; ++other) {
        sum_ += gpu::shuffle(own, threadIdx.x - lane + other);
      }
    }
  }

  [[nodiscard]] __device__ __forceinline__ Taps taps() const { return taps_; }
  template <class Weight>
  [[nodiscard]] __device__ __forceinline__ Weight of(int sample) const {
    return is_tap(sample) ? normalized_weight<Weight>(axis_.raw_weight(output_, sample), sum_) : 0;
  }

 private:
  [[nodiscard]] __device__ __forceinline__ bool is_tap(int sample) const {
    return static_cast<u32>(sample - taps_.first) < static_cast<u32>(taps_.count);
  }
  [[nodiscard]] __device__ __forceinline__ double raw(int sample) const {
    return is_tap(sample) ? axis_.raw_weight(output_, sample) : 0;
  }

  const Axis& axis_;
  int output_;
  Taps taps_;
  double sum_ = 0;
};

__device__ __forceinline__ void write_floats(const CoeffsJob& job, const OutputWeights& weights,
                                             int position, int lane, gpu::Workspace workspace) {
  if (lane == 0) {
    workspace[job.taps][position] = weights.taps();
  }
  for (int quad = lane; quad * kQuadSamples < weights.taps().count; quad += job.lanes) {
    u32* to = workspace[job.weights] +
              (static_cast<size_t>(quad) * job.axis.count + position) * kQuadSamples;
#pragma unroll 1
    for (int i = 0; i < kQuadSamples; ++i) {
      to[i] = __float_as_uint(weights.of<float>(weights.taps().first + quad * kQuadSamples + i));
    }
  }
}

// A weight of 1 has the unsigned digits of 2^24 - 1, which give the same rounded result.
__device__ __forceinline__ u32 digits_of(int weight, bool is_signed) {
  return is_signed ? (weight + 0x8080) ^ 0x8080 : min(4 * weight, 0xFFFFFF);
}

__device__ __forceinline__ void write_digits(const CoeffsJob& job, const OutputWeights& weights,
                                             int position, int lane, gpu::Workspace workspace) {
  const Window window = Window::of(job.axis, job.span);
  const int pair = position / 2;
  const bool has_chunks = job.format == TableFormat::chunks;
  const int base = has_chunks ? window.base(position / job.block_rows * job.block_rows) : 0;
  const int first = base + ((window.first_of(2 * pair, 2 * pair + 2, job.flips) - base) &
                            -(has_chunks ? kChunkRows : kQuadSamples));
  const u32 sample_order = has_chunks ? 0x4051 : 0x3210;
  u32* const pair_words =
      workspace[job.weights] + static_cast<size_t>(pair) * job.quads * kDigits * 2 + position % 2;
  for (int quad = lane; quad < job.quads; quad += job.lanes) {
    const int start =
        first + (has_chunks ? quad / 2 * kChunkRows + quad % 2 * 2 : quad * kQuadSamples);
    u32 words[kDigits] = {};
#pragma unroll 1
    for (int i = 0; i < kQuadSamples; ++i) {
      const int sample = start + static_cast<int>(sample_order >> 4 * i & 15);
      const u32 digits = digits_of(weights.of<int>(sample), job.has_signed_digits);
#pragma unroll
      for (int digit = 0; digit < kDigits; ++digit) {
        words[digit] = __funnelshift_r(words[digit], digits >> 8 * digit, 8);
      }
    }
    u32* const to =
        pair_words + (has_chunks ? quad / 2 * 4 * kDigits + quad % 2 * 2 : quad * 2 * kDigits);
#pragma unroll
    for (int digit = 0; digit < kDigits; ++digit) {
      to[digit * (has_chunks ? 4 : 2)] = words[digit];
    }
  }
}

// The blocks after those of the jobs fill the table for normalising.
__global__ void __launch_bounds__(kThreads)
    compute_axis_coeffs(gpu::DependentLaunch start, const __grid_constant__ CoeffsLaunch launch,
                        gpu::Workspace workspace) {
  start.wait();
  if (blockIdx.x >= launch.jobs.blocks) {
    const u32 entry = (blockIdx.x - launch.jobs.blocks) * kThreads + threadIdx.x;
    workspace[launch.lut][entry] = launch.normalization.bits_of(entry % 256, 255, entry / 256);
    return;
  }
  const auto [job, block] = launch.jobs.locate(workspace, blockIdx.x);
  const u32 lane_bits = __ffs(job.lanes) - 1;
  const auto position =
      static_cast<int>(block * (kThreads >> lane_bits) + (threadIdx.x >> lane_bits));
  const auto lane = static_cast<int>(threadIdx.x & (job.lanes - 1));
  const OutputWeights weights(job, position);
  if (job.format != TableFormat::floats && position / 2 <= (job.axis.count - 1) / 2) {
    write_digits(job, weights, position, lane, workspace);
  } else if (position < job.axis.count) {
    write_floats(job, weights, position, lane, workspace);
  }
}

}  // namespace compute_coeffs_kernel

void compute_coeffs(const CoeffsLaunch& launch, gpu::Workspace workspace, Stream stream) {
  using namespace compute_coeffs_kernel;
  const u32 blocks = launch.jobs.blocks + launch.lut_entries / kThreads;
  gpu::launch_dependent(compute_axis_coeffs, gpu::user_stream_grid(blocks, kThreads), stream,
                        launch, workspace);
}

}  // namespace pixrush::ops::resize
