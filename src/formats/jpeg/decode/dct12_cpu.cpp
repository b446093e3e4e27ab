#include <algorithm>

#include "formats/jpeg/decode/cpu.hpp"
#include "formats/jpeg/decode/host_blocks.hpp"
#include "formats/jpeg/decode/idct.hpp"

namespace pixrush::jpeg {
namespace {

void transform(const Header& header, int index, const HostBlocks& blocks, const HostPlanes& planes,
               CancelToken& cancel) {
  const std::array zigzag = quantizer_of(header, index);
  std::array<int, kBlockSamples> quantizer{};
  for (int i = 0; i < kBlockSamples; ++i) {
    quantizer.at(natural_index(i)) = static_cast<int>(zigzag.at(i));
  }
  for (int y = 0; y < std::ssize(blocks.rows); ++y) {
    cancel.check();
    for (size_t x = 0; x < blocks.across; ++x) {
      int values[kBlockSamples];
      std::ranges::transform(blocks.rows[y][x], quantizer, values, std::multiplies());
      idct::transform_12bit(values);
      for (int row = 0; row < kBlockSide; ++row) {
        std::copy_n(values + row * kBlockSide, kBlockSide,
                    planes.row<u16>(index, y * kBlockSide + row) + x * kBlockSide);
      }
    }
  }
}

}  // namespace

void read_12bit(const Header& header, const HostPlanes& planes, Diagnostics& diagnostics,
                CancelToken& cancel) {
  std::vector<HostBlocks> components = blocks_of(header, HostBlocks::Keep::coefficients);
  for (const ScanHeader& scan : header.scans) {
    read_blocks(header, scan, components, diagnostics, cancel);
  }
  if (header.needs_block_smoothing && !header.scan_error) {
    diagnostics.add(
        Error(ErrorKind::unsupported,
              "the file is 12-bit JPEG that lacks bits of its lowest frequencies, which "
              "libjpeg-turbo would guess; partial gives it without the guess"));
  }
  for (int c = 0; c < header.component_count; ++c) {
    transform(header, c, components[c], planes, cancel);
  }
}

}  // namespace pixrush::jpeg
