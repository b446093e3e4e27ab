// The sizes that follow from a file's headers, for both engines.
#pragma once

#include "formats/jpeg/decode/planes.hpp"
#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg {

// Describes the planes that a decode to `mode` uses, without their memory.
Planes planes_of(const Header& header, Mode mode);

// Returns the size of a component's part of an MCU, in blocks. A scan of one component has MCUs of
// one block (T.81 A.2.2).
inline Sampling mcu_shape(const Header& header, const ScanHeader& scan,
                          const ScanComponent& scan_component) {
  return scan.component_count == 1 ? Sampling{}
                                   : header.components.at(scan_component.index).sampling;
}

// The MCUs of a scan. In a lossless scan each sample counts as a block.
struct McuGrid {
  McuGrid(const Header& header, const ScanHeader& scan);

  u32 mcu_height;  // An MCU's height in pixels.
  u32 across;
  u32 count;
  u32 per_segment;
};

// Returns the divisors of a quantisation table in zig-zag order.
std::array<u32, kBlockSamples> divisors_of(Bytes table);
inline std::array<u32, kBlockSamples> quantizer_of(const Header& header, int component) {
  return divisors_of(header.tables[header.components.at(component).quantizer]);
}

}  // namespace pixrush::jpeg
