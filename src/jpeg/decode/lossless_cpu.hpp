// The CPU engine's lossless JPEG (T.81 H), which libjpeg-turbo has only from release 3 on.
#pragma once

#include "jpeg/decode/host_planes.hpp"
#include "jpeg/decode/scan_reader.hpp"

namespace pixrush::jpeg {

// Rows that damage keeps it from are mid-grey, as libjpeg-turbo has them.
void read_lossless(const Header& header, const HostPlanes& planes, Remarks& remarks,
                   Interruption& interruption);

}  // namespace pixrush::jpeg
