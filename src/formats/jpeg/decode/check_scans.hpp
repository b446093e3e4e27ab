// Tells whether a Huffman-coded file has all of its MCUs, without making any pixels.
#pragma once

#include "core/cancel_token.hpp"
#include "core/time_limit.hpp"
#include "formats/jpeg/decode/scan_reader.hpp"

namespace pixrush::jpeg {

// Whether the scans have no damage beyond the tolerance. It is false for an arithmetic file, whose
// data does not show where it ends. Throws `too_large` if the time is up between two scans.
bool has_whole_scans(const Header& header, Tolerance tolerance, const TimeLimit& time_limit,
                     CancelToken& cancel);

}  // namespace pixrush::jpeg
