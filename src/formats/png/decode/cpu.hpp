// The CPU engine's PNG decoder, which uses libpng.
#pragma once

#include <string>

#include "core/cancel_token.hpp"
#include "formats/png/parse/header.hpp"

namespace pixrush::png {

// Fills a target in host memory, and returns the warning, if any. Missing or damaged pixel data
// throws an error. With `partial` that error is the warning, and the missing pixels are zero.
std::string decode_on_cpu(Bytes file, const Header& header, const pixel::Target& target,
                          bool partial, CancelToken& cancel);

}  // namespace pixrush::png
