// The jobs of the adjustments, which both engines take, and the launchers of their kernels.
#pragma once

#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "ops/adjust/steps.hpp"
#include "ops/image_ref.hpp"

namespace pixrush::ops::adjust {

constexpr u32 kThreads = 256;

// The last of two or four channels is alpha.
PIXRUSH_HOST_DEVICE constexpr int colors_in(int channels) { return channels < 3 ? 1 : kMaxColors; }

// ---- A chain: steps that run in one pass over the pixels, after one more for each histogram

constexpr int kMaxSteps = 9;

struct Chain {
  Step steps[kMaxSteps];
  int count;

  // Returns the index of the step that needs the chain's histogram of this number, or else `count`.
  [[nodiscard]] PIXRUSH_HOST_DEVICE int step_of_histogram(int histogram) const {
    int index = 0;
    while (index < count && (!steps[index].needs_histogram() || histogram-- > 0)) {
      ++index;
    }
    return index;
  }
};

using Levels = u8[kMaxColors][kLevels];

// The memory starts as zeros.
struct Histogram {
  u32 counts[kMaxColors][kLevels];
  u32 blocks_done;
  Levels mapped;  // The step's result for each level.
};

struct ChainJob {
  ImageRef in;
  ImageRef out;  // This may be the input.
  Chain chain;
  u32 first_histogram;
  u8 histograms;  // The number of histograms for each image of the stack.
  u8 channels;
  bool is_bgr;
  Rounding rounding;

  [[nodiscard]] PIXRUSH_HOST_DEVICE size_t histogram_index(u32 repeat) const {
    return first_histogram + size_t{repeat} * histograms;
  }
};

// Fills in one level of the tables of a chain's first `count` steps. A step's table includes the
// steps before it, back to the last that mixes channels.
PIXRUSH_HOST_DEVICE void compose_tables(const ChainJob& job, int count, const Histogram* histograms,
                                        u32 level, Levels* tables) {
  u32 mapped[kMaxColors] = {level, level, level};
  for (int i = 0; i < count; ++i) {
    const Step step = job.chain.steps[i];
    for (int c = 0; c < kMaxColors; ++c) {
      if (step.needs_histogram()) {
        mapped[c] = histograms->mapped[c][mapped[c]];
      } else {
        mapped[c] = step.mixes_channels() ? level : map_level(step, job.rounding, mapped[c]);
      }
      tables[i][c][level] = static_cast<u8>(mapped[c]);
    }
    histograms += step.needs_histogram() ? 1 : 0;
  }
}

// Returns whether the table of a step that does not mix channels is the one to apply.
PIXRUSH_HOST_DEVICE bool ends_table(const Chain& chain, int index, int count) {
  return index + 1 == count || chain.steps[index + 1].mixes_channels();
}

// Returns the channel of a histogram on which a step's result in another channel depends.
PIXRUSH_HOST_DEVICE int counted_channel(const ChainJob& job, Step step, int channel) {
  return step.kind == StepKind::contrast || job.channels < 3 ? 0 : channel;
}

// A block has this many quads, so that they repay making its tables.
constexpr u32 kChainBlockQuads = 8 * kThreads;

struct ChainLaunch {
  gpu::BatchParams<ChainJob> jobs;
  gpu::Offset<Histogram> histograms;
  int channels;
};

// Makes the histogram of this number in each chain that has so many.
PIXRUSH_NEEDS_CUDA(void count_levels(const ChainLaunch& launch, int histogram,
                                     gpu::Workspace workspace, Stream stream));
PIXRUSH_NEEDS_CUDA(void run_chains(const ChainLaunch& launch, gpu::Workspace workspace,
                                   Stream stream));

// ---- Sharpness. A thread has one quad of this many rows.

constexpr int kSharpenRows = 4;

struct SharpenJob {
  ImageRef in;
  ImageRef out;
  float factor;
  Rounding rounding;
  u8 channels;
};

PIXRUSH_NEEDS_CUDA(void sharpen_quads(const gpu::BatchParams<SharpenJob>& batch, int channels,
                                      gpu::Workspace workspace, Stream stream));

// ---- The passes of a blur along one axis. A block has a part of several rows or columns.

constexpr int kBlurLines = 16;
constexpr int kBlurLength = 256;
// A wider blur would leave less than two thirds of a block's length for its results.
constexpr double kMaxSigma = 12;

struct BlurJob {
  ImageRef in;
  ImageRef out;
  Box box;
  u8 channels;
  bool is_vertical;

  [[nodiscard]] PIXRUSH_HOST_DEVICE int length() const {
    return is_vertical ? in.height : in.width;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE int lines() const { return is_vertical ? in.width : in.height; }
  // Returns the length of a line's part that one block makes.
  [[nodiscard]] PIXRUSH_HOST_DEVICE int part_length() const {
    return length() <= kBlurLength ? length() : kBlurLength - 2 * box.reach();
  }
};

PIXRUSH_NEEDS_CUDA(void blur_lines(const gpu::BatchParams<BlurJob>& batch, gpu::Workspace workspace,
                                   Stream stream));

}  // namespace pixrush::ops::adjust
