#include "png/decode/cpu.hpp"

#include <cstring>

#include "core/fail.hpp"
#include "pixel/fill_target.hpp"
#include "png/reader.hpp"

namespace pixrush::png {

std::string decode_on_cpu(Bytes file, const Header& header, const pixel::Target& target,
                          bool partial, Interruption& interruption) {
  Reader reader(file);
  std::string warning;
  pixel::fill_target(header.stored, target, interruption, [&](const ImageView& view) {
    for (int y = 0; partial && y < view.height; ++y) {
      std::memset(static_cast<u8*>(view.data) + y * view.pitch_bytes, 0, view.row_bytes());
    }
    if (const auto damage = failure_of([&] { reader.read_pixels(view, interruption); })) {
      if (!partial || damage->kind() == ErrorKind::out_of_memory ||
          damage->kind() == ErrorKind::too_large) {
        throw Error(*damage);
      }
      warning = damage->what();
    } else if (const auto oddity = failure_of([&] { reader.read_end(); })) {
      // The last row has the pixel data's checksums checked, so this concerns what follows it.
      warning = concat("after the pixel data: ", oddity->cause());
    }
  });
  warn(warning, reader.warning());
  return warning;
}

}  // namespace pixrush::png
