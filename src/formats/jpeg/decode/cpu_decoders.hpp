// The decoders behind decode_on_cpu(). libjpeg-turbo has 12-bit and lossless JPEG beside 8 bits
// only from release 3 on, so those two are decoded here.
#pragma once

#include <string>

#include "formats/jpeg/decode/host_planes.hpp"
#include "formats/jpeg/decode/scan_reader.hpp"

namespace pixrush::jpeg {

// Implements decode_on_cpu() for 8-bit DCT files, and sorts libjpeg-turbo's messages into errors
// and warnings.
std::string decode_with_libjpeg(Bytes file, const Header& header, const pixel::Target& target,
                                bool partial, const Limits& limits, CancelToken& cancel);

// Decodes a sequential or progressive 12-bit file.
void read_12bit(const Header& header, const HostPlanes& planes, Diagnostics& diagnostics,
                CancelToken& cancel);

// Decodes a lossless file (T.81 H). Rows that are lost to damage are mid-grey, as in libjpeg-turbo.
// A file that fits only the Cornell encoder's way of writing category 16 is read that way.
void read_lossless(const Header& header, const HostPlanes& planes, Diagnostics& diagnostics,
                   CancelToken& cancel);

// Reads one lossless scan only for its diagnostics.
void check_differences(const Header& header, const ScanHeader& scan, Diagnostics& diagnostics,
                       CancelToken& cancel);

}  // namespace pixrush::jpeg
