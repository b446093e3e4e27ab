// What a loader's seed decides. Users resume from stored states, so any change to what these give
// needs a new LoaderState::kVersion.
#pragma once

#include <vector>

#include "core/base.hpp"
#include "pixrush/loader.hpp"

namespace pixrush::pipeline {

// How many of so many sources each rank has in an epoch.
size_t share_size(size_t sources, const LoaderOptions& options);
// Their indices, in order.
std::vector<size_t> share_of_epoch(size_t sources, const LoaderOptions& options, u64 epoch);

// One source in one epoch.
struct Draw {
  u64 seed;
  u64 epoch;
  size_t index;

  [[nodiscard]] Crop crop(const RandomCrop& ranges, Size picture) const;
  [[nodiscard]] bool flip(double chance) const;
  // The source that takes its place if it fails, and that of each earlier attempt has too. There
  // must be another.
  [[nodiscard]] size_t replacement(size_t sources, int attempt) const;
};

}  // namespace pixrush::pipeline
