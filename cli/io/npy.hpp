// Writes pictures as NumPy .npy files.
#pragma once

#include <string>

#include "cli/common/output_file.hpp"
#include "pixrush/image.hpp"

namespace pixrush::cli {

// The view must be packed and in host memory.
void write_array(const ImageView& view, const Destination& destination, OutputWriter& writer);

// Returns a warning with the plane sizes if the array's shape implies other planes, and otherwise
// an empty string.
std::string plane_shape_warning(const Image& image);

}  // namespace pixrush::cli
