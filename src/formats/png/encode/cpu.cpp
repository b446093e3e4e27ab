#include "formats/png/encode/cpu.hpp"

#include <png.h>
#include <zlib.h>

#include <bit>
#include <cstring>

#include "core/checks.hpp"
#include "core/views.hpp"
#include "formats/png/encode/header_writer.hpp"
#include "formats/png/format.hpp"

namespace pixrush::png {
namespace {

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

// libpng writes a few kilobytes at a time, even within a long row, so this checks for cancellation.
struct Destination {
  std::vector<u8> file;
  CancelToken* cancel;

  static void append(png_structp library, png_bytep bytes, size_t size) {
    auto& to = *static_cast<Destination*>(png_get_io_ptr(library));
    to.cancel->check();
    to.file.insert(to.file.end(), bytes, bytes + size);
  }
};

// Returns the OR of the samples.
template <class Sample>
u32 scale_row(const u8* row, Scaler scaler, std::vector<u8>& scaled) {
  u32 used_bits = 0;
  for (size_t at = 0; at < scaled.size(); at += sizeof(Sample)) {
    Sample sample = 0;
    std::memcpy(&sample, row + at, sizeof sample);
    used_bits |= sample;
    sample = scaler(sample);
    std::memcpy(&scaled[at], &sample, sizeof sample);
  }
  return used_bits;
}

void write_rows(const ImageView& view, const Settings& settings, png_structp library,
                CancelToken& cancel) {
  const int precision = settings.precision(view.dtype);
  const Scaler scaler(precision, Settings::depth(view.dtype));
  const auto scale = view.dtype == DType::uint16 ? scale_row<u16> : scale_row<u8>;
  std::vector<u8> scaled(settings.scales(view.dtype) ? view.row_bytes() : 0);
  u32 used_bits = 0;
  RowReader rows(view);
  for (int y = 0; y < view.height; ++y) {
    cancel.check();
    const u8* row = rows.interleaved(y);
    if (!scaled.empty()) {
      used_bits |= scale(row, scaler, scaled);
      row = scaled.data();
    }
    png_write_row(library, row);
  }
  check_samples(used_bits, precision);
}

}  // namespace

std::vector<u8> encode_on_cpu(const ImageView& view, Mode mode, const Metadata& metadata,
                              CancelToken& cancel, const Settings& settings) {
  const Writer writer;
  if (writer.info == nullptr) {
    throw std::bad_alloc();
  }
  Destination destination{{}, &cancel};
  png_set_write_fn(writer.library, &destination, Destination::append,
                   [](png_structp /*library*/) {});
  png_set_user_limits(writer.library, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(writer.library, writer.info, view.width, view.height, Settings::depth(view.dtype),
               color_type_of(view.channels), PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  if (settings.effort == Effort::fast) {
    png_set_filter(writer.library, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB | PNG_FILTER_UP);
    png_set_compression_strategy(writer.library, Z_RLE);
  }
  png_write_info(writer.library, writer.info);
  // HeaderWriter's output starts as libpng's does and adds the other chunks, so it replaces it.
  HeaderWriter header(settings);
  header.add(view, metadata);
  destination.file = header.bytes();
  if (std::endian::native == std::endian::little) {
    png_set_swap(writer.library);
  }
  if (mode == Mode::bgr) {
    png_set_bgr(writer.library);
  }
  write_rows(view, settings, writer.library, cancel);
  png_write_end(writer.library, nullptr);
  return std::move(destination.file);
}

}  // namespace pixrush::png
