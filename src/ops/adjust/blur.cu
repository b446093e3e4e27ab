// All passes of a blur along one axis, in shared memory. A word holds a pixel.
#include "ops/adjust/job.hpp"
#include "ops/quads.cuh"

namespace pixrush::ops::adjust {
namespace blur_kernel {

// The padding keeps the pixels of one line in different banks.
using Tile = u32[kBlurLength][kBlurLines + 1];

struct Tiles {
  Tile of[2];
};

// Sums of pixels. Each word holds two channels.
struct Sums {
  u32 even = 0;
  u32 odd = 0;

  __device__ __forceinline__ static Sums of(u32 pixel) {
    return {__byte_perm(pixel, 0, 0x4240), __byte_perm(pixel, 0, 0x4341)};
  }
  __device__ __forceinline__ Sums operator+(Sums other) const {
    return {even + other.even, odd + other.odd};
  }
  __device__ __forceinline__ Sums operator-(Sums other) const {
    return {even - other.even, odd - other.odd};
  }
  [[nodiscard]] __device__ __forceinline__ u32 channel(int index) const {
    const u32 word = index % 2 == 0 ? even : odd;
    return index < 2 ? word & 0xFFFF : word >> 16;
  }
};

// A thread slides the box along a run of one line. The tile's ends count as the line's, which
// spoils only pixels that the block does not store.
__device__ __forceinline__ void blur_pass(const Box& box, int length, const Tile& from, Tile& to) {
  const u32 line = threadIdx.x % kBlurLines;
  const int run = divide_up<int>(length, kThreads / kBlurLines);
  const int first = static_cast<int>(threadIdx.x / kBlurLines) * run;
  const auto at = [&](int position) {
    return Sums::of(from[clamp_to(position, length - 1)][line]);
  };
  Sums inner;
  for (int position = first - box.radius; position <= first + box.radius; ++position) {
    inner = inner + at(position);
  }
  Sums before = at(first - box.radius - 1);
  for (int position = first; position < min(first + run, length); ++position) {
    const Sums after = at(position + box.radius + 1);
    const auto mean = [&](int c) {
      return box.mean(inner.channel(c), (before + after).channel(c));
    };
    to[position][line] = word_of_bytes({mean(0), mean(1), mean(2), mean(3)});
    before = at(position - box.radius);
    inner = inner + after - before;
  }
}

// Calls visit(x, y, position, line) for `count` positions of the block's lines. Adjacent threads
// get adjacent pixels of a row.
template <class Visit>
__device__ __forceinline__ void for_each_pixel(const BlurJob& job, int first_line, int first,
                                               int count, const Visit& visit) {
  const auto minor = static_cast<int>(threadIdx.x % kBlurLines);
  const auto major = static_cast<int>(threadIdx.x / kBlurLines);
  const int line = job.is_vertical ? minor : major;
  if (first_line + line >= job.lines()) {
    return;
  }
#pragma unroll 4
  for (int i = job.is_vertical ? major : minor; i < count; i += kBlurLines) {
    visit(job.is_vertical ? first_line + line : first + i,
          job.is_vertical ? first + i : first_line + line, i, line);
  }
}

__global__ void __launch_bounds__(kThreads)
    blur_parts(const __grid_constant__ gpu::BatchParams<BlurJob> batch, gpu::Workspace workspace) {
  static_assert(kThreads == kBlurLines * kBlurLines);
  const auto located = batch.locate_repeated(workspace, blockIdx.x);
  const BlurJob& job = located.item;
  const u32 parts = divide_up(job.length(), job.part_length());
  const int first_line = static_cast<int>(located.index / parts) * kBlurLines;
  const int first = static_cast<int>(located.index % parts) * job.part_length();
  const int count = min(job.part_length(), job.length() - first);
  const int before = min(first, job.box.reach());
  const int length = before + count + min(job.length() - first - count, job.box.reach());

  auto& tiles = gpu::shared<Tiles>().of;
  const QuadImage<1> in(job.in, workspace, located.repeat);
  for_each_pixel(job, first_line, first - before, length, [&](int x, int y, int i, int line) {
    const auto sample = [&](int c) -> u32 { return c < job.channels ? __ldg(in.at(x, y, c)) : 0; };
    tiles[0][i][line] = word_of_bytes({sample(0), sample(1), sample(2), sample(3)});
  });
  __syncthreads();
#pragma unroll 1
  for (int pass = 0; pass < kBoxPasses; ++pass) {
    if (first_line + static_cast<int>(threadIdx.x % kBlurLines) < job.lines()) {
      blur_pass(job.box, length, tiles[pass % 2], tiles[(pass + 1) % 2]);
    }
    __syncthreads();
  }
  const QuadImage<1> out(job.out, workspace, located.repeat);
  for_each_pixel(job, first_line, first, count, [&](int x, int y, int i, int line) {
    const u32 pixel = tiles[kBoxPasses % 2][before + i][line];
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      if (c < job.channels) {
        *out.at(x, y, c) = static_cast<u8>(pixel >> 8 * c);
      }
    }
  });
}

}  // namespace blur_kernel

void blur_lines(const gpu::BatchParams<BlurJob>& batch, gpu::Workspace workspace, Stream stream) {
  gpu::launch(blur_kernel::blur_parts, gpu::user_stream_grid(batch.blocks, kThreads), stream, batch,
              workspace);
}

}  // namespace pixrush::ops::adjust
