// A Huffman-coded file's coefficients, read serially on the host.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "jpeg/decode/scan_reader.hpp"

namespace pixrush::jpeg {

// One component's, padded to whole MCUs.
struct HostBlocks {
  using Block = i16[kBlockSamples];  // In natural order, as libjpeg's are.

  HostBlocks(const Header& header, int component);

  size_t across;
  // For the caller to point at zeros.
  std::vector<Block*> rows;
  // Each block's coefficients that are not zero, in zig-zag order. A scan passes most blocks
  // without touching more than this.
  std::vector<u64> masks;
};

void read_blocks(const Header& header, std::span<HostBlocks> components, Remarks& remarks,
                 Interruption& interruption);

}  // namespace pixrush::jpeg
