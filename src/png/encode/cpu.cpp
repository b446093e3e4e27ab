#include "png/encode/cpu.hpp"

#include <png.h>
#include <zlib.h>

#include <bit>

#include "core/fail.hpp"
#include "core/views.hpp"

namespace pixrush::png {
namespace {

int color_type_of(Mode mode) {
  switch (mode) {
    case Mode::gray:
    case Mode::luma:
      return PNG_COLOR_TYPE_GRAY;
    case Mode::gray_alpha:
      return PNG_COLOR_TYPE_GRAY_ALPHA;
    case Mode::rgb:
    case Mode::bgr:
      return PNG_COLOR_TYPE_RGB;
    case Mode::rgba:
      return PNG_COLOR_TYPE_RGBA;
    default:
      fail(ErrorKind::unsupported, "PNG cannot hold mode ", to_string(mode));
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

// As plain chunks, since libpng would refuse profiles that other programs accept.
void write_metadata(const Metadata& metadata, png_structp library) {
  const auto write_chunk = [library](std::string_view type, Bytes content) {
    png_write_chunk(library, as_bytes(type).data(), content.data(), content.size());
  };
  if (!metadata.icc.empty()) {
    constexpr std::string_view kNameAndMethod{"ICC profile\0\0", 13};
    uLongf size = compressBound(metadata.icc.size());
    std::vector<u8> chunk(kNameAndMethod.begin(), kNameAndMethod.end());
    chunk.resize(chunk.size() + size);
    if (compress(&chunk[kNameAndMethod.size()], &size, metadata.icc.data(), metadata.icc.size()) !=
        Z_OK) {
      throw std::bad_alloc();
    }
    write_chunk("iCCP", Bytes(chunk).first(kNameAndMethod.size() + size));
  }
  if (!metadata.exif.empty()) {
    write_chunk("eXIf", metadata.exif);
  }
}

}  // namespace

void check_encodable(const ImageView& pixels, Mode mode) {
  color_type_of(mode);
  if (pixels.dtype > DType::uint16) {
    fail(ErrorKind::unsupported, "PNG holds uint8 or uint16, and the image is of ",
         to_string(pixels.dtype));
  }
}

std::vector<u8> encode_on_cpu(const ImageView& view, Mode mode, const Metadata& metadata,
                              Interruption& interruption) {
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
  write_metadata(metadata, writer.library);
  if (std::endian::native == std::endian::little) {
    png_set_swap(writer.library);
  }
  if (mode == Mode::bgr) {
    png_set_bgr(writer.library);
  }
  RowReader rows(view);
  for (int y = 0; y < view.height; ++y) {
    interruption.check();
    png_write_row(writer.library, rows.interleaved(y));
  }
  png_write_end(writer.library, nullptr);
  return file;
}

}  // namespace pixrush::png
