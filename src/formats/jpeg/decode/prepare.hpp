#pragma once

#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg {

// Decides the colour space of the file's components. Throws `unsupported` for a kind of JPEG that
// no engine decodes to the mode, and `invalid_argument` for a colour space that does not fit the
// file.
void prepare_decode(Header& header, const DecodeOptions& options);

}  // namespace pixrush::jpeg
