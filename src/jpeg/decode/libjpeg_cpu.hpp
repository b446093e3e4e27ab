// The CPU engine's 8-bit JPEG: libjpeg-turbo, with its damage told from its oddities.
#pragma once

#include <string>

#include "core/interruption.hpp"
#include "jpeg/parse/header.hpp"

namespace pixrush::jpeg {

// As decode_on_cpu().
std::string decode_with_libjpeg(Bytes file, const Header& header, const pixel::Target& target,
                                bool partial, const Limits& limits, Interruption& interruption);

}  // namespace pixrush::jpeg
