// The CPU engine's JPEG encoder: libjpeg-turbo, but for lossless files.
#pragma once

#include <vector>

#include "core/cancel_token.hpp"
#include "formats/jpeg/encode/settings.hpp"

namespace pixrush::jpeg {

// From host memory of any strides, which check_encodable() has passed.
std::vector<u8> encode_on_cpu(const Original& original, const Settings& settings,
                              const Metadata& metadata, CancelToken& cancel);

}  // namespace pixrush::jpeg
