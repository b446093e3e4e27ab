// The CPU engine's PNG encoder, which uses libpng.
#pragma once

#include <vector>

#include "core/cancel_token.hpp"
#include "core/exif.hpp"
#include "formats/png/encode/settings.hpp"

namespace pixrush::png {

// Encodes an image in host memory, with any strides.
std::vector<u8> encode_on_cpu(const ImageView& view, Mode mode, const Metadata& metadata,
                              CancelToken& cancel, const Settings& settings);

}  // namespace pixrush::png
