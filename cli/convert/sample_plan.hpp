// Decides what becomes of samples that are not a picture as they stand, such as signed ones.
#pragma once

#include "cli/io/output_arguments.hpp"
#include "pixel/sample_format.hpp"

namespace pixrush::cli {

// Returns the type in which the samples go to the output, or nothing if the output gets their
// picture. Adds a warning for each loss that the user has not asked for.
std::optional<DType> plan_samples(const pixel::SampleFormat& samples,
                                  const OutputSettings& settings, Warnings& warnings);

}  // namespace pixrush::cli
