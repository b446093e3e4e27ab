#pragma once

#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg {

// Settles what the file's components hold. Throws `unsupported` for a kind of JPEG that no engine
// decodes to the mode, and `invalid_argument` for a colour space that does not fit it.
void prepare_decode(Header& header, const DecodeOptions& options);

}  // namespace pixrush::jpeg
