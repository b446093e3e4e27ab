// The random choices that a loader's seed decides. Users resume from stored states, so any change
// to their results needs a new LoaderState::kVersion.
#pragma once

#include <vector>

#include "core/base.hpp"
#include "pixrush/loader.hpp"

namespace pixrush::pipeline {

// Returns the number of sources that each rank has in an epoch.
size_t shard_size(size_t sources, const LoaderOptions& options);
// Returns the indices of this rank's sources, in order.
std::vector<size_t> shard_of_epoch(size_t sources, const LoaderOptions& options, u64 epoch);

// The random choices for one source in one epoch.
struct Draw {
  u64 seed;
  u64 epoch;
  size_t index;

  [[nodiscard]] Crop crop(const RandomCrop& ranges, Size picture) const;
  [[nodiscard]] bool flip(double chance) const;
  // Returns the source that replaces this one if it fails, and the earlier attempts' replacements
  // have failed too. There must be at least two sources.
  [[nodiscard]] size_t replacement(size_t sources, int attempt) const;
};

}  // namespace pixrush::pipeline
