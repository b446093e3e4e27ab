// The rules of the CUDA engine's TIFF decoder.
#pragma once

#include "formats/tiff/decode/job.hpp"
#include "formats/tiff/image.hpp"

namespace pixrush::tiff {

// Whether the region's samples are the target's, so that they need no composing.
bool shows_samples(const TiffImage& image, const pixel::Target& target);

// Returns the reason why the kernels do not support a file, if there is one.
std::optional<Error> cuda_unsupported_reason(const TiffImage& image, const pixel::Target& target);

// Throws if the kernels have found an error.
void check_status(Status status);

}  // namespace pixrush::tiff
