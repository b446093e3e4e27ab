#include "cli/io/npy.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "core/fail.hpp"
#include "pixel/plane_views.hpp"

namespace pixrush::cli {

// Version 1.0 of the format begins with a dictionary, padded to a multiple of 64 bytes.
void write_array(const ImageView& view, const Destination& destination, OutputWriter& writer) {
  constexpr std::string_view kMagic{"\x93NUMPY\x01\x00", 8};
  const size_t sample_bytes = size_of(view.dtype);
  const char order = std::endian::native == std::endian::little ? '<' : '>';
  const char integer = view.dtype <= DType::uint16 ? 'u' : 'i';
  const bool is_float = view.dtype == DType::float32 || view.dtype == DType::float64;
  std::string header =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}, {}, {})}}",
                  sample_bytes == 1 ? '|' : order, is_float ? 'f' : integer, sample_bytes,
                  view.height, view.width, view.channels);
  const size_t prefix = kMagic.size() + 2;
  header.resize(round_up(prefix + header.size() + 1, 64) - prefix, ' ');
  header.back() = '\n';
  header = concat(kMagic, static_cast<char>(header.size()), '\0', header);
  writer.write(destination, std::array{as_bytes(header), Bytes(static_cast<const u8*>(view.data),
                                                               view.packed_bytes())});
}

std::string plane_shape_warning(const Image& image) {
  const PlaneGeometry& actual = image.geometry();
  PlaneGeometry guessed;
  if (!image.is_planar() || (!failure_of([&] {
        guessed = pixel::geometry_in(image.view(), image.mode(), {});
      }) && guessed == actual)) {
    return {};
  }
  std::string sizes;
  for (int c = 0; c < actual.components; ++c) {
    const pixel::Size size = pixel::plane_size(actual, c);
    sizes += concat(c > 0 ? ", " : "", size.width, " x ", size.height);
  }
  return "the array's shape does not tell its planes, which have " + sizes + " samples";
}

}  // namespace pixrush::cli
