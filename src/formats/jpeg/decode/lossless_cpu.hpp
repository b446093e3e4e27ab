// The CPU engine's lossless JPEG (T.81 H), which libjpeg-turbo has only from release 3 on.
#pragma once

#include "formats/jpeg/decode/host_planes.hpp"
#include "formats/jpeg/decode/scan_reader.hpp"

namespace pixrush::jpeg {

// Rows that damage keeps it from are mid-grey, as libjpeg-turbo has them. A file that does not fit
// the standard, and does fit the Cornell encoder's way of writing category 16, is read that way.
void read_lossless(const Header& header, const HostPlanes& planes, Remarks& remarks,
                   CancelToken& cancel);

// Reads one scan only for its remarks.
void check_differences(const Header& header, const ScanHeader& scan, Remarks& remarks,
                       CancelToken& cancel);

}  // namespace pixrush::jpeg
