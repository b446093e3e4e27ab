#include "formats/jpeg/decode/cpu.hpp"

#include "core/fail.hpp"
#include "formats/jpeg/decode/host_blocks.hpp"

namespace pixrush::jpeg {

std::string decode_on_cpu(Bytes file, const Header& header, const pixel::Target& target,
                          bool partial, const Limits& limits, CancelToken& cancel) {
  const bool lossless = header.kind == FileKind::jpeg_lossless;
  if (!lossless && header.stored.bits == 8) {
    return decode_with_libjpeg(file, header, target, partial, limits, cancel);
  }
  if (header.scan_error && (!partial || header.scans.empty())) {
    throw Error(*header.scan_error);
  }
  const Tolerance usual = header.lacks_scans ? Tolerance::none : Tolerance::short_last_mcu;
  Diagnostics diagnostics{partial ? Tolerance::any_damage : usual, header.warning};
  const HostPlanes planes(header, target.mode);
  (lossless ? read_lossless : read_12bit)(header, planes, diagnostics, cancel);
  planes.fill(target, cancel);
  const std::optional<Error>& worst = diagnostics.damage ? diagnostics.damage : header.scan_error;
  return worst ? worst->what() : diagnostics.warning;
}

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
