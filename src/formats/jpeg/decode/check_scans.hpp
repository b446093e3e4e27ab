// Checks that a Huffman-coded file has all of its MCUs, without computing pixels.
#pragma once

#include "core/cancel_token.hpp"
#include "core/limits.hpp"
#include "formats/jpeg/decode/scan_reader.hpp"

namespace pixrush::jpeg {

// Returns whether the scans have no damage beyond the tolerance. Returns false for arithmetic
// coding, whose data does not show where it ends. Throws `too_large` if time runs out between
// scans.
bool has_complete_scans(const Header& header, Tolerance tolerance, const TimeLimit& time_limit,
                        CancelToken& cancel);

}  // namespace pixrush::jpeg
