#include "gpu/kernel.cuh"
#include "pixel/flatten.hpp"

namespace pixrush::pixel {
namespace {

constexpr u32 kThreads = 256;

template <class Sample>
struct alignas(4 * sizeof(Sample)) Rgba {
  Sample of[4];
};

// A thread takes a pixel.
template <class Sample>
__global__ void __launch_bounds__(kThreads)
    flatten_pixels(Rgba<Sample>* pixels, size_t count, Flattening flattening) {
  const size_t index = size_t{blockIdx.x} * kThreads + threadIdx.x;
  if (index >= count) {
    return;
  }
  Rgba<Sample> own = pixels[index];
  const Pixel flat = flattening({{own.of[0], own.of[1], own.of[2], own.of[3]}});
#pragma unroll
  for (u32 c = 0; c < 3; ++c) {
    own.of[c] = flat.channel[c];
  }
  pixels[index] = own;
}

template <class Sample>
void flatten_samples(const ImageView& rgba, const Flattening& flattening, Stream stream) {
  const size_t count = static_cast<size_t>(rgba.width) * rgba.height;
  gpu::launch(flatten_pixels<Sample>, {static_cast<u32>(divide_up(count, kThreads)), kThreads},
              stream, static_cast<Rgba<Sample>*>(rgba.data), count, flattening);
}

}  // namespace

void flatten_on_gpu(const ImageView& rgba, const Flattening& flattening, Stream stream) {
  (rgba.dtype == DType::uint8 ? flatten_samples<u8> : flatten_samples<u16>)(rgba, flattening,
                                                                            stream);
}

}  // namespace pixrush::pixel
