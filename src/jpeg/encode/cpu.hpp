// The CPU engine's JPEG encoder: libjpeg-turbo, but for lossless files.
#pragma once

#include <vector>

#include "core/interruption.hpp"
#include "jpeg/encode/settings.hpp"

namespace pixrush::jpeg {

// From host memory of any strides, which check_encodable() has passed.
std::vector<u8> encode_on_cpu(const Original& original, const Settings& settings,
                              const Metadata& metadata, Interruption& interruption);

}  // namespace pixrush::jpeg
