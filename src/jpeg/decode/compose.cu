// Stage 8: makes the output for what decode_pixels could not finish. It turns or widens that
// kernel's pixels, or for other samplings and colour spaces makes them from the planes.
#include "gpu/block.cuh"
#include "gpu/store_row.cuh"
#include "jpeg/decode/color.cuh"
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

// The sample that a pixel lies further from than from its own, at a scale of 2.
__device__ __forceinline__ int far_sample(int pixel, int last) {
  return min(max(pixel / 2 + (pixel % 2 == 0 ? -1 : 1), 0), last);
}

// libjpeg-turbo's "fancy" upsampling. Its biases alternate so that rounding has no drift.
__device__ __forceinline__ u32 sample_at(const u8* samples, const Plane& plane, pixel::Point at) {
  const auto row = [&](int y) { return samples + size_t{plane.pitch_bytes} * static_cast<u32>(y); };
  if (!plane.smooth) {
    const bool full_size = plane.scale_x * plane.scale_y == 1;
    return full_size ? row(at.y)[at.x] : row(at.y / plane.scale_y)[at.x / plane.scale_x];
  }
  if (plane.scale_y == 1) {
    return (3 * row(at.y)[at.x / 2] + row(at.y)[far_sample(at.x, plane.last_x)] + 1 + at.x % 2) >>
           2;
  }
  const u8* near = row(at.y / 2);
  const u8* far = row(far_sample(at.y, plane.last_y));
  const auto column = [&](int x) { return 3 * near[x] + far[x]; };
  if (plane.scale_x == 1) {
    return (column(at.x) + 1 + at.y % 2) >> 2;
  }
  return (3 * column(at.x / 2) + column(far_sample(at.x, plane.last_x)) + 8 - at.x % 2) >> 4;
}

__device__ __forceinline__ pixel::Pixel pixel_from_planes(const Job& job, const Picture& picture,
                                                          pixel::Point at) {
  pixel::Pixel pixel{};
  u32* channel = pixel.channel;
#pragma unroll
  for (int c = 0; c < kMaxComponents; ++c) {
    if (c < picture.components) {
      channel[c] = sample_at(job[picture.planes[c].samples], picture.planes[c], at);
    }
  }
  if (picture.color_space == ColorSpace::ycbcr || picture.color_space == ColorSpace::ycck) {
    const Primaries rgb =
        to_primaries(channel[0], 0, static_cast<int>(channel[2]) - kChromaCenter, cr_weights(),
                     static_cast<int>(channel[1]) - kChromaCenter, cb_weights());
    const u32 inversion = picture.color_space == ColorSpace::ycck ? 255 : 0;
    channel[0] = clamp_sample(rgb.first) ^ inversion;
    channel[1] = clamp_sample(rgb.green) ^ inversion;
    channel[2] = clamp_sample(rgb.third) ^ inversion;
  }
  return pixel::convert(pixel, picture.stored_mode, picture.output.target.mode, 255);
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
    } else {
      fill(square, target, {left, top},
           [&](pixel::Point at) { return pixel_from_planes(job, picture, at); });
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
