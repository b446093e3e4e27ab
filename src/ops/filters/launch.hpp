// The parameters of the CUDA convolution kernels, and the sizes of their tiles and strips.
#pragma once

#include <compare>

#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "ops/filters/params.hpp"

namespace pixrush::ops::filters {

// One image's convolution. It is small, since jobs are uploaded through kernel parameters.
struct FilterJob {
  size_t in;  // An address, or an offset in the workspace.
  size_t out;
  size_t in_pitch_bytes;
  size_t out_pitch_bytes;
  int width;
  int height;
  u32 first_word;  // The table index of the job's FilterParams, which its weights follow.
  u16 tile_rows;
  bool reads_workspace;
  bool writes_workspace;
};

constexpr u32 kParamWords = sizeof(FilterParams) / sizeof(u32);

// The FilterParams and weights of a launch. A small table is inlined in the kernel parameters,
// which saves the launch that would upload it.
struct ParamTable {
  static constexpr u32 kMaxInlined = 640;  // This holds a 15 x 15 kernel for any image.

  u32 inlined[kMaxInlined];
  gpu::Offset<u32> in_workspace;
  bool is_inlined;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 word(gpu::Workspace workspace, u32 index) const {
    return is_inlined ? inlined[index] : workspace[in_workspace][index];
  }
  // This is faster than word() where the lanes of a warp read different words.
  [[nodiscard]] PIXRUSH_HOST_DEVICE const u32* words(gpu::Workspace workspace) const {
    return is_inlined ? inlined : workspace[in_workspace];
  }
};

enum class Method {
  // convolve_tiles() runs the first two methods, which take any filter kernel.
  floats,
  wide_integers,
  // In the remaining methods, each warp filters one strip.
  small_gray_square,  // One channel in whole aligned vectors. A strip is one group of rows.
  small_square,
  bytes,
  separable_bytes,
  halves,
  separable_halves,
};

struct Variant {
  Method method;
  int height;  // The kernel height for which a strip method is instantiated.

  auto operator<=>(const Variant&) const = default;
};

struct Launch {
  gpu::BatchParams<FilterJob> jobs;
  ParamTable table;
  // For a stack, these are the strides from one of its images to the next.
  size_t in_stride_bytes;
  size_t out_stride_bytes;
  Variant variant;
  u32 shared_bytes;
  u32 multiprocessors;

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_all_inlined() const {
    return table.is_inlined && jobs.is_inlined();
  }
};

constexpr int kTileSamples = 128;  // The output width of a tile or a strip.

// ---- convolve_tiles(). The weights are row by row, or horizontal and then vertical if separable.

constexpr int kTileRows = 32;
constexpr size_t kMaxSharedBytes = 45 << 10;  // This holds the weights and the samples.
// The extra samples in each row of a tile. A wider filter kernel is split into subkernels.
constexpr int kMaxHalo = 64;
constexpr int kTilePitch = kTileSamples + kMaxHalo;
constexpr int kSubkernelWeights = (kMaxHalo + 1) * kSliceRows;

constexpr size_t tile_shared_bytes(const FilterParams& params) {
  const bool is_unsplit = params.is_separable || params.height < kSliceRows;
  const size_t rows = kTileRows + (is_unsplit ? params.height : kSliceRows) - 1;
  return (kSubkernelWeights + rows * kTilePitch) * sizeof(float);
}

// A separable kernel that does not fit takes two passes.
constexpr bool fits_one_tile(const FilterParams& params) {
  return params.halo() <= kMaxHalo && tile_shared_bytes(params) <= kMaxSharedBytes;
}

PIXRUSH_NEEDS_CUDA(void convolve_tiles(const Launch& launch, gpu::Workspace workspace,
                                       Stream stream));

// ---- The kernels in which each warp filters a vertical strip of an image. They serve the common
// small convolutions, which are memory-bound.

constexpr int kStripWarps = 4;  // The warps of a block, which share its weights.
constexpr int kGroupRows = 4;   // The rows that are loaded and computed at a time.

// A warp's ring buffer in shared memory, for the current group of rows and the groups in flight.
template <int kSampleBytes>
struct Ring {
  static constexpr int kStages = kSampleBytes == 4 ? 3 : 4;
  static constexpr int kCopiedBytes = (kSampleBytes + 1) * kTileSamples;
  // A row starts anywhere in its first 16 bytes. With 8-bit samples, the last bytes that are read
  // are not used.
  static constexpr int kPitchBytes = kCopiedBytes + (kSampleBytes == 1 ? 16 : 0);
  static constexpr int kMaxHalo = (kCopiedBytes - 15) / kSampleBytes - kTileSamples;

  alignas(16) u8 rows[kStages * kGroupRows * kPitchBytes];
  alignas(16) u32 starts[kStages][kGroupRows];  // The offset in `rows` of each row's first sample.
  int sources[kMaxHalo + 16 / kSampleBytes];    // The source of each sample that is not copied.
};

// The heights that are instantiated. A filter kernel is padded with zeros to the next height.
using DenseHeights = std::integer_sequence<int, 3, 5, 7, 11, 15>;
using SeparableHeights = std::integer_sequence<int, 3, 7, 15, 31>;
using GraySquareHeights = std::integer_sequence<int, 3, 5>;
using SquareHeights = std::integer_sequence<int, 3, 5, 7>;

// Returns the smallest listed height that is at least `height`, or 0 if there is none.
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

// Returns how many blocks fit a multiprocessor, given the registers for their sums and weights.
constexpr int resident_blocks(Variant variant) {
  constexpr int kOtherRegisters = 64;
  const auto [method, height] = variant;
  const int sums = (height + kGroupRows - 1) * (method == Method::bytes ? 8 : 4);
  const int weights = method == Method::small_square ? height * height : 0;
  const int fitting = 512 / (kOtherRegisters + sums + weights);
  return fitting < 4 ? fitting : 4;
}

// A longer strip saves little of the overlap between strips, and lengthens the launch's tail.
// Memory-bound filters also gain when the warps sweep memory in order: 3 x 3 floats gain 15%.
constexpr int max_strip_rows(Variant variant) {
  if (variant.method != Method::small_square || variant.height > 5) {
    return 160;
  }
  return variant.height == 3 ? 6 : 16;
}

// ---- convolve_banded(), on tensor cores

// A row of the left matrix yields kBandSamples adjacent outputs, and reads kStepBytes per step.
constexpr int kBandSamples = 16;
constexpr int kStepBytes = 32;
constexpr int kMaxSteps = 4;

// A band is one row of weights, spaced by the channel count, after kLead zeros. Each column of the
// right matrix is the band with a shift. Bytes have two planes of bands, for the weights' low and
// high bytes. The table holds the bands by row and by plane, followed for a separable kernel by the
// vertical weights as floats.
struct BandLayout {
  static constexpr int kLead = kBandSamples - 1;

  int sample_bytes;
  int steps;

  // The last column is shifted by 13 samples.
  PIXRUSH_HOST_DEVICE static constexpr BandLayout of(const FilterParams& params) {
    return {params.sample_bytes,
            divide_up((kBandSamples - 2 + params.halo()) * params.sample_bytes, kStepBytes)};
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int planes() const { return 2 / sample_bytes; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int band_words() const {
    return (kBandSamples * sample_bytes + steps * kStepBytes) / 4;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int row_words() const {
    return planes() * band_words();
  }
  // Returns the shared memory that the right matrices of one row of weights take.
  [[nodiscard]] constexpr size_t fragment_bytes() const { return size_t{256} * steps * planes(); }
};

PIXRUSH_NEEDS_CUDA(void convolve_banded(const Launch& launch, gpu::Workspace workspace,
                                        Stream stream));

// ---- convolve_small(), for filters that satisfy is_small_square(). The weights are row by row.

PIXRUSH_NEEDS_CUDA(void convolve_small(const Launch& launch, gpu::Workspace workspace,
                                       Stream stream));

}  // namespace pixrush::ops::filters
