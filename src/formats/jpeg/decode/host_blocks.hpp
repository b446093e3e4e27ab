// A Huffman-coded file's coefficients, read serially on the host.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "formats/jpeg/decode/scan_reader.hpp"

namespace pixrush::jpeg {

// The blocks of one component, padded to whole MCUs.
struct HostBlocks {
  using Block = i16[kBlockSamples];  // The coefficients are in natural order.

  // A check of the scans needs only the masks. All rows of blocks then share one row's memory.
  enum class Keep { coefficients, masks };

  HostBlocks(const Header& header, int component, Keep keep);

  [[nodiscard]] Block* row(size_t y) const { return rows[std::min(y, rows.size() - 1)].get(); }

  size_t across;
  std::vector<std::unique_ptr<Block[]>> rows;
  // The mask of each block's nonzero coefficients, in zig-zag order. A scan skips most blocks after
  // reading only their mask.
  std::vector<u64> masks;
};

// Returns zeroed blocks for each component.
std::vector<HostBlocks> blocks_of(const Header& header, HostBlocks::Keep keep);

// Decodes one scan into the blocks.
void read_blocks(const Header& header, const ScanHeader& scan, std::span<HostBlocks> components,
                 Diagnostics& diagnostics, CancelToken& cancel);

}  // namespace pixrush::jpeg
