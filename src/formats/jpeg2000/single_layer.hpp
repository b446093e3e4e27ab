// OpenJPEG misreads the packets of HTJ2K that has several layers. Only one set of each code-block's
// passes counts, so the same samples can be stored in one layer without decoding any.
#pragma once

#include "core/cancel_token.hpp"
#include "formats/jpeg2000/codestream.hpp"

namespace pixrush::jpeg2000 {

// Returns such a codestream, without an end marker. Throws `malformed` or `unsupported`.
std::vector<u8> with_single_layer(const Grid& grid, const Outline& outline, CancelToken& cancel);

}  // namespace pixrush::jpeg2000
