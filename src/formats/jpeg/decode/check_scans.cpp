#include "formats/jpeg/decode/check_scans.hpp"

#include "core/fail.hpp"
#include "formats/jpeg/decode/cpu_decoders.hpp"
#include "formats/jpeg/decode/host_blocks.hpp"

namespace pixrush::jpeg {

bool has_complete_scans(const Header& header, Tolerance tolerance, const TimeLimit& time_limit,
                        CancelToken& cancel) {
  if (header.scan_error || header.scans.empty()) {
    return false;
  }
  const bool lossless = header.kind == FileKind::jpeg_lossless;
  std::vector<HostBlocks> components;
  if (!lossless) {
    components = blocks_of(header, HostBlocks::Keep::masks);
  }
  Diagnostics diagnostics{tolerance};
  for (const ScanHeader& scan : header.scans) {
    if (&scan != header.scans.data()) {
      time_limit.check("damaged JPEG");
    }
    const std::optional<Error> damage = failure_of([&] {
      if (lossless) {
        check_differences(header, scan, diagnostics, cancel);
      } else {
        read_blocks(header, scan, components, diagnostics, cancel);
      }
    });
    if (damage) {
      return false;
    }
  }
  return true;
}

}  // namespace pixrush::jpeg
