#include "jpeg/decode/cpu.hpp"

#include "core/fail.hpp"
#include "jpeg/decode/deep_cpu.hpp"
#include "jpeg/decode/libjpeg_cpu.hpp"
#include "jpeg/decode/lossless_cpu.hpp"

namespace pixrush::jpeg {

std::string decode_on_cpu(Bytes file, const Header& header, const pixel::Target& target,
                          bool partial, Interruption& interruption) {
  const bool lossless = header.kind == FileKind::jpeg_lossless;
  if (!lossless && header.stored.bits == 8) {
    return decode_with_libjpeg(file, header, target, partial, interruption);
  }
  if (header.flaw && (!partial || header.scans.empty())) {
    throw Error(*header.flaw);
  }
  std::string warning = header.warning;
  const HostPlanes planes(header, target.mode);
  if (partial) {
    planes.clear();
  }
  const std::optional<Error> damage = failure_of([&] {
    lossless ? read_lossless(header, planes, warning, interruption)
             : read_deep(header, planes, partial, warning, interruption);
  });
  if (damage && (!partial || damage->kind() == ErrorKind::out_of_memory)) {
    throw Error(*damage);
  }
  planes.fill(target, interruption);
  const std::optional<Error>& worst = damage ? damage : header.flaw;
  return worst ? worst->what() : warning;
}

}  // namespace pixrush::jpeg
