// A 12-bit file's coefficients, read serially on the host.
#pragma once

#include <memory>
#include <vector>

#include "jpeg/decode/scan_reader.hpp"

namespace pixrush::jpeg {

// One component's, padded to whole MCUs.
struct HostBlocks {
  using Block = i16[kBlockSamples];  // In natural order.

  HostBlocks(const Header& header, int component);

  size_t across;
  std::vector<std::unique_ptr<Block[]>> rows;
  // Each block's coefficients that are not zero, in zig-zag order. A scan passes most blocks
  // without touching more than this.
  std::vector<u64> masks;
};

// Returns the blocks of each component.
std::vector<HostBlocks> read_blocks(const Header& header, Remarks& remarks,
                                    Interruption& interruption);

}  // namespace pixrush::jpeg
