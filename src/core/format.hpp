// Telling formats apart by content.
#pragma once

#include <string_view>

#include "core/bytes.hpp"
#include "pixrush/encoding.hpp"

namespace pixrush {

// How much of a file's start decides its format.
constexpr size_t kSignatureBytes = 132;

// Throws `unsupported` with the name of a format that we know but do not decode, and otherwise
// `not_an_image`.
Format format_of(Bytes file);

}  // namespace pixrush
