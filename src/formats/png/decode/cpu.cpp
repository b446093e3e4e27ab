#include "formats/png/decode/cpu.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "formats/png/decode/repacker.hpp"
#include "formats/png/reader.hpp"
#include "pixel/fill_target.hpp"

namespace pixrush::png {
namespace {

bool is_damage(const Error& error) {
  return error.kind() == ErrorKind::truncated || error.kind() == ErrorKind::malformed;
}

u8* row_of(const ImageView& view, int y) {
  return static_cast<u8*>(view.data) + y * view.pitch_bytes;
}

// Converts the expanded rows of a CgBI file to those of a standard PNG. Palette indices and the
// palette's colours are stored as in any PNG.
template <class Sample>
void undo_cgbi(const ImageView& view, const Shape& shape) {
  constexpr u32 kMaxSample = std::numeric_limits<Sample>::max();
  const bool has_color = shape.channels >= 3;
  const bool has_alpha_channel = shape.channels % 2 == 0;
  for (int y = 0; y < view.height; ++y) {
    auto* pixel = reinterpret_cast<Sample*>(row_of(view, y));
    for (int x = 0; x < view.width; ++x, pixel += view.channels) {
      if (has_color) {
        std::swap(pixel[0], pixel[2]);
      }
      const u32 alpha = has_alpha_channel ? pixel[view.channels - 1] : kMaxSample;
      for (int c = 0; alpha > 0 && alpha < kMaxSample && c < view.channels - 1; ++c) {
        pixel[c] = std::min((pixel[c] * kMaxSample + alpha / 2) / alpha, kMaxSample);
      }
    }
  }
}

void fill_from(Reader& reader, const Header& header, const pixel::Target& target,
               CancelToken& cancel, const std::function<void(const ImageView&)>& read) {
  const Shape shape = reader.shape();
  reader.start_rows(header.stored, cancel);
  pixel::fill_target(header.stored, target, cancel, read,
                     shape.is_interlaced ? pixel::Rows::all_at_once : pixel::Rows::in_bands);
}

// Returns the warning.
std::string decode_directly(Bytes file, const Header& header, const pixel::Target& target,
                            CancelToken& cancel) {
  Reader reader(file);
  fill_from(reader, header, target, cancel, [&](const ImageView& view) { reader.read_rows(view); });
  // Reading the last row checks the pixel data's checksums, so this concerns only what follows.
  const std::optional<Error> error = failure_of([&] { reader.read_end(); });
  return error ? concat("after the pixel data: ", error->cause()) : reader.warning();
}

// Returns the warning.
std::string decode_repacked(Bytes file, const Header& header, const pixel::Target& target,
                            bool partial, CancelToken& cancel) {
  Repacker repacker(file, header, partial, cancel);
  Reader reader(repacker.prefix(), [&] { return repacker.next_chunk(); });
  std::optional<Error> failure;
  fill_from(reader, header, target, cancel, [&](const ImageView& view) {
    for (int y = 0; partial && y < view.height; ++y) {
      std::memset(row_of(view, y), 0, view.row_bytes());
    }
    if (!failure) {
      failure = failure_of([&] { reader.read_rows(view); });
    }
    if (failure && (!partial || !is_damage(*failure))) {
      throw Error(*failure);
    }
    if (header.is_cgbi) {
      (view.dtype == DType::uint8 ? undo_cgbi<u8> : undo_cgbi<u16>)(view, header.shape);
    }
  });
  std::string warning = failure ? repacker.damage().value_or(*failure).what() : repacker.finish();
  warn(warning, header.warning);
  return warning;
}

}  // namespace

// Repacking takes further passes over the rows, so a standard file is first read without it.
std::string decode_on_cpu(Bytes file, const Header& header, const pixel::Target& target,
                          bool partial, CancelToken& cancel) {
  if (!header.is_cgbi) {
    try {
      return decode_directly(file, header, target, cancel);
    } catch (const Error& error) {
      if (!is_damage(error)) {
        throw;
      }
    }
  }
  return decode_repacked(file, header, target, partial, cancel);
}

}  // namespace pixrush::png
