// What the host tells the convolution kernels, and the shapes of their work.
#pragma once

#include <compare>

#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "ops/filters/setting.hpp"

namespace pixrush::ops::filters {

// One image. It is small, since a large batch's jobs travel in a launch's arguments.
struct Job {
  size_t in;  // An address, or an offset in the workspace.
  size_t out;
  size_t in_pitch_bytes;
  size_t out_pitch_bytes;
  int width;
  int height;
  u32 first_word;  // Of its setting in the table. The weights follow that.
  u16 tile_rows;
  bool reads_workspace;
  bool writes_workspace;
};

constexpr u32 kSettingWords = sizeof(Setting) / sizeof(u32);

// The settings and weights of a launch. A few travel in its arguments, which saves a launch.
struct Table {
  static constexpr u32 kMaxInlined = 640;  // Enough for 15 x 15 on any image.

  u32 near[kMaxInlined];
  gpu::Offset<u32> far;
  bool is_inlined;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 word(gpu::Workspace workspace, u32 index) const {
    return is_inlined ? near[index] : workspace[far][index];
  }
  // Quicker where lanes read different words.
  [[nodiscard]] PIXRUSH_HOST_DEVICE const u32* words(gpu::Workspace workspace) const {
    return is_inlined ? near : workspace[far];
  }
};

enum class Method {
  floats,  // These two are sum_tiles(), and take any kernel.
  wide_integers,
  gray_squares,  // In this and the rest, a warp has a strip.
  squares,
  bytes,
  separable_bytes,
  halves,
  separable_halves,
};

struct Variant {
  Method method;
  int height;  // Of the weights that a strip's code is for.

  auto operator<=>(const Variant&) const = default;
};

struct Launch {
  gpu::BatchParams<Job> jobs;
  Table table;
  Variant variant;
  u32 shared_bytes;
  u32 multiprocessors;

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_all_inlined() const {
    return table.is_inlined && jobs.is_inlined();
  }
};

constexpr int kTileSamples = 128;  // Of results across, in a tile or a strip.

// ---- sum_tiles(). Its weights are row by row, or those across and then those down.

constexpr int kTileRows = 32;
constexpr size_t kMaxSharedBytes = 45 << 10;  // For weights and samples.
// How many more samples a row of the tile has. A wider kernel is worked through in pieces.
constexpr int kMaxReach = 64;
constexpr int kTilePitch = kTileSamples + kMaxReach;
constexpr int kPieceWeights = (kMaxReach + 1) * kSliceRows;

constexpr size_t tile_shared_bytes(const Setting& setting) {
  const bool is_whole = setting.is_separable || setting.height < kSliceRows;
  const size_t rows = kTileRows + (is_whole ? setting.height : kSliceRows) - 1;
  return (kPieceWeights + rows * kTilePitch) * sizeof(float);
}

// A separable kernel that does not takes two passes.
constexpr bool fits_one_tile(const Setting& setting) {
  return setting.reach() <= kMaxReach && tile_shared_bytes(setting) <= kMaxSharedBytes;
}

PIXRUSH_NEEDS_CUDA(void sum_tiles(const Launch& launch, gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::filters
