// Makes the output for what decode_pixels could not finish. It turns or widens that
// kernel's pixels, or for other samplings and colour spaces makes them from the planes.
#include "gpu/block.cuh"
#include "gpu/store_row.cuh"
#include "jpeg/decode/job.hpp"
#include "pixel/convert.hpp"

namespace pixrush::jpeg {
namespace {

constexpr u32 kThreads = 256;
constexpr int kSide = kStripHeight;  // A strip is done in squares.
static_assert(kSide == gpu::kWarpSize && kStripWidth % kSide == 0);

constexpr int kPixelsEach = kSide * kSide / kThreads;
static_assert(kPixelsEach == 4);
constexpr u32 kLargestPixelBytes = 4 * sizeof(u16);

struct alignas(16) Square {
  u8 rows[kSide][kSide * kLargestPixelBytes + gpu::kRowSlackBytes];
};

template <class Sample>
__device__ __forceinline__ pixel::Pixel pixel_from_planes(const Job& job, const Planes& planes,
                                                          const pixel::Target& target,
                                                          pixel::Point at) {
  pixel::Pixel pixel = planes.pixel_at<Sample>(job.workspace, at);
  constexpr bool kWide = sizeof(Sample) > 1;
  for (u32& channel : pixel.channel) {
    channel >>= kWide ? planes.bits - target.bits : 0;
  }
  pixel = pixel::convert(pixel, planes.mode, target.mode, kWide ? (1U << target.bits) - 1 : 255);
  for (u32& channel : pixel.channel) {  // A lossless sample may have more bits than its file says.
    channel &= kWide && target.view.dtype == DType::uint8 ? 0xFF : ~0U;
  }
  return pixel;
}

__device__ __forceinline__ pixel::Pixel pixel_from_upright(const u8* pixels,
                                                           const pixel::Target& upright,
                                                           pixel::Point at) {
  const pixel::Point origin = upright.placement.origin;
  const u8* from = pixels + upright.view.pitch_bytes * static_cast<u32>(at.y - origin.y) +
                   static_cast<u32>((at.x - origin.x) * upright.view.channels);
  pixel::Pixel pixel{};
#pragma unroll
  for (int c = 0; c < 4; ++c) {
    pixel.channel[c] = c < upright.view.channels ? from[c] : 0;
  }
  return pixel;
}

// Four pixels of 8 bits make whole words. Storing those takes a quarter of the turns that bytes
// would.
template <int kChannels>
__device__ __forceinline__ void stage_bytes(const pixel::Pixel (&pixels)[kPixelsEach], u8* to) {
  u32 words[kChannels] = {};
#pragma unroll
  for (int i = 0; i < kPixelsEach * kChannels; ++i) {
    words[i / 4] |= pixels[i / kChannels].channel[i % kChannels] << 8 * (i % 4);
  }
#pragma unroll
  for (int i = 0; i < kChannels; ++i) {
    reinterpret_cast<u32*>(to)[i] = words[i];
  }
}

__device__ __forceinline__ void stage(const pixel::Pixel (&pixels)[kPixelsEach],
                                      const ImageView& view, int x, u8* row) {
  if (view.dtype == DType::uint16) {
#pragma unroll
    for (int i = 0; i < kPixelsEach * 4; ++i) {
      if (i % 4 < view.channels) {
        reinterpret_cast<u16*>(row)[(x + i / 4) * view.channels + i % 4] =
            static_cast<u16>(pixels[i / 4].channel[i % 4]);
      }
    }
  } else if (view.channels == 1) {
    stage_bytes<1>(pixels, row + x);
  } else if (view.channels == 2) {
    stage_bytes<2>(pixels, row + 2 * x);
  } else if (view.channels == 3) {
    stage_bytes<3>(pixels, row + 3 * x);
  } else {
    stage_bytes<4>(pixels, row + 4 * x);
  }
}

// Fills the square whose first output pixel is `corner`. Each thread has four pixels of an output
// row, and neighbouring lanes read along the stored picture's rows.
template <class Fetch>
__device__ __forceinline__ void fill(Square& square, const pixel::Target& target,
                                     pixel::Point corner, Fetch fetch) {
  constexpr u32 kThreadsAcross = kSide / kPixelsEach;
  const bool sideways = target.placement.is_sideways();
  const auto x =
      static_cast<int>(sideways ? threadIdx.x / kSide : threadIdx.x % kThreadsAcross) * kPixelsEach;
  const auto y = static_cast<int>(sideways ? threadIdx.x % kSide : threadIdx.x / kThreadsAcross);
  pixel::Pixel pixels[kPixelsEach];
#pragma unroll
  for (int i = 0; i < kPixelsEach; ++i) {  // Past the edge it repeats pixels, which are not stored.
    pixels[i] = fetch(target.placement.source_of(min(corner.x + x + i, target.view.width - 1),
                                                 min(corner.y + y, target.view.height - 1)));
  }
  stage(pixels, target.view, x, square.rows[y]);
}

// One block for each strip.
__global__ void __launch_bounds__(kThreads) compose_strips(Job job) {
  const gpu::Task task = job[job.strips.tasks][blockIdx.x];
  auto& picture = gpu::shared<Picture>();
  gpu::block_copy(&picture, job[job.pictures] + task.item);
  __syncthreads();
  const pixel::Target target = picture.output.target;
  const ImageView& view = target.view;
  const u32 pixel_bytes = view.channels * (view.dtype == DType::uint8 ? 1 : 2);
  const u32 strips_across = divide_up(view.width, kStripWidth);
  const int strip_left = static_cast<int>(task.index % strips_across) * kStripWidth;
  const int top = static_cast<int>(task.index / strips_across) * kStripHeight;
  const int height = min(view.height - top, kSide);

  auto& square = gpu::shared<Square>();
  for (int left = strip_left; left < min(strip_left + kStripWidth, view.width); left += kSide) {
    const int width = min(view.width - left, kSide);
    if (picture.fused) {
      const u8* pixels = job[picture.upright.staged];
      const pixel::Target upright = picture.upright.target;
      fill(square, target, {left, top},
           [&](pixel::Point at) { return pixel_from_upright(pixels, upright, at); });
    } else if (picture.planes.wide) {
      fill(square, target, {left, top}, [&](pixel::Point at) {
        return pixel_from_planes<u16>(job, picture.planes, target, at);
      });
    } else {
      fill(square, target, {left, top},
           [&](pixel::Point at) { return pixel_from_planes<u8>(job, picture.planes, target, at); });
    }
    __syncthreads();
    for (int y = static_cast<int>(threadIdx.x / gpu::kRowLanes); y < height;
         y += kThreads / gpu::kRowLanes) {
      u8* out = job.memory_of(picture.output) + (top + y) * view.pitch_bytes + left * pixel_bytes;
      gpu::store_row<kSide * kLargestPixelBytes>(out, square.rows[y], 0, width * pixel_bytes,
                                                 threadIdx.x % gpu::kRowLanes);
    }
    __syncthreads();
  }
}

}  // namespace

void compose(const Job& job, Stream stream) {
  gpu::launch(compose_strips, {job.strips.count, kThreads, 0, gpu::Priority::low}, stream, job);
}

}  // namespace pixrush::jpeg
