// The CPU engine's PNG encoder: libpng.
#pragma once

#include <vector>

#include "core/cancel_token.hpp"
#include "core/metadata.hpp"
#include "formats/png/encode/settings.hpp"

namespace pixrush::png {

// From host memory of any strides.
std::vector<u8> encode_on_cpu(const ImageView& view, Mode mode, const Metadata& metadata,
                              CancelToken& cancel, const Settings& settings);

}  // namespace pixrush::png
