// Reads eight pixels of each of two rows, whatever their strides.
#pragma once

#include "formats/jpeg/encode/job.hpp"
#include "gpu/device/kernel.cuh"
#include "pixel/convert.hpp"

namespace pixrush::jpeg::encoder {

// Bytes of two rows, four to a word.
template <int kWords>
struct Rows {
  u32 words[2][kWords];
};

// Unless the rows are `aligned` to 8 bytes, this reads up to a word beyond each end.
template <int kWords>
__device__ __forceinline__ Rows<kWords> read_rows(const u8* const (&starts)[2], bool aligned) {
  Rows<kWords> rows;
  if (aligned) {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
#pragma unroll
      for (int i = 0; i < kWords; i += 2) {
        const uint2 pair = __ldg(reinterpret_cast<const uint2*>(starts[row]) + i / 2);
        rows.words[row][i] = pair.x;
        rows.words[row][i + 1] = pair.y;
      }
    }
    return rows;
  }
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    const u32 skew = reinterpret_cast<size_t>(starts[row]) % sizeof(u32);
    const auto* words = reinterpret_cast<const u32*>(starts[row] - skew);
    u32 earlier = __ldg(words);
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      const u32 later = __ldg(words + i + 1);
      rows.words[row][i] = __funnelshift_r(earlier, later, 8 * skew);
      earlier = later;
    }
  }
  return rows;
}

// Eight columns of two rows. The last pixel is replicated past the image's right edge. The image
// may have a background only with `kHasAlpha`.
template <bool kHasAlpha>
class Window {
 public:
  __device__ __forceinline__ Window(const Samples& samples, u32 left, u32 upper, u32 lower)
      : samples_(&samples) {
    const u32 first = min(left, samples.width - 1);
    last_ = samples.width - 1 - first;
    offsets_[0] = upper * samples.pitch_bytes + first * samples.pixel_stride_bytes;
    offsets_[1] = lower * samples.pitch_bytes + first * samples.pixel_stride_bytes;
  }

  // Reads `kCount` channels from `first` on separately, and composites them on any background.
  template <int kCount>
  __device__ __forceinline__ void read_channels(u32 first, Rows<2> (&channels)[kCount]) const {
    const std::ptrdiff_t stride = samples_->channel_stride_bytes;
    if (samples_->pixel_stride_bytes == 1 && allows_words(first * stride) &&
        allows_words((first + kCount - 1) * stride)) {
#pragma unroll
      for (int c = 0; c < kCount; ++c) {
        channels[c] = read_words<2>((first + c) * stride);
      }
    } else {
#pragma unroll
      for (int c = 0; c < kCount; ++c) {
        channels[c] = read_bytes((first + c) * stride);
      }
    }
    if (kHasAlpha && samples_->background.is_set) {
      const Rows<2> alpha = read_bytes(samples_->alpha_offset_bytes);
#pragma unroll
      for (int c = 0; c < kCount; ++c) {
        composite_channel(channels[c], alpha, samples_->background.rgb[kCount == 1 ? 0 : c]);
      }
    }
  }

  // Reads three channels, interleaved.
  [[nodiscard]] __device__ __forceinline__ Rows<6> read_colors() const {
    const bool is_interleaved = samples_->channel_stride_bytes == 1 && allows_words(0);
    const bool has_alpha = kHasAlpha && samples_->background.is_set;
    if (is_interleaved && samples_->pixel_stride_bytes == 3 && !has_alpha) {
      return read_words<6>(0);
    }
    if (is_interleaved && samples_->pixel_stride_bytes == 4 &&
        (!has_alpha || samples_->alpha_offset_bytes == 3)) {
      Rows<8> pixels = read_words<8>(0);
      if (has_alpha) {
        composite_pixels(pixels);
      }
      return without_fourth(pixels);
    }
    Rows<2> channels[3];
    read_channels(0, channels);
    return interleaved(channels);
  }

 private:
  [[nodiscard]] __device__ __forceinline__ bool allows_words(std::ptrdiff_t channel) const {
    const auto is_safe = [&](std::ptrdiff_t offset) {
      return static_cast<size_t>(offset + channel - samples_->safe_start) < samples_->safe_bytes;
    };
    return last_ >= kBlockSide - 1 && is_safe(offsets_[0]) && is_safe(offsets_[1]);
  }

  template <int kWords>
  [[nodiscard]] __device__ __forceinline__ Rows<kWords> read_words(std::ptrdiff_t channel) const {
    return read_rows<kWords>({start(0, channel), start(1, channel)}, samples_->aligned);
  }

  [[nodiscard]] __device__ __forceinline__ Rows<2> read_bytes(std::ptrdiff_t channel) const {
    Rows<2> rows{};
#pragma unroll
    for (u32 x = 0; x < kBlockSide; ++x) {
      const std::ptrdiff_t offset = channel + min(x, last_) * samples_->pixel_stride_bytes;
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        rows.words[row][x / 4] |= u32{__ldg(start(row, offset))} << 8 * (x % 4);
      }
    }
    return rows;
  }

  [[nodiscard]] __device__ __forceinline__ const u8* start(int row, std::ptrdiff_t offset) const {
    return samples_->data + (offsets_[row] + offset);
  }

  __device__ __forceinline__ static u32 byte_of(u32 word, int index) {
    return word >> 8 * index & 0xFF;
  }

  // Each word is a pixel, with its alpha in the top byte.
  __device__ __forceinline__ void composite_pixels(Rows<8>& pixels) const {
    u32 common_bits = ~0U;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      common_bits &= pixels.words[i / 8][i % 8];
    }
    if (byte_of(common_bits, 3) == 0xFF) {  // Most windows are opaque.
      return;
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      u32& word = pixels.words[i / 8][i % 8];
      u32 composited = 0;
#pragma unroll
      for (int c = 0; c < 3; ++c) {
        composited |= composite(samples_->background.rgb[c], byte_of(word, c), byte_of(word, 3))
                      << 8 * c;
      }
      word = composited;
    }
  }

  __device__ __forceinline__ static void composite_channel(Rows<2>& channel, const Rows<2>& alpha,
                                                           u32 background) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      u32& word = channel.words[i / 2][i % 2];
      u32 composited = 0;
#pragma unroll
      for (int x = 0; x < 4; ++x) {
        composited |= composite(background, byte_of(word, x), byte_of(alpha.words[i / 2][i % 2], x))
                      << 8 * x;
      }
      word = composited;
    }
  }

  [[nodiscard]] __device__ __forceinline__ static u32 composite(u32 background, u32 sample,
                                                                u32 alpha) {
    return pixel::composite_over(background, sample, alpha, 0xFF);
  }

  __device__ __forceinline__ static Rows<6> without_fourth(const Rows<8>& pixels) {
    Rows<6> rows;
#pragma unroll
    for (int quad = 0; quad < 4; ++quad) {
      const u32* in = &pixels.words[quad / 2][quad % 2 * 4];
      u32* out = &rows.words[quad / 2][quad % 2 * 3];
      out[0] = __byte_perm(in[0], in[1], 0x4210);
      out[1] = __byte_perm(in[1], in[2], 0x5421);
      out[2] = __byte_perm(in[2], in[3], 0x6542);
    }
    return rows;
  }

  __device__ __forceinline__ static Rows<6> interleaved(const Rows<2> (&channels)[3]) {
    Rows<6> rows;
#pragma unroll
    for (int quad = 0; quad < 4; ++quad) {
      const u32 a = channels[0].words[quad / 2][quad % 2];
      const u32 b = channels[1].words[quad / 2][quad % 2];
      const u32 c = channels[2].words[quad / 2][quad % 2];
      u32* out = &rows.words[quad / 2][quad % 2 * 3];
      out[0] = __byte_perm(__byte_perm(a, b, 0x1040), c, 0x3410);
      out[1] = __byte_perm(__byte_perm(b, c, 0x2051), a, 0x3610);
      out[2] = __byte_perm(__byte_perm(c, a, 0x3072), b, 0x3710);
    }
    return rows;
  }

  const Samples* samples_;
  std::ptrdiff_t offsets_[2];
  u32 last_;  // The last column that is in the image, counted from the first.
};

}  // namespace pixrush::jpeg::encoder
