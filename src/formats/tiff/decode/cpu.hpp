#pragma once

#include "formats/tiff/image.hpp"

namespace pixrush::tiff {

// Writes the samples of the image's region, and returns the warning, if any.
std::string decode_chunks(const TiffImage& image, const ImageView& samples, bool partial,
                          const Limits& limits, CancelToken& cancel);

}  // namespace pixrush::tiff
