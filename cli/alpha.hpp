// Which modes have alpha, and how it is taken away.
#pragma once

#include <vector>

#include "cli/values.hpp"
#include "pixrush/image.hpp"

namespace pixrush::cli {

bool has_alpha(Mode mode);
// How many of a mode's channels are not alpha.
int colors_of(Mode mode);

// From packed RGBA: on the host to `memory`, and on the GPU in place, on the default stream.
ImageView flatten(const Image& image, Mode mode, const Color& background, std::vector<u16>& memory);

}  // namespace pixrush::cli
