// The CPU engine's JPEG decoder.
#pragma once

#include <string>

#include "core/cancel_token.hpp"
#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg {

// Fills a target in host memory, and returns the warning, if any. Missing or damaged pixel data
// throws, unless `partial` makes it the warning.
std::string decode_on_cpu(Bytes file, const Header& header, const pixel::Target& target,
                          bool partial, const Limits& limits, CancelToken& cancel);

}  // namespace pixrush::jpeg
