// Plans the launches of the fused kernel: the height of its blocks, and each image's shape.
#pragma once

#include <optional>

#include "ops/resize/fused.hpp"
#include "ops/resize/tables.hpp"

namespace pixrush::ops::resize {

// The passes that are still to be made on an image of bytes.
struct PendingPasses {
  ImageRef in;
  ImageRef out;
  Axis horizontal;
  Axis vertical;
  int channels;
  bool flips;
  bool premultiplies;
  bool unpremultiplies;
};

// These return whether the fused kernel can make a pass.
bool fits_across(const Window& window);
bool fits_down(const Window& window);

// Returns the launches, with `may_overlap` set. Results are normalised if there is a normalisation.
std::vector<FusedLaunch> plan_fused(std::span<const PendingPasses> images, size_t repeats,
                                    const std::optional<Normalization>& normalization,
                                    WeightTables& tables, gpu::LaunchPlan& launches);

}  // namespace pixrush::ops::resize
