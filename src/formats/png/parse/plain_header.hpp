// Reads the header of an ordinary PNG without libpng, whose set-up takes longer than all other work
// of the host on a small file.
#pragma once

#include <optional>

#include "core/bytes.hpp"
#include "formats/png/format.hpp"

namespace pixrush::png {

// Returns the shape if libpng would read the file up to its pixel data without a warning, and IHDR
// alone describes the pixels: they have 8 or 16 bits, and no palette or transparent colour. Every
// other file is left to libpng, which so remains the only judge of what is wrong with a file.
std::optional<Shape> read_plain_header(Bytes file);

}  // namespace pixrush::png
