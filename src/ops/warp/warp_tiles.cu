#include "ops/quads.cuh"
#include "ops/warp/sampler.hpp"

namespace pixrush::ops::warp {
namespace warp_tiles_kernel {

constexpr u32 kRowThreads = kTileWidth / kQuadPixels;
constexpr u32 kThreads = kRowThreads * kTileHeight;

// Reads the taps of interleaved bytes as words, where those lie within the row.
template <int kChannels>
struct WordReader : TapReader<ByteSamples<kChannels>> {
  template <int kTaps>
  __device__ __forceinline__ void read(int x, int y, Pixel<kChannels> (&taps)[kTaps]) const {
    constexpr int kWords = (kTaps * kChannels + 3) / 4;
    constexpr int kPixelsBefore = (3 + kChannels - 1) / kChannels;
    constexpr int kPixelsRead = (4 * kWords + 3 + kChannels - 1) / kChannels;
    if (kTaps * kChannels <= 3 || this->ref->pixel_stride_bytes != kChannels || x < kPixelsBefore ||
        x > this->rows.width - kPixelsRead) {
      TapReader<ByteSamples<kChannels>>::read(x, y, taps);
      return;
    }
    const auto words = load_words<kWords>(this->rows.row(y) + static_cast<size_t>(x) * kChannels);
#pragma unroll
    for (int i = 0; i < kTaps * kChannels; ++i) {
      taps[i / kChannels].of[i % kChannels] = byte_of(words.of[i / 4], i % 4);
    }
  }
};

// A thread makes four pixels of a row.
template <class Samples, int kTaps>
__global__ void __launch_bounds__(kThreads)
    warp_quads(const __grid_constant__ gpu::BatchParams<WarpJob> batch, gpu::Workspace workspace) {
  const auto [job, block, repeat] = batch.locate_repeated(workspace, blockIdx.x);
  const u32 tiles_across = divide_up<u32>(job.out.width, kTileWidth);
  const u32 x = block % tiles_across * kTileWidth + threadIdx.x % kRowThreads * kQuadPixels;
  const u32 y = block / tiles_across * kTileHeight + threadIdx.x / kRowThreads;
  if (x >= static_cast<u32>(job.out.width) || y >= static_cast<u32>(job.out.height)) {
    return;
  }
  const Rows in = job.in.resolve(workspace, repeat);
  if constexpr (std::is_same_v<Samples, AnySamples>) {
    const u32 end = min(x + kQuadPixels, static_cast<u32>(job.out.width));
    warp_run<Samples, kTaps>(job, in, job.out.resolve(workspace, repeat), x, end, y);
  } else {
    constexpr int kChannels = Samples::kCount;
    const WordReader<kChannels> reader{{&job.spec, &job.in, in}};
    RowWalk walk(job.spec, x, y);
    Words<kChannels> quad{};
#pragma unroll(kTaps == 1 ? kQuadPixels : 1)
    for (int i = 0; i < kQuadPixels; ++i) {
      const Pixel<kChannels> pixel = sample<Samples, kTaps>(job.spec, reader, walk.next());
#pragma unroll
      for (int c = 0; c < kChannels; ++c) {
        quad.of[c] = __funnelshift_r(quad.of[c], pixel.of[c], 8);
      }
    }
    QuadImage<kChannels>(job.out, workspace, repeat).store(x, y, quad);
  }
}

}  // namespace warp_tiles_kernel

void warp_tiles(const gpu::BatchParams<WarpJob>& batch, Variant variant, gpu::Workspace workspace,
                Stream stream) {
  using namespace warp_tiles_kernel;
  with_variant(variant, [&](auto samples, auto taps) {
    gpu::launch(warp_quads<decltype(samples), decltype(taps)::value>,
                gpu::user_stream_grid(batch.blocks, kThreads), stream, batch, workspace);
  });
}

}  // namespace pixrush::ops::warp
