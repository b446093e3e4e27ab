// Loads and stores of a quad: four adjacent pixels of bytes, held as one word for each channel.
#pragma once

#include "ops/image_ref.hpp"
#include "ops/words.cuh"

namespace pixrush::ops {

__device__ __forceinline__ u32 byte_of(u32 word, int index) {
  return __byte_perm(word, 0, 0x4440 + index);
}

__device__ __forceinline__ u32 word_of_bytes(const u32 (&bytes)[kQuadPixels]) {
  return __byte_perm(__byte_perm(bytes[0], bytes[1], 0x40), __byte_perm(bytes[2], bytes[3], 0x40),
                     0x5410);
}

// An interleaved or planar image of bytes. The `x` of a quad is a multiple of four.
template <int kChannels>
class QuadImage {
 public:
  __device__ __forceinline__ QuadImage(const ImageRef& ref, gpu::Workspace workspace, u32 repeat)
      : ref_(ref), rows_(ref.resolve(workspace, repeat)) {}

  [[nodiscard]] __device__ __forceinline__ u8* at(int x, int y, int channel = 0) const {
    return ref_.in_channel(rows_.row(y) + static_cast<size_t>(x) * ref_.pixel_stride_bytes,
                           channel);
  }

  // The pixels past the row's end are zeros.
  [[nodiscard]] __device__ __forceinline__ Words<kChannels> load(int x, int y) const {
    if (is_interleaved()) {
      return deinterleave(load_run<kChannels>(at(x, y), x));
    }
    Words<kChannels> quad;
#pragma unroll
    for (int c = 0; c < kChannels; ++c) {
      quad.of[c] = load_run<1>(at(x, y, c), x).of[0];
    }
    return quad;
  }

  __device__ __forceinline__ void store(int x, int y, const Words<kChannels>& quad) const {
    if (x + kQuadPixels > rows_.width) {
#pragma unroll 1
      for (int i = 0; x + i < rows_.width; ++i) {
#pragma unroll
        for (int c = 0; c < kChannels; ++c) {
          *at(x + i, y, c) = static_cast<u8>(quad.of[c] >> 8 * i);
        }
      }
    } else if (is_interleaved()) {
      store_words(at(x, y), interleave(quad));
    } else {
#pragma unroll
      for (int c = 0; c < kChannels; ++c) {
        store_words(at(x, y, c), Words<1>{{quad.of[c]}});
      }
    }
  }

 private:
  [[nodiscard]] __device__ bool is_interleaved() const {
    return ref_.pixel_stride_bytes == kChannels;
  }

  // At the ends of a row, the words around a misaligned quad may lie outside the image.
  template <int kWords>
  [[nodiscard]] __device__ __forceinline__ Words<kWords> load_run(const u8* first, int x) const {
    const int left = rows_.width - x;
    if (bytes_past_word(first) == 0 ? left >= kQuadPixels : x > 0 && left >= 2 * kQuadPixels) {
      return load_words<kWords>(first);
    }
    return load_words_before<kWords>(first, first + min(left, kQuadPixels) * kWords);
  }

  ImageRef ref_;
  Rows rows_;
};

}  // namespace pixrush::ops
