// The sizes that follow from a file's headers, as both engines need them.
#pragma once

#include "formats/jpeg/decode/planes.hpp"
#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg {

// As a decode to `mode` uses them, and without their memory.
Planes planes_of(const Header& header, Mode mode);

// A component's blocks in an MCU. A scan of one component has MCUs of one block (T.81 A.2.2).
inline Sampling share_of_mcu(const Header& header, const ScanHeader& scan,
                             const ScanComponent& part) {
  return scan.component_count == 1 ? Sampling{} : header.components.at(part.index).sampling;
}

// In a lossless scan each sample counts as a block.
struct McuGrid {
  McuGrid(const Header& header, const ScanHeader& scan);

  u32 rows_each;  // An MCU's height in pixels.
  u32 across;
  u32 count;
  u32 per_segment;
};

// Divisors in zig-zag order.
std::array<u32, kBlockSamples> divisors_of(Bytes table);
inline std::array<u32, kBlockSamples> quantizer_of(const Header& header, int component) {
  return divisors_of(header.tables[header.components.at(component).quantizer]);
}

}  // namespace pixrush::jpeg
