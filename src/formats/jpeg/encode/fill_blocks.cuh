// Turns pixels into the samples of a pass's blocks. Colour conversion, downsampling and edge
// padding are bit-exact with libjpeg-turbo.
#pragma once

#include "formats/jpeg/encode/read_pixels.cuh"
#include "gpu/device/intrinsics.cuh"
#include "pixel/ycbcr.hpp"

namespace pixrush::jpeg::encoder {

// A row takes two words. The padding avoids bank conflicts when each lane reads one block.
struct alignas(16) SampleBlock {
  u32 words[kBlockSamples / 4 + 4];
};

// Eight samples of each of two rows, in half words so that they can be summed. Each group of four
// samples has a word for its even columns and a word for its odd columns.
struct UnpackedRows {
  u32 even[2][2];
  u32 odd[2][2];

  [[nodiscard]] __device__ __forceinline__ u32 packed(int row, int half) const {
    return even[row][half] + (odd[row][half] << 8);
  }
};

constexpr u32 kLowBytes = 0x00FF00FF;

__device__ __forceinline__ UnpackedRows unpack(const Rows<2>& rows) {
  UnpackedRows samples;
#pragma unroll
  for (int quad = 0; quad < 4; ++quad) {
    samples.even[quad / 2][quad % 2] = rows.words[quad / 2][quad % 2] & kLowBytes;
    samples.odd[quad / 2][quad % 2] = rows.words[quad / 2][quad % 2] >> 8 & kLowBytes;
  }
  return samples;
}

// Computes (kRed R + kGreen G + kBlue B + kOffset) >> 16, which must be from 0 to 255.
template <class Weight, int kRed, int kGreen, int kBlue, u32 kOffset>
__device__ __forceinline__ UnpackedRows weighted_sum(const Rows<6>& pixels, bool blue_first) {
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
  UnpackedRows samples;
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

// The weights are those of BT.601, in 16 bits.
__device__ __forceinline__ UnpackedRows luma_of(const Rows<6>& pixels, bool blue_first) {
  return weighted_sum<u16, 19595, 38470, 7471, 1 << 15>(pixels, blue_first);
}

// A weight of one half fits a signed half word only if it is negative. So this computes 255 minus
// the chroma, and subtracts that from 255.
template <pixel::PrimaryWeights kOf>
__device__ __forceinline__ UnpackedRows chroma_of(const Rows<6>& pixels, bool blue_first) {
  constexpr u32 kOffset = (128 << 16) + (1 << 15) - 1;
  UnpackedRows samples =
      weighted_sum<i16, -kOf.red, -kOf.green, -kOf.blue, 0xFFFFFF - kOffset>(pixels, blue_first);
#pragma unroll
  for (int quad = 0; quad < 4; ++quad) {
    samples.even[quad / 2][quad % 2] = kLowBytes - samples.even[quad / 2][quad % 2];
    samples.odd[quad / 2][quad % 2] = kLowBytes - samples.odd[quad / 2][quad % 2];
  }
  return samples;
}

// Writes eight columns of two rows into their MCU.
struct McuWriter {
  SampleBlock* blocks;
  u32 across;  // The MCU's size, in blocks.
  u32 down;
  u32 column;  // The column counts blocks.
  u32 row_pair;

  // `repeats` stores the lower row twice, for rows below the image.
  __device__ __forceinline__ void store_first(const UnpackedRows& samples, bool repeats) const {
    const uint2 lower = {samples.packed(1, 0), samples.packed(1, 1)};
    const uint2 upper = repeats ? lower : uint2{samples.packed(0, 0), samples.packed(0, 1)};
    *reinterpret_cast<uint4*>(&blocks[row_pair / 4 * across + column].words[row_pair % 4 * 4]) = {
        upper.x, upper.y, lower.x, lower.y};
  }

  // Where two columns are averaged, the rounding bias alternates from column to column.
  __device__ __forceinline__ void store_other(u32 component, const UnpackedRows& samples) const {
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

struct McuPosition {
  u32 column;
  u32 row;
};

__device__ __forceinline__ McuPosition position_of(const Frame& frame, u32 mcu) {
  const u32 row = __umulhi(mcu, frame.reciprocal_mcus_across);  // This may be one too low.
  const u32 column = mcu - row * frame.mcus_across;
  return column < frame.mcus_across ? McuPosition{column, row}
                                    : McuPosition{column - frame.mcus_across, row + 1};
}

// A lane's part in filling a pass's blocks: some of the row pairs of a column eight pixels wide.
template <bool kHasAlpha>
class BlockFiller {
 public:
  __device__ __forceinline__ BlockFiller(const Frame& frame, u32 lane) {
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
    const McuWriter writer{blocks + slot * frame.blocks_per_mcu, frame.across, frame.down,
                           column_ & (frame.across - 1), first_pair_};
    const McuPosition position = position_of(frame, mcu);
    const u32 left = (position.column * writer.across + writer.column) * kBlockSide;
    const u32 top = position.row * writer.down * kBlockSide;
    // Whole words would reach out of the image from its first MCU, and from its last two.
    const bool is_inside = samples.is_packed_rgb && mcu > 0 && mcu + 2 < frame.mcus &&
                           left + kBlockSide <= samples.width &&
                           top + writer.down * kBlockSide <= samples.height;
    if (__ballot_sync(gpu::kAllLanes, is_inside) != gpu::kAllLanes) {
      if (mcu < frame.mcus) {
        fill_anywhere(frame, writer, left, top);
      }
    } else if (writer.across == 2 && writer.down == 2) {  // The usual sampling is specialised.
      fill_inside(frame, {writer.blocks, 2, 2, writer.column, writer.row_pair}, left, top);
    } else {
      fill_inside(frame, writer, left, top);
    }
  }

 private:
  // This path takes a third fewer instructions than fill_anywhere().
  __device__ __forceinline__ void fill_inside(const Frame& frame, McuWriter writer, u32 left,
                                              u32 top) const {
    const std::ptrdiff_t pitch = frame.samples.pitch_bytes;
    const bool aligned = frame.samples.aligned;
    const bool blue_first = frame.samples.blue_first;
    const u32 pass_bytes = frame.mcus_per_pass * writer.across * kBlockSide * 3;
    const u8* upper = frame.samples.data + (top + 2 * writer.row_pair) * pitch + left * 3;
#pragma unroll 1
    for (; writer.row_pair < kBlockSide / 2 * writer.down; writer.row_pair += step_) {
      const Rows<6> pixels = read_rows<6>({upper, upper + pitch}, aligned);
      gpu::prefetch_l2(upper + pass_bytes);  // Prefetching the next pass gains 2.5%.
      gpu::prefetch_l2(upper + pitch + pass_bytes);
      upper += 2 * step_ * pitch;
      writer.store_colors(pixels, blue_first, false);
    }
  }

  __device__ __forceinline__ void fill_anywhere(const Frame& frame, McuWriter writer, u32 left,
                                                u32 top) const {
    const Samples samples = frame.samples;
    // Below the image, the last row after downsampling is replicated.
    const u32 last_upper = (samples.height - 1) & -writer.down;
#pragma unroll 1
    for (; writer.row_pair < kBlockSide / 2 * writer.down; writer.row_pair += step_) {
      const u32 y = top + 2 * writer.row_pair;
      const Window<kHasAlpha> window(samples, left, min(y, last_upper),
                                     min(y + 1, samples.height - 1));
      if (samples.converts) {
        writer.store_colors(window.read_colors(), samples.blue_first, y >= samples.height);
      } else {
        fill_unconverted(window, frame.components, writer, y >= samples.height);
      }
    }
  }

  __device__ __forceinline__ static void fill_unconverted(const Window<kHasAlpha>& window,
                                                          u32 components, const McuWriter& writer,
                                                          bool repeats) {
#pragma unroll 1
    for (u32 component = 0; component < components; ++component) {
      Rows<2> channel[1];
      window.read_channels(component, channel);
      if (component == 0) {
        writer.store_first(unpack(channel[0]), repeats);
      } else {
        writer.store_other(component, unpack(channel[0]));
      }
    }
  }

  u32 column_;
  u32 first_pair_;
  u32 step_;
};

struct BlockCorner {
  u32 left;
  u32 top;
};

__device__ __forceinline__ BlockCorner corner_of(const Frame& frame, u32 mcu, McuBlock mcu_block) {
  const Component& plane = frame.planes[mcu_block.component];
  const McuPosition position = position_of(frame, mcu);
  return {(position.column * plane.across + mcu_block.column) * kBlockSide,
          (position.row * plane.down + mcu_block.row) * kBlockSide};
}

// Returns whether a block overlaps its plane. Other blocks are dummies that only pad their MCU.
__device__ __forceinline__ bool has_samples(const Frame& frame, u32 mcu, McuBlock mcu_block) {
  const Component& plane = frame.planes[mcu_block.component];
  const BlockCorner corner = corner_of(frame, mcu, mcu_block);
  return corner.left < plane.width && corner.top < plane.height;
}

// Reads a block of a plane that is already subsampled. The block must have samples. The last
// samples are replicated past the plane's edges.
__device__ __forceinline__ void read_block(const Frame& frame, u32 mcu, McuBlock mcu_block,
                                           SampleBlock& block) {
  using enum Component::Access;
  const Component plane = frame.planes[mcu_block.component];
  const auto [left, top] = corner_of(frame, mcu, mcu_block);
  const u32 last = plane.width - 1 - left;
  const Component::Access access = last >= kBlockSide - 1 ? plane.access : bytes;
  const u32 skew = mcu_block.component == 2 ? 1 : 0;  // The offset of Cr within a pair.
#pragma unroll 2
  for (u32 y = 0; y < kBlockSide; ++y) {
    const u8* row = frame.samples.data + (plane.offset_bytes + left * plane.step_bytes +
                                          min(top + y, plane.height - 1) * plane.pitch_bytes);
    uint2 samples{};
    if (access == words) {
      samples = __ldg(reinterpret_cast<const uint2*>(row));
    } else if (access == pairs) {
      const uint2 first = __ldg(reinterpret_cast<const uint2*>(row - skew));
      const uint2 second = __ldg(reinterpret_cast<const uint2*>(row - skew) + 1);
      const u32 selector = 0x6420 + skew * 0x1111;
      samples = {__byte_perm(first.x, first.y, selector),
                 __byte_perm(second.x, second.y, selector)};
    } else {
#pragma unroll
      for (u32 x = 0; x < kBlockSide / 2; ++x) {
        samples.x |= u32{__ldg(row + min(x, last) * plane.step_bytes)} << 8 * x;
        samples.y |= u32{__ldg(row + min(x + 4, last) * plane.step_bytes)} << 8 * x;
      }
    }
    block.words[2 * y] = samples.x;
    block.words[2 * y + 1] = samples.y;
  }
}

}  // namespace pixrush::jpeg::encoder
