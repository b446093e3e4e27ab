// Pictures as NumPy's array files.
#pragma once

#include <string>

#include "cli/common/output_file.hpp"
#include "pixrush/image.hpp"

namespace pixrush::cli {

// Packed samples on the host.
void write_array(const ImageView& view, const Destination& destination, OutputWriter& writer);

// A warning with the image's geometry, if an array of its shape would be taken for another.
std::string planes_beyond_shape(const Image& image);

}  // namespace pixrush::cli
