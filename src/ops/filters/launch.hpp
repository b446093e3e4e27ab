// What the host tells the convolution kernels, and the shapes of their work.
#pragma once

#include "gpu/items.hpp"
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
  bool reads_workspace;
  bool writes_workspace;
};

constexpr u32 kSettingWords = sizeof(Setting) / sizeof(u32);

// The settings and weights of a launch. A few travel in its arguments, which saves a launch.
struct Table {
  static constexpr u32 kMostNear = 640;  // Enough for 15 x 15 on any image.

  u32 near[kMostNear];
  gpu::Offset<u32> far;
  bool is_near;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 word(gpu::Workspace workspace, u32 index) const {
    return is_near ? near[index] : workspace[far][index];
  }
};

enum class Method {
  floats,  // These two are sum_tiles(), and take any kernel.
  wide_integers,
  bytes,  // These four are multiply_bands().
  separable_bytes,
  halves,
  separable_halves,
};

struct Launch {
  gpu::Items<Job> jobs;
  Table table;
  u32 shared_bytes;
  u32 multiprocessors;
  u32 tune;
};

constexpr int kTileRows = 32;                  // Of results, in both kernels.
constexpr size_t kMostSharedBytes = 45 << 10;  // For weights and samples.

// ---- sum_tiles(). Its weights are row by row, or those across and then those down.

constexpr int kTileSamples = 128;
// How many more samples a row of the tile has. A wider kernel is worked through in pieces.
constexpr int kMostReach = 64;
constexpr int kTilePitch = kTileSamples + kMostReach;
constexpr int kPieceWeights = (kMostReach + 1) * kSliceRows;

constexpr size_t tile_shared_bytes(const Setting& setting) {
  const bool is_whole = setting.is_separable || setting.height < kSliceRows;
  const size_t rows = kTileRows + (is_whole ? setting.height : kSliceRows) - 1;
  return (kPieceWeights + rows * kTilePitch) * sizeof(float);
}

// A separable kernel that does not takes two passes.
constexpr bool fits_one_tile(const Setting& setting) {
  return (setting.width - 1) * setting.channels <= kMostReach &&
         tile_shared_bytes(setting) <= kMostSharedBytes;
}

void sum_tiles(const Launch& launch, Method method, gpu::Workspace workspace, Stream stream);

// ---- multiply_bands()

constexpr int kTileBytes = 256;
constexpr int kPitchWords = 96;
// Each row of a left factor gives so many neighbouring results, from 32 bytes of samples a step.
constexpr int kBandResults = 8;
constexpr int kStepBytes = 32;
constexpr int kMostSteps = 4;

// The weights down a separable kernel are taken in runs, since each length has code of its own: 7
// or 3 if those across take one step, and otherwise 15 or 7. Zeros fill up the last run.
PIXRUSH_HOST_DEVICE constexpr int run_down(int taps_left, int steps) {
  const int shorter = steps == 1 ? 3 : 7;
  return taps_left > shorter ? 2 * shorter + 1 : shorter;
}

// A band is one row of weights, spread out to the samples that they meet in a step, behind those
// for kBandResults earlier samples. Column n of the right factor is that, moved on by n. Bytes have
// two planes of bands: the weights' low bytes, and their high ones. The table has them by step,
// by row and by plane, and then for a separable kernel the weights down, as floats.
struct Bands {
  int sample_bytes;

  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int planes() const { return 2 / sample_bytes; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int words_each() const {
    return (kBandResults * sample_bytes + kStepBytes) / 4;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int steps(const Setting& setting) const {
    return divide_up((kBandResults + (setting.width - 1) * setting.channels) * sample_bytes,
                     kStepBytes);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int filled_height(const Setting& setting) const {
    int filled = setting.is_separable ? 0 : setting.height;
    while (filled < setting.height) {
      filled += run_down(setting.height - filled, steps(setting));
    }
    return filled;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int band_words(const Setting& setting) const {
    return steps(setting) * (setting.is_separable ? 1 : setting.height) * planes() * words_each();
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE constexpr int words(const Setting& setting) const {
    return band_words(setting) + (setting.is_separable ? filled_height(setting) : 0);
  }
  [[nodiscard]] constexpr size_t shared_bytes(const Setting& setting) const {
    return (words(setting) + (kTileRows + filled_height(setting) - 1) * size_t{kPitchWords}) *
           sizeof(u32);
  }
};

void multiply_bands(const Launch& launch, Method method, gpu::Workspace workspace, Stream stream);

}  // namespace pixrush::ops::filters
