// The CPU engine's 12-bit JPEG, sequential and progressive, which libjpeg-turbo has beside 8 bits
// only from release 3 on.
#pragma once

#include "formats/jpeg/decode/host_planes.hpp"
#include "formats/jpeg/decode/scan_reader.hpp"

namespace pixrush::jpeg {

void read_deep(const Header& header, const HostPlanes& planes, Remarks& remarks,
               CancelToken& cancel);

}  // namespace pixrush::jpeg
