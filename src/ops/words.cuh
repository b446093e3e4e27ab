// Pixels in 32-bit words: unaligned loads and stores, and the interleaving of channels.
#pragma once

#include "gpu/device/kernel.cuh"

namespace pixrush::ops {

template <int kCount>
struct Words {
  u32 of[kCount];
};

__device__ __forceinline__ u32 bytes_past_word(const void* at) {
  return static_cast<u32>(reinterpret_cast<size_t>(at)) % 4;
}

// Reads the aligned words that cover the bytes, and so up to three extra bytes at either end.
template <int kCount>
__device__ __forceinline__ Words<kCount> load_words(const u8* at) {
  const u32 shift = bytes_past_word(at);
  const auto* aligned = reinterpret_cast<const u32*>(at - shift);
  Words<kCount + 1> loaded;
#pragma unroll
  for (int i = 0; i <= kCount; ++i) {
    loaded.of[i] = i < kCount || shift != 0 ? __ldg(aligned + i) : 0;
  }
  Words<kCount> words;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    words.of[i] = __funnelshift_r(loaded.of[i], loaded.of[i + 1], 8 * shift);
  }
  return words;
}

// Reads byte by byte, and gives zeros from `end` on.
template <int kCount>
__device__ __forceinline__ Words<kCount> load_words_before(const u8* at, const u8* end) {
  Words<kCount> words{};
#pragma unroll
  for (int i = 0; i < 4 * kCount; ++i) {
    words.of[i / 4] |= i < end - at ? u32{__ldg(at + i)} << 8 * (i % 4) : 0;
  }
  return words;
}

template <int kCount>
__device__ __forceinline__ void store_words(u8* at, const Words<kCount>& words) {
  const u32 head = 4 - bytes_past_word(at);
  if (head == 4) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      reinterpret_cast<u32*>(at)[i] = words.of[i];
    }
    return;
  }
#pragma unroll
  for (u32 i = 0; i < 4; ++i) {
    const bool is_head = i < head;
    at[is_head ? i : 4 * (kCount - 1) + i] =
        (is_head ? words.of[0] : words.of[kCount - 1]) >> 8 * i;
  }
#pragma unroll
  for (int i = 0; i + 1 < kCount; ++i) {
    reinterpret_cast<u32*>(at + head)[i] = __funnelshift_r(words.of[i], words.of[i + 1], 8 * head);
  }
}

template <int kCount>
__device__ __forceinline__ u32 two_half_words(const Words<kCount>& words, int low, int high) {
  return __byte_perm(words.of[low / 2], words.of[high / 2],
                     0x5410 + low % 2 * 0x22 + high % 2 * 0x2200);
}

// Splits whole pixels into one word for each channel.
template <int kSampleBytes = 1, int kChannels>
__device__ __forceinline__ Words<kChannels> deinterleave(const Words<kChannels>& pixels) {
  const u32* in = pixels.of;
  if constexpr (kChannels == 1 || kSampleBytes == 4) {
    return pixels;
  } else if constexpr (kSampleBytes == 2) {
    Words<kChannels> planes;
#pragma unroll
    for (int c = 0; c < kChannels; ++c) {
      planes.of[c] = two_half_words(pixels, c, kChannels + c);
    }
    return planes;
  } else if constexpr (kChannels == 2) {
    return {{__byte_perm(in[0], in[1], 0x6420), __byte_perm(in[0], in[1], 0x7531)}};
  } else if constexpr (kChannels == 3) {
    const u32 low_pair = __byte_perm(in[0], in[1], 0x5421);   // g0 b0 g1 b1
    const u32 high_pair = __byte_perm(in[1], in[2], 0x6532);  // r2 g2 r3 g3
    return {{__byte_perm(in[0], high_pair, 0x6430), __byte_perm(low_pair, high_pair, 0x7520),
             __byte_perm(low_pair, in[2], 0x7431)}};
  } else {
    const u32 low[2] = {__byte_perm(in[0], in[1], 0x5140), __byte_perm(in[2], in[3], 0x5140)};
    const u32 high[2] = {__byte_perm(in[0], in[1], 0x7362), __byte_perm(in[2], in[3], 0x7362)};
    return {{__byte_perm(low[0], low[1], 0x5410), __byte_perm(low[0], low[1], 0x7632),
             __byte_perm(high[0], high[1], 0x5410), __byte_perm(high[0], high[1], 0x7632)}};
  }
}

// Undoes deinterleave().
template <int kSampleBytes = 1, int kChannels>
__device__ __forceinline__ Words<kChannels> interleave(const Words<kChannels>& planes) {
  const u32* in = planes.of;
  if constexpr (kChannels == 1 || kSampleBytes == 4) {
    return planes;
  } else if constexpr (kSampleBytes == 2) {
    const auto source = [](int sample) { return sample % kChannels * 2 + sample / kChannels; };
    Words<kChannels> pixels;
#pragma unroll
    for (int i = 0; i < kChannels; ++i) {
      pixels.of[i] = two_half_words(planes, source(2 * i), source(2 * i + 1));
    }
    return pixels;
  } else if constexpr (kChannels == 2) {
    return {{__byte_perm(in[0], in[1], 0x5140), __byte_perm(in[0], in[1], 0x7362)}};
  } else if constexpr (kChannels == 3) {
    const u32 low_pair = __byte_perm(in[1], in[2], 0x5140);   // g0 b0 g1 b1
    const u32 high_pair = __byte_perm(in[0], in[1], 0x7362);  // r2 g2 r3 g3
    return {{__byte_perm(in[0], low_pair, 0x1540), __byte_perm(low_pair, high_pair, 0x5432),
             __byte_perm(high_pair, in[2], 0x7326)}};
  } else {
    return deinterleave(planes);  // A transposition is its own inverse.
  }
}

}  // namespace pixrush::ops
