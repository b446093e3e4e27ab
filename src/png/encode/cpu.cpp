#include "png/encode/cpu.hpp"

#include <png.h>

#include <bit>

#include "core/fail.hpp"

namespace pixrush::png {
namespace {

int color_type_of(Mode mode) {
  switch (mode) {
    case Mode::gray:
      return PNG_COLOR_TYPE_GRAY;
    case Mode::gray_alpha:
      return PNG_COLOR_TYPE_GRAY_ALPHA;
    case Mode::rgb:
    case Mode::bgr:
      return PNG_COLOR_TYPE_RGB;
    case Mode::rgba:
      return PNG_COLOR_TYPE_RGBA;
    default:
      fail(ErrorKind::invalid_argument, "PNG cannot hold mode ", to_string(mode));
  }
}

struct Writer {
  png_structp library = png_create_write_struct(
      PNG_LIBPNG_VER_STRING, nullptr,
      [](png_structp /*library*/, const char* message) {
        fail(ErrorKind::invalid_argument, message);
      },
      [](png_structp /*library*/, const char* /*message*/) {});
  png_infop info = png_create_info_struct(library);

  Writer() = default;
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { png_destroy_write_struct(&library, &info); }
};

}  // namespace

std::vector<u8> encode_on_cpu(const ImageView& view, Mode mode) {
  const Writer writer;
  if (writer.info == nullptr) {
    throw std::bad_alloc();
  }
  std::vector<u8> file;
  const auto append = [](png_structp library, png_bytep bytes, size_t size) {
    auto& to = *static_cast<std::vector<u8>*>(png_get_io_ptr(library));
    to.insert(to.end(), bytes, bytes + size);
  };
  png_set_write_fn(writer.library, &file, append, [](png_structp /*library*/) {});
  png_set_user_limits(writer.library, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(writer.library, writer.info, view.width, view.height,
               view.dtype == DType::uint16 ? 16 : 8, color_type_of(mode), PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(writer.library, writer.info);
  if (std::endian::native == std::endian::little) {
    png_set_swap(writer.library);
  }
  if (mode == Mode::bgr) {
    png_set_bgr(writer.library);
  }
  for (int y = 0; y < view.height; ++y) {
    png_write_row(writer.library, static_cast<const u8*>(view.data) + y * view.pitch_bytes);
  }
  png_write_end(writer.library, nullptr);
  return file;
}

}  // namespace pixrush::png
