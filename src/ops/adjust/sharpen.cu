#include "ops/adjust/job.hpp"
#include "ops/quads.cuh"
#include "ops/samples.hpp"

namespace pixrush::ops::adjust {
namespace sharpen_kernel {

// A quad, and for each of its colour samples the sum with those to its left and right.
template <int kChannels>
struct SummedQuad {
  Words<kChannels> quad;
  u32 sums[colors_in(kChannels)][kQuadPixels];
};

// The sums at the image's edge are not used.
template <int kChannels>
__device__ __forceinline__ SummedQuad<kChannels> load_row(const QuadImage<kChannels>& in, int x,
                                                          int y, int width) {
  SummedQuad<kChannels> row{in.load(x, y), {}};
#pragma unroll
  for (int c = 0; c < colors_in(kChannels); ++c) {
    const u32 word = row.quad.of[c];
    const u32 left = byte_of(word, 0) + byte_of(word, 1);
    const u32 right = byte_of(word, 2) + byte_of(word, 3);
    row.sums[c][0] = left + __ldg(in.at(max(x - 1, 0), y, c));
    row.sums[c][1] = left + byte_of(word, 2);
    row.sums[c][2] = right + byte_of(word, 1);
    row.sums[c][3] = right + __ldg(in.at(min(x, width - 1 - kQuadPixels) + kQuadPixels, y, c));
  }
  return row;
}

// A thread moves down one column of quads. The pixels at the image's edge are copied.
template <int kChannels>
__global__ void __launch_bounds__(kThreads)
    sharpen_columns(const __grid_constant__ gpu::BatchParams<SharpenJob> batch,
                    gpu::Workspace workspace) {
  const auto [job, block, repeat] = batch.locate_repeated(workspace, blockIdx.x);
  const int width = job.in.width;
  const int height = job.in.height;
  const u32 across = divide_up<u32>(width, kQuadPixels);
  const u32 thread = block * kThreads + threadIdx.x;
  if (thread / across >= divide_up<u32>(height, kSharpenRows)) {
    return;
  }
  const auto x = static_cast<int>(thread % across) * kQuadPixels;
  const auto top = static_cast<int>(thread / across) * kSharpenRows;
  const QuadImage<kChannels> in(job.in, workspace, repeat);
  const QuadImage<kChannels> out(job.out, workspace, repeat);
  SummedQuad<kChannels> above = load_row(in, x, max(top - 1, 0), width);
  SummedQuad<kChannels> row = load_row(in, x, top, width);
#pragma unroll 1
  for (int y = top; y - top < kSharpenRows && y < height; ++y) {
    const SummedQuad<kChannels> below = load_row(in, x, min(y + 1, height - 1), width);
    Words<kChannels> quad = row.quad;
#pragma unroll
    for (int c = 0; c < colors_in(kChannels); ++c) {
      u32 samples[kQuadPixels];
#pragma unroll
      for (int i = 0; i < kQuadPixels; ++i) {
        const bool is_inner = y > 0 && y < height - 1 && x + i > 0 && x + i < width - 1;
        samples[i] =
            sharpen(byte_of(quad.of[c], i), above.sums[c][i] + row.sums[c][i] + below.sums[c][i],
                    is_inner ? job.factor : 1, job.rounding);
      }
      quad.of[c] = word_of_bytes(samples);
    }
    out.store(x, y, quad);
    above = row;
    row = below;
  }
}

}  // namespace sharpen_kernel

void sharpen_quads(const gpu::BatchParams<SharpenJob>& batch, int channels,
                   gpu::Workspace workspace, Stream stream) {
  with_channels(channels, [&](auto count) {
    gpu::launch(sharpen_kernel::sharpen_columns<decltype(count)::value>,
                gpu::user_stream_grid(batch.blocks, kThreads), stream, batch, workspace);
  });
}

}  // namespace pixrush::ops::adjust
