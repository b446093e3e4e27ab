// The random choices for one source in one epoch, with torchvision's distributions.
#pragma once

#include <vector>

#include "pipeline/loader/random.hpp"
#include "pixrush/loader.hpp"

namespace pixrush::pipeline {

// The magnitudes of RandAugment and TrivialAugment are from 0 to this.
constexpr int kMaxMagnitude = 30;

Crop draw_crop(const Draw& draw, const RandomCrop& ranges, Size picture);
bool draw_flip(const Draw& draw, double probability);
std::vector<AugmentStep> draw_steps(const Draw& draw, const Augmentation& augmentation, Size row);
// Returns zeros if nothing is erased.
Crop draw_erased(const Draw& draw, const RandomErase& erase, Size row);
// Returns the source that replaces one that fails, if the earlier attempts' replacements have
// failed too. There must be at least two sources.
size_t draw_replacement(const Draw& draw, size_t sources, int attempt);

}  // namespace pixrush::pipeline
