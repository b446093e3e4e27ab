// The CPU engine's PNG encoder: libpng.
#pragma once

#include <vector>

#include "core/interruption.hpp"
#include "core/metadata.hpp"
#include "png/encode/settings.hpp"

namespace pixrush::png {

// From host memory of any strides. Without settings it takes libpng's own.
std::vector<u8> encode_on_cpu(const ImageView& view, Mode mode, const Metadata& metadata,
                              Interruption& interruption,
                              const Settings& settings = Settings({.effort = Effort::small}));

}  // namespace pixrush::png
