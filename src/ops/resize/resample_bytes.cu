// The horizontal and vertical passes on 8-bit samples. Both gather the four taps of a group in one
// word, and multiply that word by the three bytes of the weights in three dot products.
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"
#include "ops/resize/job.hpp"
#include "ops/samples.hpp"
#include "ops/words.cuh"

namespace pixrush::ops::resize {
namespace resample_bytes_kernel {

// No member has an initialiser, since nvcc 13.0 applies them only to the first row of a 2D array.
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

// The addresses of an image that may be read.
struct Bounds {
  const u8* first;
  const u8* end;

  __device__ __forceinline__ Bounds(const Rows& rows, int channels)
      : first(rows.data),
        end(rows.row(rows.height - 1) + static_cast<size_t>(rows.width) * channels) {}
  // Returns whether all aligned words that a load in [from, to) touches lie within the bounds.
  [[nodiscard]] __device__ __forceinline__ bool covers(const u8* from, const u8* to) const {
    return from - first >= static_cast<int>(reinterpret_cast<size_t>(from) % 4) && end - to >= 4;
  }
};

enum class LoadMode { aligned, shifted, bytewise };

// Loads words from an address that is as aligned as `kMode` says. In bytewise mode, bytes from
// `end` on read as 0.
template <LoadMode kMode, int kCount>
__device__ __forceinline__ Words<kCount> load(const u8* at, const u8* end) {
  Words<kCount> words{};
  if constexpr (kMode == LoadMode::aligned) {
    const uint2 pair = __ldg(reinterpret_cast<const uint2*>(at));
    words = {{pair.x, pair.y}};
  } else if constexpr (kMode == LoadMode::shifted) {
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

// Applies change(color, alpha) to a word of whole pixels whose last channel is alpha.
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

__device__ __forceinline__ u32 unpremultiply(u32 word, int channels) {
  return with_alpha(word, channels, [](u32 a, u32 b) { return unpremultiplied(a, b); });
}

// Deinterleaves four pixels into one word for each channel.
template <int kChannels>
__device__ __forceinline__ Words<kChannels> deinterleave(const Words<kChannels>& pixels) {
  const u32* in = pixels.of;
  if constexpr (kChannels == 1) {
    return pixels;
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

// The taps and weights of one output position, which several rows may share.
struct TapCursor {
  const u8* at;  // The first tap.
  size_t pitch_bytes;
  const u8* end;
  const uint4* weights;
  int weight_stride;  // The distance from one group of weights to the next.
  int taps;
  bool premultiplies;
};

// This many rows share each load of weights, and have their loads in flight together.
constexpr int kRowsAtOnce = 4;

template <LoadMode kMode, int kChannels, int kRows>
__device__ __forceinline__ Words<kRows> resample_horizontal(TapCursor cursor) {
  Sum sums[kRows][4] = {};
  for (int tap = 0; tap < cursor.taps; tap += kGroupTaps) {
    const uint4 weights = __ldg(cursor.weights);
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      auto pixels = load<kMode, kChannels>(cursor.at + row * cursor.pitch_bytes, cursor.end);
      if (kChannels % 2 == 0 && cursor.premultiplies) {
        premultiply(pixels, kChannels);
      }
      const Words<kChannels> channels = deinterleave(pixels);
#pragma unroll
      for (int c = 0; c < kChannels; ++c) {
        sums[row][c].add(channels.of[c], weights);
      }
    }
    cursor.at += kGroupTaps * kChannels;
    cursor.weights += cursor.weight_stride;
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
__device__ __forceinline__ Words<kRowsAtOnce> resample_rows_horizontal(TapCursor cursor,
                                                                       const Bounds& bounds,
                                                                       int rows) {
  const size_t bytes = round_up(cursor.taps, kGroupTaps) * kChannels;
  if (rows >= kRowsAtOnce &&
      bounds.covers(cursor.at, cursor.at + (kRowsAtOnce - 1) * cursor.pitch_bytes + bytes)) {
    return resample_horizontal<LoadMode::shifted, kChannels, kRowsAtOnce>(cursor);
  }
  Words<kRowsAtOnce> pixels{};
#pragma unroll 1
  for (int row = 0; row < min(rows, kRowsAtOnce); ++row, cursor.at += cursor.pitch_bytes) {
    const u32 pixel = resample_horizontal<LoadMode::bytewise, kChannels, 1>(cursor).of[0];
#pragma unroll
    for (int i = 0; i < kRowsAtOnce; ++i) {
      pixels.of[i] = i == row ? pixel : pixels.of[i];
    }
  }
  return pixels;
}

// Each lane stores one pixel of a row. `remaining` counts the pixels from there to the row's end.
template <int kChannels>
__device__ __forceinline__ void store_pixel(u8* at, u32 pixel, int remaining) {
  const auto address = reinterpret_cast<size_t>(at);
  if constexpr (kChannels == 3) {
    // Four lanes store three words. Byte stores would write each cache sector three times.
    const int quad_lane = static_cast<int>(threadIdx.x % 4);
    const u32 next = gpu::shuffle(pixel, threadIdx.x + 1);
    if (remaining + quad_lane >= 4 && (address + quad_lane) % 4 == 0) {
      if (quad_lane < 3) {
        *reinterpret_cast<u32*>(at + quad_lane) =
            __funnelshift_r(pixel << 8, next, 8 * quad_lane + 8);
      }
      return;
    }
  } else if constexpr (kChannels > 1) {
    using Pixel = std::conditional_t<kChannels == 2, u16, u32>;
    if (remaining > 0 && address % kChannels == 0) {
      *reinterpret_cast<Pixel*>(at) = static_cast<Pixel>(pixel);
      return;
    }
  }
#pragma unroll
  for (int c = 0; c < kChannels; ++c) {
    if (remaining > 0) {
      at[c] = static_cast<u8>(pixel >> 8 * c);
    }
  }
}

// One thread computes kHorizontalRows rows of one output column.
template <int kChannels>
__global__ void __launch_bounds__(kThreads)
    horizontal_pass(const __grid_constant__ PassBatch batch, gpu::Workspace workspace) {
  const auto [pass, block] = batch.locate(workspace, blockIdx.x);
  const Rows in = pass.in.resolve(workspace);
  const Rows out = pass.out.resolve(workspace);
  const u32 warp = block * (kThreads / gpu::kWarpSize) + threadIdx.x / gpu::kWarpSize;
  const u32 warps_per_row = divide_up<u32>(out.width, gpu::kWarpSize);
  const auto x =
      static_cast<int>(warp % warps_per_row * gpu::kWarpSize + threadIdx.x % gpu::kWarpSize);
  const u32 top = warp / warps_per_row * kHorizontalRows;
  const int output = min(x, out.width - 1);
  const Taps taps = workspace[pass.table.taps][output];
  const Bounds bounds(in, kChannels);
#pragma unroll 1
  for (u32 next = top; next < min(top + kHorizontalRows, out.height); next += kRowsAtOnce) {
    const auto y = static_cast<int>(next);
    const Words<kRowsAtOnce> pixels = resample_rows_horizontal<kChannels>(
        {in.row(y) + static_cast<size_t>(taps.first) * kChannels, in.pitch_bytes, bounds.end,
         reinterpret_cast<const uint4*>(workspace[pass.table.weights]) + output, out.width,
         taps.count, pass.premultiplies},
        bounds, out.height - y);
    u8* at = out.row(y) + static_cast<size_t>(x) * kChannels;
#pragma unroll
    for (int row = 0; row < kRowsAtOnce; ++row, at += out.pitch_bytes) {
      const bool unpremultiplies = kChannels % 2 == 0 && pass.unpremultiplies;
      if (row < out.height - y) {
        store_pixel<kChannels>(
            at, unpremultiplies ? unpremultiply(pixels.of[row], kChannels) : pixels.of[row],
            out.width - x);
      }
    }
  }
  if (const u32 lane = threadIdx.x % gpu::kWarpSize;
      lane < pass.padding_bytes && warp % warps_per_row == warps_per_row - 1) {
    for (u32 y = top; y < min(top + kHorizontalRows, out.height); ++y) {
      out.row(static_cast<int>(y))[static_cast<size_t>(out.width) * kChannels + lane] = 0;
    }
  }
}

constexpr int kVerticalWords = kVerticalBytes / 4;

template <LoadMode kMode, bool kHasAlpha>
__device__ __forceinline__ Words<kVerticalWords> resample_vertical(TapCursor cursor, int channels) {
  Sum sums[kVerticalWords][4] = {};
  for (int remaining = cursor.taps; remaining > 0;
       remaining -= kGroupTaps, cursor.weights += cursor.weight_stride) {
    const uint4 weights = __ldg(cursor.weights);
    Words<kVerticalWords> rows[kGroupTaps] = {};
#pragma unroll
    for (int tap = 0; tap < kGroupTaps; ++tap, cursor.at += cursor.pitch_bytes) {
      if (tap < remaining) {
        rows[tap] = load<kMode, kVerticalWords>(cursor.at, cursor.end);
      }
      if (kHasAlpha && cursor.premultiplies) {
        premultiply(rows[tap], channels);
      }
    }
#pragma unroll
    for (int word = 0; word < kVerticalWords; ++word) {
      const Words<4> columns = deinterleave<4>(
          {{rows[0].of[word], rows[1].of[word], rows[2].of[word], rows[3].of[word]}});
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        sums[word][i].add(columns.of[i], weights);
      }
    }
  }
  Words<kVerticalWords> words{};
#pragma unroll
  for (int word = 0; word < kVerticalWords; ++word) {
    const Sum* sum = sums[word];
    words.of[word] =
        gpu::pack_saturated(sum[0].value(), sum[1].value(), sum[2].value(), sum[3].value());
  }
  return words;
}

__device__ __forceinline__ void store_bytes(u8* at, const Words<kVerticalWords>& words,
                                            size_t remaining) {
  if (remaining >= kVerticalBytes && reinterpret_cast<size_t>(at) % kVerticalBytes == 0) {
    *reinterpret_cast<uint2*>(at) = {words.of[0], words.of[1]};
    return;
  }
#pragma unroll
  for (u32 i = 0; i < kVerticalBytes; ++i) {
    if (i < remaining) {
      at[i] = static_cast<u8>(words.of[i / 4] >> 8 * (i % 4));
    }
  }
}

// One thread computes kVerticalRows rows of kVerticalBytes bytes, whichever channels they are.
template <bool kHasAlpha>
__global__ void __launch_bounds__(kThreads)
    vertical_pass(const __grid_constant__ PassBatch batch, gpu::Workspace workspace) {
  const auto [pass, block] = batch.locate(workspace, blockIdx.x);
  const Rows in = pass.in.resolve(workspace);
  const Rows out = pass.out.resolve(workspace);
  const size_t row_bytes = static_cast<size_t>(out.width) * pass.channels;
  const u32 thread = block * kThreads + threadIdx.x;
  const auto threads_per_row = static_cast<u32>(divide_up(row_bytes, kVerticalBytes));
  const size_t x = static_cast<size_t>(thread % threads_per_row) * kVerticalBytes;
  const u32 top = thread / threads_per_row * kVerticalRows;
  const Bounds bounds(in, pass.channels);
  const bool is_aligned =
      (reinterpret_cast<size_t>(in.data) | in.pitch_bytes) % kVerticalBytes == 0;
#pragma unroll 1
  for (u32 y = top; y < min(top + kVerticalRows, out.height); ++y) {
    const Taps taps = workspace[pass.table.taps][y];
    const TapCursor cursor{in.row(taps.first) + x,
                           in.pitch_bytes,
                           bounds.end,
                           reinterpret_cast<const uint4*>(workspace[pass.table.weights]) + y,
                           out.height,
                           taps.count,
                           pass.premultiplies};
    Words<kVerticalWords> words{};
    if (!bounds.covers(cursor.at, cursor.at + (taps.count - 1) * in.pitch_bytes + kVerticalBytes)) {
      words = resample_vertical<LoadMode::bytewise, kHasAlpha>(cursor, pass.channels);
    } else if (!kHasAlpha && is_aligned) {
      words = resample_vertical<LoadMode::aligned, false>(cursor, pass.channels);
    } else {
      words = resample_vertical<LoadMode::shifted, kHasAlpha>(cursor, pass.channels);
    }
    if (kHasAlpha && pass.unpremultiplies) {
      words = {
          {unpremultiply(words.of[0], pass.channels), unpremultiply(words.of[1], pass.channels)}};
    }
    store_bytes(out.row(static_cast<int>(y)) + x, words, row_bytes + pass.padding_bytes - x);
  }
}

}  // namespace resample_bytes_kernel

void resample_bytes(const PassBatch& batch, PassKind kind, gpu::Workspace workspace,
                    Stream stream) {
  using namespace resample_bytes_kernel;
  using Kernel = void (*)(PassBatch, gpu::Workspace);
  const Kernel horizontal[] = {horizontal_pass<1>, horizontal_pass<2>, horizontal_pass<3>,
                               horizontal_pass<4>};
  const Kernel vertical = kind.channels == 0 ? vertical_pass<false> : vertical_pass<true>;
  gpu::launch(kind.is_horizontal ? horizontal[kind.channels - 1] : vertical,
              gpu::user_stream_grid(batch.blocks, kThreads), stream, batch, workspace);
}

}  // namespace pixrush::ops::resize
