// From pixels to the samples of a pass's blocks: libjpeg-turbo's colour conversion, downsampling
// and edges, to the last bit.
#pragma once

#include "formats/jpeg/encode/read_pixels.cuh"
#include "gpu/device/intrinsics.cuh"
#include "pixel/ycbcr.hpp"

namespace pixrush::jpeg::encoder {

// Two words a row. With the spare ones, lanes that each read a block meet in no bank.
struct alignas(16) SampleBlock {
  u32 words[kBlockSamples / 4 + 4];
};

// Eight samples of each of two rows, in half words, so that they can be summed. For each row and
// each four samples, the two at even places and the two at odd places.
struct Spread {
  u32 even[2][2];
  u32 odd[2][2];

  [[nodiscard]] __device__ __forceinline__ u32 packed(int row, int half) const {
    return even[row][half] + (odd[row][half] << 8);
  }
};

constexpr u32 kLowBytes = 0x00FF00FF;

__device__ __forceinline__ Spread spread(const Rows<2>& rows) {
  Spread samples;
#pragma unroll
  for (int quad = 0; quad < 4; ++quad) {
    samples.even[quad / 2][quad % 2] = rows.words[quad / 2][quad % 2] & kLowBytes;
    samples.odd[quad / 2][quad % 2] = rows.words[quad / 2][quad % 2] >> 8 & kLowBytes;
  }
  return samples;
}

// (kRed R + kGreen G + kBlue B + kOffset) >> 16, which must be from 0 to 255.
template <class Weight, int kRed, int kGreen, int kBlue, u32 kOffset>
__device__ __forceinline__ Spread weigh(const Rows<6>& pixels, bool blue_first) {
  const auto pair = [blue_first](int low, int high, int other_low, int other_high) {
    return blue_first ? gpu::half_words(other_low, other_high) : gpu::half_words(low, high);
  };
  // A pixel lies in two half words: in all of the first and half of the second, or the reverse.
  const u32 even[] = {pair(kRed, kGreen, kBlue, kGreen), pair(kBlue, 0, kRed, 0)};
  const u32 odd[] = {pair(0, kRed, 0, kBlue), pair(kGreen, kBlue, kGreen, kRed)};
  const auto low = [](u32 weights, u32 bytes, u32 sum) {
    return gpu::dot_pair<Weight, 0>(weights, bytes, sum);
  };
  const auto high = [](u32 weights, u32 bytes, u32 sum) {
    return gpu::dot_pair<Weight, 1>(weights, bytes, sum);
  };
  Spread samples;
#pragma unroll
  for (int quad = 0; quad < 4; ++quad) {
    const u32* in = &pixels.words[quad / 2][quad % 2 * 3];
    const u32 sums[] = {high(even[1], in[0], low(even[0], in[0], kOffset)),
                        low(odd[1], in[1], high(odd[0], in[0], kOffset)),
                        low(even[1], in[2], high(even[0], in[1], kOffset)),
                        high(odd[1], in[2], low(odd[0], in[2], kOffset))};
    samples.even[quad / 2][quad % 2] = __byte_perm(sums[0], sums[2], 0x7632);
    samples.odd[quad / 2][quad % 2] = __byte_perm(sums[1], sums[3], 0x7632);
  }
  return samples;
}

// BT.601's weights, in 16 bits.
__device__ __forceinline__ Spread luma_of(const Rows<6>& pixels, bool blue_first) {
  return weigh<u16, 19595, 38470, 7471, 1 << 15>(pixels, blue_first);
}

// A weight of one half fits a signed half word only if it is negative. So this finds 255 less the
// chroma, and subtracts that.
template <pixel::PrimaryWeights kOf>
__device__ __forceinline__ Spread chroma_of(const Rows<6>& pixels, bool blue_first) {
  constexpr u32 kOffset = (128 << 16) + (1 << 15) - 1;
  Spread samples =
      weigh<i16, -kOf.red, -kOf.green, -kOf.blue, 0xFFFFFF - kOffset>(pixels, blue_first);
#pragma unroll
  for (int quad = 0; quad < 4; ++quad) {
    samples.even[quad / 2][quad % 2] = kLowBytes - samples.even[quad / 2][quad % 2];
    samples.odd[quad / 2][quad % 2] = kLowBytes - samples.odd[quad / 2][quad % 2];
  }
  return samples;
}

// Where eight columns of two rows go within their MCU.
struct Spot {
  SampleBlock* blocks;
  u32 across;  // The MCU's size, in blocks.
  u32 down;
  u32 column;  // In blocks.
  u32 row_pair;

  // Below the image `repeats` the lower row.
  __device__ __forceinline__ void store_first(const Spread& samples, bool repeats) const {
    const uint2 lower = {samples.packed(1, 0), samples.packed(1, 1)};
    const uint2 upper = repeats ? lower : uint2{samples.packed(0, 0), samples.packed(0, 1)};
    *reinterpret_cast<uint4*>(&blocks[row_pair / 4 * across + column].words[row_pair % 4 * 4]) = {
        upper.x, upper.y, lower.x, lower.y};
  }

  // The rounding alternates from column to column, where two are averaged.
  __device__ __forceinline__ void store_other(u32 component, const Spread& samples) const {
    u32* words = blocks[across * down + component - 1].words;
    const auto& [even, odd] = samples;
    if (across == 2 && down == 2) {
      const auto mean = [&](int half) {
        return (samples.even[0][half] + samples.odd[0][half] + samples.even[1][half] +
                samples.odd[1][half] + gpu::half_words(1, 2)) >>
               2;
      };
      words[2 * row_pair + column] = __byte_perm(mean(0), mean(1), 0x6420);
    } else if (across == 2) {
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        const u32 left = (even[row][0] + odd[row][0] + gpu::half_words(0, 1)) >> 1;
        const u32 right = (even[row][1] + odd[row][1] + gpu::half_words(0, 1)) >> 1;
        words[4 * row_pair + 2 * row + column] = __byte_perm(left, right, 0x6420);
      }
    } else if (down == 2) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const u32 evens = (even[0][half] + even[1][half] + gpu::half_words(1, 1)) >> 1;
        const u32 odds = (odd[0][half] + odd[1][half] + gpu::half_words(1, 1)) >> 1;
        words[2 * row_pair + half] = __byte_perm(evens, odds, 0x6240);
      }
    } else {
      *reinterpret_cast<uint4*>(&words[4 * row_pair]) = {
          samples.packed(0, 0), samples.packed(0, 1), samples.packed(1, 0), samples.packed(1, 1)};
    }
  }

  __device__ __forceinline__ void store_colors(const Rows<6>& pixels, bool blue_first,
                                               bool repeats) const {
    store_first(luma_of(pixels, blue_first), repeats);
    store_other(1, chroma_of<pixel::cb_from_primaries()>(pixels, blue_first));
    store_other(2, chroma_of<pixel::cr_from_primaries()>(pixels, blue_first));
  }
};

struct McuPlace {
  u32 column;
  u32 row;
};

__device__ __forceinline__ McuPlace place_of(const Frame& frame, u32 mcu) {
  const u32 row = __umulhi(mcu, frame.over_mcus_across);  // This may be one too low.
  const u32 column = mcu - row * frame.mcus_across;
  return column < frame.mcus_across ? McuPlace{column, row}
                                    : McuPlace{column - frame.mcus_across, row + 1};
}

// A lane's share of filling a pass's blocks: a column of eight pixels, and some of its row pairs.
template <bool kHasAlpha>
class Filler {
 public:
  __device__ __forceinline__ Filler(const Frame& frame, u32 lane) {
    const u32 columns = frame.mcus_per_pass * frame.across;
    column_ = lane % columns;
    step_ = gpu::kWarpSize / columns;
    first_pair_ = lane / columns < step_ ? lane / columns : kBlockSide;
  }

  // The whole warp calls this.
  __device__ __forceinline__ void fill(const Frame& frame, u32 first_mcu,
                                       SampleBlock* blocks) const {
    const Samples& samples = frame.samples;
    const u32 slot = column_ >> (frame.across - 1);
    const u32 mcu = first_mcu + slot;
    const Spot spot{blocks + slot * frame.blocks_per_mcu, frame.across, frame.down,
                    column_ & (frame.across - 1), first_pair_};
    const McuPlace place = place_of(frame, mcu);
    const u32 left = (place.column * spot.across + spot.column) * kBlockSide;
    const u32 top = place.row * spot.down * kBlockSide;
    // Whole words would reach out of the image from its first MCU, and from its last two.
    const bool is_inside = samples.is_plain && mcu > 0 && mcu + 2 < frame.mcus &&
                           left + kBlockSide <= samples.width &&
                           top + spot.down * kBlockSide <= samples.height;
    if (__ballot_sync(gpu::kAllLanes, is_inside) != gpu::kAllLanes) {
      if (mcu < frame.mcus) {
        fill_anywhere(frame, spot, left, top);
      }
    } else if (spot.across == 2 && spot.down == 2) {  // The usual sampling gets code of its own.
      fill_inside(frame, {spot.blocks, 2, 2, spot.column, spot.row_pair}, left, top);
    } else {
      fill_inside(frame, spot, left, top);
    }
  }

 private:
  // It takes a third fewer instructions than the general way.
  __device__ __forceinline__ void fill_inside(const Frame& frame, Spot spot, u32 left,
                                              u32 top) const {
    const std::ptrdiff_t pitch = frame.samples.pitch_bytes;
    const bool aligned = frame.samples.aligned;
    const bool blue_first = frame.samples.blue_first;
    const u32 pass_bytes = frame.mcus_per_pass * spot.across * kBlockSide * 3;
    const u8* upper = frame.samples.data + (top + 2 * spot.row_pair) * pitch + left * 3;
#pragma unroll 1
    for (; spot.row_pair < kBlockSide / 2 * spot.down; spot.row_pair += step_) {
      const Rows<6> pixels = read_rows<6>({upper, upper + pitch}, aligned);
      gpu::prefetch_far(upper + pass_bytes);  // For the next pass, which gains 2.5%.
      gpu::prefetch_far(upper + pitch + pass_bytes);
      upper += 2 * step_ * pitch;
      spot.store_colors(pixels, blue_first, false);
    }
  }

  __device__ __forceinline__ void fill_anywhere(const Frame& frame, Spot spot, u32 left,
                                                u32 top) const {
    const Samples samples = frame.samples;
    // Below the image it is the last row after downsampling that repeats.
    const u32 last_upper = (samples.height - 1) & -spot.down;
#pragma unroll 1
    for (; spot.row_pair < kBlockSide / 2 * spot.down; spot.row_pair += step_) {
      const u32 y = top + 2 * spot.row_pair;
      const Window<kHasAlpha> window(samples, left, min(y, last_upper),
                                     min(y + 1, samples.height - 1));
      if (samples.converts) {
        spot.store_colors(window.read_colors(), samples.blue_first, y >= samples.height);
      } else {
        fill_unconverted(window, frame.components, spot, y >= samples.height);
      }
    }
  }

  __device__ __forceinline__ static void fill_unconverted(const Window<kHasAlpha>& window,
                                                          u32 components, const Spot& spot,
                                                          bool repeats) {
#pragma unroll 1
    for (u32 component = 0; component < components; ++component) {
      Rows<2> channel[1];
      window.read_channels(component, channel);
      if (component == 0) {
        spot.store_first(spread(channel[0]), repeats);
      } else {
        spot.store_other(component, spread(channel[0]));
      }
    }
  }

  u32 column_;
  u32 first_pair_;
  u32 step_;
};

}  // namespace pixrush::jpeg::encoder
