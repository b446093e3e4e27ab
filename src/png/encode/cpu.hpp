// The CPU engine's PNG encoder: libpng, at its default settings.
#pragma once

#include <vector>

#include "core/interruption.hpp"
#include "core/metadata.hpp"
#include "pixrush/image.hpp"

namespace pixrush::png {

// Throws `unsupported` unless it is grey, grey with alpha, RGB, BGR or RGBA, of 8 or 16 bits.
void check_encodable(const ImageView& pixels, Mode mode);

// From host memory of any strides.
std::vector<u8> encode_on_cpu(const ImageView& view, Mode mode, const Metadata& metadata,
                              Interruption& interruption);

}  // namespace pixrush::png
