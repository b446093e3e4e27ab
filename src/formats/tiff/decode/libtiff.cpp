#include "formats/tiff/decode/libtiff.hpp"

#include <tiffio.h>

#include "core/snapshot.hpp"
#include "formats/tiff/parse/fields.hpp"

namespace pixrush::tiff {
namespace {

// The chunk is described as an image of one strip, whose data is given to each call.
std::vector<u8> directory_for_chunk(const Page& page) {
  const auto code = [](auto value) { return static_cast<u32>(value); };
  std::vector<Field> fields = {number_field(Tag::image_width, page.chunk_width),
                               number_field(Tag::image_length, page.chunk_height),
                               number_field(Tag::bits_per_sample, page.format.bits),
                               number_field(Tag::compression, code(page.scheme)),
                               number_field(Tag::photometric, code(Photometric::black_is_zero)),
                               number_field(Tag::strip_offsets, 8),
                               number_field(Tag::samples_per_pixel, page.chunk_samples),
                               number_field(Tag::strip_byte_counts, 1),
                               number_field(Tag::sample_format, code(page.format.number) + 1)};
  if (!page.scheme_options.empty()) {
    fields.push_back(
        number_field(page.is_fax() ? Tag::t4_options : Tag::lerc_parameters, page.scheme_options));
  }
  std::vector<u8> file;
  append_directory(file, std::move(fields));
  return file;
}

}  // namespace

void check_libtiff_reads(Scheme scheme) {
  const auto code = static_cast<u16>(scheme);
  if (TIFFIsCODECConfigured(code) == 0) {
    const TIFFCodec* known = TIFFFindCODEC(code);
    fail(ErrorKind::unsupported, "the Compression is ", code,
         known != nullptr ? concat(" (", known->name, ")") : "");
  }
}

void reverse_bits(std::span<u8> bytes) { TIFFReverseBits(bytes.data(), std::ssize(bytes)); }

Decompressor::Decompressor(const Page& page)
    : page_(&page), directory_(directory_for_chunk(page)), handle_(directory_, true) {}

void Decompressor::decompress(Bytes data, std::span<u8> rows) {
  handle_.check(TIFFReadFromUserBuffer(handle_.get(), 0, const_cast<u8*>(data.data()),
                                       std::ssize(data), rows.data(), std::ssize(rows)) == 1);
  // The fax decoders only warn of the rows that they make up.
  if (const std::string warning = handle_.take_warning(); page_->is_fax() && !warning.empty()) {
    fail(ErrorKind::malformed, warning);
  }
}

std::string read_as_rgb(Bytes file, const Page& page, const ImageView& pixels, bool partial) {
  Handle handle(file, false);
  handle.check(TIFFSetSubDirectory(handle.get(), page.directory.offset) == 1);
  std::array<char, 1024> reason{};  // This is the size that libtiff documents.
  if (TIFFRGBAImageOK(handle.get(), reason.data()) == 0) {
    fail(ErrorKind::unsupported, reason.data());
  }
  u32 width = 0;
  u32 height = 0;
  u16 orientation = ORIENTATION_TOPLEFT;
  TIFFGetField(handle.get(), TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(handle.get(), TIFFTAG_IMAGELENGTH, &height);
  TIFFGetField(handle.get(), TIFFTAG_ORIENTATION, &orientation);
  check_unchanged(width == page.width && height == page.height);
  std::vector<u32> raster(size_t{width} * height);
  // Asking for the file's own orientation leaves the rows as they are stored.
  const std::optional<Error> error = failure_of([&] {
    handle.check(TIFFReadRGBAImageOriented(handle.get(), width, height, raster.data(), orientation,
                                           partial ? 0 : 1) == 1);
  });
  if (error && !partial) {
    throw Error(*error);
  }
  for (u32 y = 0; y < height; ++y) {
    u8* out = static_cast<u8*>(pixels.data) + y * pixels.pitch_bytes;
    for (const u32 color : std::span(raster).subspan(size_t{y} * width, width)) {
      *out++ = TIFFGetR(color);
      *out++ = TIFFGetG(color);
      *out++ = TIFFGetB(color);
    }
  }
  return error ? std::string(error->cause()) : "";
}

}  // namespace pixrush::tiff
