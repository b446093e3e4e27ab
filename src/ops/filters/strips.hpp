// The shapes of the kernels in which a warp walks down a strip of an image. They serve the common
// small convolutions, which are bound by memory.
#pragma once

#include "gpu/driver/needs_cuda.hpp"
#include "ops/filters/launch.hpp"

namespace pixrush::ops::filters {

constexpr int kStripWarps = 4;  // Of a block. They share its weights.
constexpr int kGroupRows = 4;   // So many are loaded, and made, at a time.

// A warp's shared memory: the groups of rows that it works on and that are on their way.
template <int kSampleBytes>
struct Ring {
  static constexpr int kStages = kSampleBytes == 4 ? 3 : 4;
  static constexpr int kCopiedBytes = (kSampleBytes + 1) * kTileSamples;
  // A row starts anywhere in its first 16 bytes. With bytes, the last that are read are not used.
  static constexpr int kPitchBytes = kCopiedBytes + (kSampleBytes == 1 ? 16 : 0);
  static constexpr int kMaxReach = (kCopiedBytes - 15) / kSampleBytes - kTileSamples;

  alignas(16) u8 rows[kStages * kGroupRows * kPitchBytes];
  alignas(16) u32 starts[kStages][kGroupRows];  // Where in `rows` each one's first sample is.
  int sources[kMaxReach + 16 / kSampleBytes];   // Of the samples that are not copied.
};

// Each height has code of its own. A kernel takes the next, with zeros for the rest.
using WholeHeights = std::integer_sequence<int, 3, 5, 7, 11, 15>;
using SeparableHeights = std::integer_sequence<int, 3, 7, 15, 31>;
using GraySquareHeights = std::integer_sequence<int, 3, 5>;
using SquareHeights = std::integer_sequence<int, 3, 5, 7>;

// It is 0 if there is none.
template <int... kHeights>
constexpr int next_height(std::integer_sequence<int, kHeights...> /*heights*/, int height) {
  for (const int next : {kHeights...}) {
    if (next >= height) {
      return next;
    }
  }
  return 0;
}

template <int... kHeights, class Visit>
void with_height(std::integer_sequence<int, kHeights...> /*heights*/, int height,
                 const Visit& visit) {
  ((height == kHeights ? visit(std::integral_constant<int, kHeights>{}) : void()), ...);
}

// As many blocks of a multiprocessor as leave a thread the registers for its sums and weights.
constexpr int resident_blocks(Variant variant) {
  constexpr int kOtherRegisters = 64;
  const auto [method, height] = variant;
  const int sums = (height + kGroupRows - 1) * (method == Method::bytes ? 8 : 4);
  const int weights = method == Method::squares ? height * height : 0;
  const int fitting = 512 / (kOtherRegisters + sums + weights);
  return fitting < 4 ? fitting : 4;
}

// A longer strip saves little of the rows that two share, and holds up the launch's end. Where
// memory is the bound, it also matters that the warps sweep it in order: 3 x 3 floats gain 15%.
constexpr int longest_strip_rows(Variant variant) {
  if (variant.method != Method::squares || variant.height > 5) {
    return 160;
  }
  return variant.height == 3 ? 6 : 16;
}

// ---- multiply_bands(), on tensor cores

// A row of the left factor gives results for so many neighbouring samples, from 32 bytes a step.
constexpr int kBandSamples = 16;
constexpr int kStepBytes = 32;
constexpr int kMaxSteps = 4;

// A band is one row of weights, spread out to the samples that they meet, behind kLead zeros. A
// column of the right factor is that, moved on. Bytes have two planes of bands: the weights' low
// bytes, and their high ones. The table has them by row and by plane, and then for a separable
// kernel the weights down, as floats.
struct Bands {
  static constexpr int kLead = kBandSamples - 1;

  int sample_bytes;
  int steps;

  // The last column is moved on by 13 samples.
  PIXRUSH_HOST_DEVICE static constexpr Bands of(const Setting& setting) {
    return {setting.sample_bytes,
            divide_up((kBandSamples - 2 + setting.reach()) * setting.sample_bytes, kStepBytes)};
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int planes() const { return 2 / sample_bytes; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int words_each() const {
    return (kBandSamples * sample_bytes + steps * kStepBytes) / 4;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int row_words() const {
    return planes() * words_each();
  }
  // Of the right factors for one row of weights, in shared memory.
  [[nodiscard]] constexpr size_t factor_bytes() const { return size_t{256} * steps * planes(); }
};

PIXRUSH_NEEDS_CUDA(void multiply_bands(const Launch& launch, gpu::Workspace workspace,
                                       Stream stream));

// ---- sum_squares(), for what is_small_square(). Its weights are row by row.

PIXRUSH_NEEDS_CUDA(void sum_squares(const Launch& launch, gpu::Workspace workspace, Stream stream));
// The same on one channel, where rows are whole aligned vectors. A strip is one group of rows.
PIXRUSH_NEEDS_CUDA(void sum_gray_squares(const Launch& launch, gpu::Workspace workspace,
                                         Stream stream));

}  // namespace pixrush::ops::filters
