// The CPU engine's JPEG decoder.
#pragma once

#include <string>

#include "core/limits.hpp"
#include "formats/jpeg/decode/host_planes.hpp"
#include "formats/jpeg/decode/scan_reader.hpp"

namespace pixrush::jpeg {

// Fills a target in host memory, and returns the warning, if any. Missing or damaged pixel data
// throws, unless `partial` makes it the warning.
std::string decode_on_cpu(Bytes file, const Header& header, const pixel::Target& target,
                          bool partial, const Limits& limits, CancelToken& cancel);

// Returns whether the scans have no damage beyond the tolerance. Returns false for arithmetic
// coding, whose data does not show where it ends. Throws `too_large` if time runs out between
// scans.
bool has_complete_scans(const Header& header, Tolerance tolerance, const TimeLimit& time_limit,
                        CancelToken& cancel);

// ---- The decoders behind those two functions. libjpeg-turbo has 12-bit and lossless JPEG beside
// 8 bits only from release 3 on, so those kinds are decoded here.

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
