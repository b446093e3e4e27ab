// The CPU engine's 8-bit JPEG: libjpeg-turbo, with its damage told from its oddities.
#pragma once

#include <string>

#include "core/cancel_token.hpp"
#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg {

// As decode_on_cpu().
std::string decode_with_libjpeg(Bytes file, const Header& header, const pixel::Target& target,
                                bool partial, const Limits& limits, CancelToken& cancel);

}  // namespace pixrush::jpeg
