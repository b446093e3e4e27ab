// The CPU engine's 12-bit JPEG, sequential and progressive, which libjpeg-turbo has beside 8 bits
// only from release 3 on.
#pragma once

#include <string>

#include "jpeg/decode/host_planes.hpp"

namespace pixrush::jpeg {

// Throws where the data is damaged; with `partial`, only once the planes show what came before.
void read_deep(const Header& header, const HostPlanes& planes, bool partial, std::string& warning,
               Interruption& interruption);

}  // namespace pixrush::jpeg
