// The CPU engine's PNG encoder: libpng, at its default settings.
#pragma once

#include <vector>

#include "core/base.hpp"
#include "pixrush/image.hpp"

namespace pixrush::png {

// From grey, grey with alpha, RGB, BGR or RGBA in host memory, at 8 or 16 bits.
std::vector<u8> encode_on_cpu(const ImageView& view, Mode mode);

}  // namespace pixrush::png
