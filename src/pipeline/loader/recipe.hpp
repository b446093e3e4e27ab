// A loader's checked options, with those of each view.
#pragma once

#include <vector>

#include "pixrush/loader.hpp"
#include "runtime/runtime.hpp"

namespace pixrush::pipeline {

enum class SourceKind { list, stream, shards };

struct Recipe {
  // Throws what is wrong with the options. A stream has 0 sources.
  Recipe(const Runtime& runtime, SourceKind source_kind, size_t sources, LoaderOptions given);

  SourceKind kind;
  // Its `views` are never empty, and its `load` has the first view's size and fit. It has no crops,
  // flips, frames or levels, since those are indexed by source and not by row.
  LoaderOptions options;
  std::vector<Crop> crops;
  std::vector<bool> flips;
  std::vector<int> frames;
  std::vector<int> levels;
  // These have an entry for each view.
  std::vector<LoadOptions> image_loads;
  std::vector<LoadOptions> mask_loads;
};

}  // namespace pixrush::pipeline
