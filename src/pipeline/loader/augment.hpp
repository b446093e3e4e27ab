// Turns what was drawn for a row into its program, and into the transform from its source.
#pragma once

#include <span>

#include "ops/adjust/program.hpp"
#include "ops/resize/spec.hpp"
#include "pixrush/loader.hpp"

namespace pixrush::pipeline {

// Returns whether any steps may be drawn. Erasing is none.
bool has_steps(const Augmentation& augmentation);

// `row` describes the resized image.
ops::adjust::Program program_of(std::span<const AugmentStep> steps, const Image::Facts& row,
                                const Augmentation& augmentation, const std::vector<double>& fill);
// A mask follows only the steps that move pixels, and takes the nearest.
ops::adjust::Program mask_program_of(std::span<const AugmentStep> steps, const Image::Facts& row,
                                     const std::vector<double>& fill);

// The record must be complete but for its transform.
RowTransform transform_of(const RowRecord& record, const ops::resize::ResizeSpec& resize);

}  // namespace pixrush::pipeline
