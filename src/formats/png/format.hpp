// The constants of the PNG specification, for host and device.
#pragma once

#include "deflate/format.hpp"

namespace pixrush::png {

using flate::BlockType;
using flate::distances_of;
using flate::kZlibHeaderBytes;
using flate::lengths_of;

constexpr u32 kChunkHeaderBytes = 8;                        // The length and the type.
constexpr u32 kChunkOverheadBytes = kChunkHeaderBytes + 4;  // The header and the CRC.

enum class Filter : u8 { none, sub, up, average, paeth };
constexpr u32 kFilters = 5;

}  // namespace pixrush::png
