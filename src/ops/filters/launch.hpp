// The parameters of the CUDA convolution kernels, and the sizes of their tiles.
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
  small_gray_square,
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

}  // namespace pixrush::ops::filters
