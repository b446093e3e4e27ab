// Reads the samples of a Netpbm or PFM file.
#pragma once

#include <string>

#include "core/cancel_token.hpp"
#include "formats/pnm/header.hpp"

namespace pixrush::pnm {

// Throws `truncated` if the file is too short for its rows.
void check_has_all_rows(const Header& header, size_t file_bytes);

// Fills a view of the header's size and format, and returns the warning, if any.
std::string read_samples(Bytes file, const Header& header, const ImageView& view, bool partial,
                         CancelToken& cancel);

}  // namespace pixrush::pnm
