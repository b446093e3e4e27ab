// The CPU engine's lossless JPEG (T.81 H), which libjpeg-turbo has only from release 3 on.
#pragma once

#include <string>

#include "jpeg/decode/host_planes.hpp"

namespace pixrush::jpeg {

// Throws where the data is damaged, and leaves the rows from there on as they were.
void read_lossless(const Header& header, const HostPlanes& planes, std::string& warning,
                   Interruption& interruption);

}  // namespace pixrush::jpeg
