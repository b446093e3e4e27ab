#include "png/decode/cpu.hpp"

#include <cstring>
#include <optional>

#include "core/fail.hpp"
#include "pixel/fill_target.hpp"
#include "png/reader.hpp"

namespace pixrush::png {

std::string decode_on_cpu(Bytes file, const Header& header, const pixel::Target& target,
                          bool partial, Interruption& interruption) {
  Reader reader(file);
  const pixel::Rows rows =
      reader.shape().is_interlaced ? pixel::Rows::all_at_once : pixel::Rows::in_bands;
  reader.start_rows(header.stored, interruption);
  std::optional<Error> damage;
  const auto decode = [&](const ImageView& view) {
    for (int y = 0; partial && y < view.height; ++y) {
      std::memset(static_cast<u8*>(view.data) + y * view.pitch_bytes, 0, view.row_bytes());
    }
    if (!damage) {
      damage = failure_of([&] { reader.read_rows(view); });
    }
    if (damage && (!partial || damage->kind() == ErrorKind::out_of_memory ||
                   damage->kind() == ErrorKind::too_large)) {
      throw Error(*damage);
    }
  };
  pixel::fill_target(header.stored, target, interruption, decode, rows);
  std::string warning;
  if (damage) {
    warning = damage->what();
  } else if (const auto oddity = failure_of([&] { reader.read_end(); })) {
    // The last row has the pixel data's checksums checked, so this concerns what follows it.
    warning = concat("after the pixel data: ", oddity->cause());
  }
  warn(warning, reader.warning());
  return warning;
}

}  // namespace pixrush::png
