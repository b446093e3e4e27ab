// The CPU engine's lossless JPEG (T.81 H), which libjpeg-turbo has only from release 3 on.
#pragma once

#include <string>

#include "core/interruption.hpp"
#include "jpeg/parse/header.hpp"

namespace pixrush::jpeg {

// Returns the warning, if there is one. With `partial`, rows that are not reached are zero.
std::string decode_lossless_on_cpu(const Header& header, const pixel::Target& target, bool partial,
                                   Interruption& interruption);

}  // namespace pixrush::jpeg
