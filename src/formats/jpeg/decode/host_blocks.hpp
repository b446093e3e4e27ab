// A Huffman-coded file's coefficients, read serially on the host.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "formats/jpeg/decode/scan_reader.hpp"

namespace pixrush::jpeg {

// One component's, padded to whole MCUs.
struct HostBlocks {
  using Block = i16[kBlockSamples];  // In natural order.

  // A check of the scans needs only the masks. All rows of blocks then share one row's memory.
  enum class Keep { coefficients, masks };

  HostBlocks(const Header& header, int component, Keep keep);

  [[nodiscard]] Block* row(size_t y) const { return rows[std::min(y, rows.size() - 1)].get(); }

  size_t across;
  std::vector<std::unique_ptr<Block[]>> rows;
  // Each block's coefficients that are not zero, in zig-zag order. A scan passes most blocks
  // without touching more than this.
  std::vector<u64> masks;
};

// Empty blocks for each component.
std::vector<HostBlocks> blocks_of(const Header& header, HostBlocks::Keep keep);

// Adds what one scan has.
void read_blocks(const Header& header, const ScanHeader& scan, std::span<HostBlocks> components,
                 Remarks& remarks, CancelToken& cancel);

}  // namespace pixrush::jpeg
