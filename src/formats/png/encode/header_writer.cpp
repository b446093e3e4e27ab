#include "formats/png/encode/header_writer.hpp"

#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "formats/png/parse/chunks.hpp"
#include "formats/png/text_chunk.hpp"

namespace pixrush::png {

void append_chunk(std::vector<u8>& file, std::string_view type, Bytes content) {
  const auto append = [&file](Bytes bytes) { file.insert(file.end(), bytes.begin(), bytes.end()); };
  append(big_endian_bytes(content.size()));
  const size_t start = file.size();
  append(as_bytes(type));
  append(content);
  append(big_endian_bytes(crc32_z(0, &file[start], file.size() - start)));
}

int color_type_of(int channels) { return kColorTypes.at(channels - 1); }

size_t max_header_bytes(const Metadata& metadata) {
  constexpr size_t kMaxFixedBytes = 192;
  return kMaxFixedBytes + metadata.exif.size() + metadata.xmp.size() +
         compressBound(metadata.icc.size());
}

void HeaderWriter::add(const ImageView& shape, const Metadata& metadata) {
  bytes_.insert(bytes_.end(), kSignature.begin(), kSignature.end());
  std::array<u8, kIhdrBytes> header{};
  png_save_uint_32(header.data(), shape.width);
  png_save_uint_32(&header[4], shape.height);
  header[8] = Settings::depth(shape.dtype);
  header[9] = color_type_of(shape.channels);
  append_chunk(bytes_, "IHDR", header);
  if (settings_->scales(shape.dtype)) {
    append_chunk(bytes_, "sBIT",
                 std::vector<u8>(shape.channels, settings_->precision(shape.dtype)));
  }
  if (!metadata.icc.empty()) {
    append_chunk(bytes_, "iCCP", profile_chunk(metadata.icc));
  }
  if (!metadata.exif.empty()) {
    append_chunk(bytes_, "eXIf", metadata.exif);
  }
  if (!metadata.xmp.empty()) {
    append_chunk(bytes_, "iTXt", as_bytes(international_text(kXmpKeyword, as_text(metadata.xmp))));
  }
}

// This bypasses libpng, which would refuse profiles that other programs accept.
Bytes HeaderWriter::profile_chunk(Bytes icc) {
  constexpr std::string_view kNameAndMethod{"ICC profile\0\0", 13};
  std::vector<u8>& chunk = last_profile_chunk_;
  if (!std::ranges::equal(icc, last_icc_)) {
    uLongf size = compressBound(icc.size());
    chunk.assign(kNameAndMethod.begin(), kNameAndMethod.end());
    chunk.resize(chunk.size() + size);
    if (compress(&chunk[kNameAndMethod.size()], &size, icc.data(), icc.size()) != Z_OK) {
      throw std::bad_alloc();
    }
    chunk.resize(kNameAndMethod.size() + size);
    last_icc_ = icc;
  }
  return chunk;
}

}  // namespace pixrush::png
