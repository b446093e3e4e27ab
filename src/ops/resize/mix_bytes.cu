// The two passes on 8-bit samples. Each gathers four taps of one sample in a word, and multiplies
// that with the three bytes of their weights in three dot products.
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"
#include "ops/resize/alpha.hpp"
#include "ops/resize/job.hpp"
#include "ops/words.cuh"

namespace pixrush::ops::resize {
namespace mix_bytes_kernel {

// No member has an initialiser, since nvcc 13.0 applies those to only the first row of a table.
struct Sum {
  u32 low;
  u32 middle;
  u32 high;

  __device__ __forceinline__ void add(u32 taps, const uint4& weights) {
    low = gpu::dot_bytes(taps, weights.x, low);
    middle = gpu::dot_bytes(taps, weights.y, middle);
    high = gpu::dot_signed_bytes(taps, weights.z, high);
  }
  [[nodiscard]] __device__ __forceinline__ int value() const {
    return static_cast<int>(kHalfWeight + low + (middle << 8) + (high << 16)) >> kWeightBits;
  }
};

// All that may be read of an image.
struct Extent {
  const u8* first;
  const u8* end;

  __device__ __forceinline__ Extent(const Rows& rows, int channels)
      : first(rows.data),
        end(rows.row(rows.height - 1) + static_cast<size_t>(rows.width) * channels) {}
  // Whether the aligned words that any load between these takes are all within it.
  [[nodiscard]] __device__ __forceinline__ bool has_room(const u8* from, const u8* to) const {
    return from - first >= static_cast<int>(reinterpret_cast<size_t>(from) % 4) && end - to >= 4;
  }
};

enum class Reading { aligned, shifted, bytewise };

// From any address. Bytes past `end` are 0.
template <Reading kReading, int kCount>
__device__ __forceinline__ Words<kCount> load(const u8* at, const u8* end) {
  Words<kCount> words{};
  if constexpr (kReading == Reading::aligned) {
    const uint2 pair = __ldg(reinterpret_cast<const uint2*>(at));
    words = {{pair.x, pair.y}};
  } else if constexpr (kReading == Reading::shifted) {
    const auto address = reinterpret_cast<size_t>(at);
    const auto* from = reinterpret_cast<const u32*>(at - address % 4);
    u32 before = __ldg(from);
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const u32 next = __ldg(from + i + 1);
      words.of[i] = __funnelshift_r(before, next, static_cast<u32>(address) * 8);
      before = next;
    }
  } else {
#pragma unroll
    for (int i = 0; i < 4 * kCount; ++i) {
      words.of[i / 4] |= i < end - at ? u32{__ldg(at + i)} << 8 * (i % 4) : 0;
    }
  }
  return words;
}

// Applies change(color, alpha) to a word of whole pixels that end in their alpha.
template <class Change>
__device__ __forceinline__ u32 with_alpha(u32 word, int channels, const Change& change) {
  const u32 second = word >> 8 & 255;
  const u32 last = word >> 24;
  return change(word & 255, channels == 4 ? last : second) |
         (channels == 4 ? change(second, last) : second) << 8 |
         change(word >> 16 & 255, last) << 16 | last << 24;
}

template <int kCount>
__device__ __forceinline__ void premultiply(Words<kCount>& words, int channels) {
#pragma unroll
  for (u32& word : words.of) {
    word = with_alpha(word, channels, [](u32 a, u32 b) { return premultiplied(a, b); });
  }
}

__device__ __forceinline__ u32 unmultiply(u32 word, int channels) {
  return with_alpha(word, channels, [](u32 a, u32 b) { return unmultiplied(a, b); });
}

// From four pixels to a word for each channel.
template <int kChannels>
__device__ __forceinline__ Words<kChannels> by_channel(const Words<kChannels>& pixels) {
  const u32* in = pixels.of;
  if constexpr (kChannels == 1) {
    return pixels;
  } else if constexpr (kChannels == 2) {
    return {{__byte_perm(in[0], in[1], 0x6420), __byte_perm(in[0], in[1], 0x7531)}};
  } else if constexpr (kChannels == 3) {
    const u32 early = __byte_perm(in[0], in[1], 0x5421);  // g0 b0 g1 b1
    const u32 late = __byte_perm(in[1], in[2], 0x6532);   // r2 g2 r3 g3
    return {{__byte_perm(in[0], late, 0x6430), __byte_perm(early, late, 0x7520),
             __byte_perm(early, in[2], 0x7431)}};
  } else {
    const u32 low[2] = {__byte_perm(in[0], in[1], 0x5140), __byte_perm(in[2], in[3], 0x5140)};
    const u32 high[2] = {__byte_perm(in[0], in[1], 0x7362), __byte_perm(in[2], in[3], 0x7362)};
    return {{__byte_perm(low[0], low[1], 0x5410), __byte_perm(low[0], low[1], 0x7632),
             __byte_perm(high[0], high[1], 0x5410), __byte_perm(high[0], high[1], 0x7632)}};
  }
}

// The work of one thread for one result, or for several rows of them.
struct Reader {
  const u8* at;  // The first tap.
  size_t pitch_bytes;
  const u8* end;
  const uint4* weights;
  int results;  // From one group of weights to the next.
  int taps;
  bool premultiplies;
};

// So many rows share each load of weights, and have their loads in flight together.
constexpr int kRowsAtOnce = 4;

template <Reading kReading, int kChannels, int kRows>
__device__ __forceinline__ Words<kRows> mix_across(Reader reader) {
  Sum sums[kRows][4] = {};
  for (int tap = 0; tap < reader.taps; tap += kGroupTaps) {
    const uint4 weights = __ldg(reader.weights);
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      auto pixels = load<kReading, kChannels>(reader.at + row * reader.pitch_bytes, reader.end);
      if (kChannels % 2 == 0 && reader.premultiplies) {
        premultiply(pixels, kChannels);
      }
      const Words<kChannels> channels = by_channel(pixels);
#pragma unroll
      for (int c = 0; c < kChannels; ++c) {
        sums[row][c].add(channels.of[c], weights);
      }
    }
    reader.at += kGroupTaps * kChannels;
    reader.weights += reader.results;
  }
  Words<kRows> pixels{};
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const Sum* sum = sums[row];
    pixels.of[row] =
        gpu::pack_saturated(sum[0].value(), sum[1].value(), sum[2].value(), sum[3].value());
  }
  return pixels;
}

template <int kChannels>
__device__ __forceinline__ Words<kRowsAtOnce> mix_rows_across(Reader reader, const Extent& extent,
                                                              int rows) {
  const size_t bytes = round_up(reader.taps, kGroupTaps) * kChannels;
  if (rows >= kRowsAtOnce &&
      extent.has_room(reader.at, reader.at + (kRowsAtOnce - 1) * reader.pitch_bytes + bytes)) {
    return mix_across<Reading::shifted, kChannels, kRowsAtOnce>(reader);
  }
  Words<kRowsAtOnce> pixels{};
#pragma unroll 1
  for (int row = 0; row < min(rows, kRowsAtOnce); ++row, reader.at += reader.pitch_bytes) {
    const u32 pixel = mix_across<Reading::bytewise, kChannels, 1>(reader).of[0];
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; ++i) {
      pixels.of[i] = i == row ? pixel : pixels.of[i];
    }
  }
  return pixels;
}

// Each lane of a warp has one pixel of a row. `left` counts those from its own to the row's end.
template <int kChannels>
__device__ __forceinline__ void store_pixel(u8* at, u32 pixel, int left) {
  const auto address = reinterpret_cast<size_t>(at);
  if constexpr (kChannels == 3) {
    // Four lanes have three words. Single bytes would cost the cache three writes of each sector.
    const int place = static_cast<int>(threadIdx.x % 4);
    const u32 next = gpu::shuffle(pixel, threadIdx.x + 1);
    if (left + place >= 4 && (address + place) % 4 == 0) {
      if (place < 3) {
        *reinterpret_cast<u32*>(at + place) = __funnelshift_r(pixel << 8, next, 8 * place + 8);
      }
      return;
    }
  } else if constexpr (kChannels > 1) {
    using Pixel = std::conditional_t<kChannels == 2, u16, u32>;
    if (left > 0 && address % kChannels == 0) {
      *reinterpret_cast<Pixel*>(at) = static_cast<Pixel>(pixel);
      return;
    }
  }
#pragma unroll
  for (int c = 0; c < kChannels; ++c) {
    if (left > 0) {
      at[c] = static_cast<u8>(pixel >> 8 * c);
    }
  }
}

// One thread for some rows of one column of results.
template <int kChannels>
__global__ void __launch_bounds__(kThreads)
    mix_bytes_across(const __grid_constant__ Passes all, gpu::Workspace workspace) {
  const auto [pass, block] = all.share(workspace, blockIdx.x);
  const Rows in = pass.in.in(workspace);
  const Rows out = pass.out.in(workspace);
  const u32 warp = block * (kThreads / gpu::kWarpSize) + threadIdx.x / gpu::kWarpSize;
  const u32 warps_across = divide_up<u32>(out.width, gpu::kWarpSize);
  const auto x =
      static_cast<int>(warp % warps_across * gpu::kWarpSize + threadIdx.x % gpu::kWarpSize);
  const u32 top = warp / warps_across * kAcrossRows;
  const int result = min(x, out.width - 1);
  const Taps taps = workspace[pass.table.taps][result];
  const Extent extent(in, kChannels);
#pragma unroll 1
  for (u32 next = top; next < min(top + kAcrossRows, out.height); next += kRowsAtOnce) {
    const auto y = static_cast<int>(next);
    const Words<kRowsAtOnce> pixels = mix_rows_across<kChannels>(
        {in.row(y) + static_cast<size_t>(taps.first) * kChannels, in.pitch_bytes, extent.end,
         reinterpret_cast<const uint4*>(workspace[pass.table.weights]) + result, out.width,
         taps.count, pass.premultiplies},
        extent, out.height - y);
    u8* at = out.row(y) + static_cast<size_t>(x) * kChannels;
#pragma unroll
    for (int row = 0; row < kRowsAtOnce; ++row, at += out.pitch_bytes) {
      const bool unmultiplies = kChannels % 2 == 0 && pass.unmultiplies;
      if (row < out.height - y) {
        store_pixel<kChannels>(
            at, unmultiplies ? unmultiply(pixels.of[row], kChannels) : pixels.of[row],
            out.width - x);
      }
    }
  }
  if (const u32 lane = threadIdx.x % gpu::kWarpSize;
      lane < pass.padding_bytes && warp % warps_across == warps_across - 1) {
    for (u32 y = top; y < min(top + kAcrossRows, out.height); ++y) {
      out.row(static_cast<int>(y))[static_cast<size_t>(out.width) * kChannels + lane] = 0;
    }
  }
}

constexpr int kDownWords = kDownBytes / 4;

template <Reading kReading, bool kHasAlpha>
__device__ __forceinline__ Words<kDownWords> mix_down(Reader reader, int channels) {
  Sum sums[kDownWords][4] = {};
  for (int left = reader.taps; left > 0; left -= kGroupTaps, reader.weights += reader.results) {
    const uint4 weights = __ldg(reader.weights);
    Words<kDownWords> rows[kGroupTaps] = {};
#pragma unroll
    for (int tap = 0; tap < kGroupTaps; ++tap, reader.at += reader.pitch_bytes) {
      if (tap < left) {
        rows[tap] = load<kReading, kDownWords>(reader.at, reader.end);
      }
      if (kHasAlpha && reader.premultiplies) {
        premultiply(rows[tap], channels);
      }
    }
#pragma unroll
    for (int word = 0; word < kDownWords; ++word) {
      const Words<4> columns =
          by_channel<4>({{rows[0].of[word], rows[1].of[word], rows[2].of[word], rows[3].of[word]}});
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        sums[word][i].add(columns.of[i], weights);
      }
    }
  }
  Words<kDownWords> words{};
#pragma unroll
  for (int word = 0; word < kDownWords; ++word) {
    const Sum* sum = sums[word];
    words.of[word] =
        gpu::pack_saturated(sum[0].value(), sum[1].value(), sum[2].value(), sum[3].value());
  }
  return words;
}

__device__ __forceinline__ void store_bytes(u8* at, const Words<kDownWords>& words, size_t left) {
  if (left >= kDownBytes && reinterpret_cast<size_t>(at) % kDownBytes == 0) {
    *reinterpret_cast<uint2*>(at) = {words.of[0], words.of[1]};
    return;
  }
#pragma unroll
  for (u32 i = 0; i < kDownBytes; ++i) {
    if (i < left) {
      at[i] = static_cast<u8>(words.of[i / 4] >> 8 * (i % 4));
    }
  }
}

// One thread for some rows of a few bytes, whatever their channels.
template <bool kHasAlpha>
__global__ void __launch_bounds__(kThreads)
    mix_bytes_down(const __grid_constant__ Passes all, gpu::Workspace workspace) {
  const auto [pass, block] = all.share(workspace, blockIdx.x);
  const Rows in = pass.in.in(workspace);
  const Rows out = pass.out.in(workspace);
  const size_t row_bytes = static_cast<size_t>(out.width) * pass.channels;
  const u32 thread = block * kThreads + threadIdx.x;
  const auto threads_across = static_cast<u32>(divide_up(row_bytes, kDownBytes));
  const size_t x = static_cast<size_t>(thread % threads_across) * kDownBytes;
  const u32 top = thread / threads_across * kDownRows;
  const Extent extent(in, pass.channels);
  const bool is_aligned = (reinterpret_cast<size_t>(in.data) | in.pitch_bytes) % kDownBytes == 0;
#pragma unroll 1
  for (u32 y = top; y < min(top + kDownRows, out.height); ++y) {
    const Taps taps = workspace[pass.table.taps][y];
    const Reader reader{in.row(taps.first) + x,
                        in.pitch_bytes,
                        extent.end,
                        reinterpret_cast<const uint4*>(workspace[pass.table.weights]) + y,
                        out.height,
                        taps.count,
                        pass.premultiplies};
    Words<kDownWords> words{};
    if (!extent.has_room(reader.at, reader.at + (taps.count - 1) * in.pitch_bytes + kDownBytes)) {
      words = mix_down<Reading::bytewise, kHasAlpha>(reader, pass.channels);
    } else if (!kHasAlpha && is_aligned) {
      words = mix_down<Reading::aligned, false>(reader, pass.channels);
    } else {
      words = mix_down<Reading::shifted, kHasAlpha>(reader, pass.channels);
    }
    if (kHasAlpha && pass.unmultiplies) {
      words = {{unmultiply(words.of[0], pass.channels), unmultiply(words.of[1], pass.channels)}};
    }
    store_bytes(out.row(static_cast<int>(y)) + x, words, row_bytes + pass.padding_bytes - x);
  }
}

}  // namespace mix_bytes_kernel

void mix_bytes(const Passes& all, PassKind kind, gpu::Workspace workspace, Stream stream) {
  using namespace mix_bytes_kernel;
  using Kernel = void (*)(Passes, gpu::Workspace);
  const Kernel across[] = {mix_bytes_across<1>, mix_bytes_across<2>, mix_bytes_across<3>,
                           mix_bytes_across<4>};
  const Kernel down = kind.channels == 0 ? mix_bytes_down<false> : mix_bytes_down<true>;
  gpu::launch(kind.is_across ? across[kind.channels - 1] : down,
              gpu::callers_grid(all.blocks, kThreads), stream, all, workspace);
}

}  // namespace pixrush::ops::resize
