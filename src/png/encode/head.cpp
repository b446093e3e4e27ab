#include "png/encode/head.hpp"

#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "core/format.hpp"

namespace pixrush::png {
namespace {

std::array<u8, 4> big_endian_bytes(u32 value) {
  std::array<u8, 4> bytes{};
  png_save_uint_32(bytes.data(), value);
  return bytes;
}

}  // namespace

int color_type_of(int channels) {
  constexpr std::array kTypes = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                 PNG_COLOR_TYPE_RGBA};
  return kTypes.at(channels - 1);
}

size_t most_head_bytes(const Metadata& metadata) {
  constexpr size_t kMostFixedBytes = 128;
  return kMostFixedBytes + metadata.exif.size() + compressBound(metadata.icc.size());
}

void HeadWriter::add(const ImageView& shape, const Metadata& metadata) {
  write(as_bytes(kPngSignature));
  std::array<u8, 13> header{};
  png_save_uint_32(header.data(), shape.width);
  png_save_uint_32(&header[4], shape.height);
  header[8] = Settings::depth(shape.dtype);
  header[9] = color_type_of(shape.channels);
  write_chunk("IHDR", header);
  if (settings_->scales(shape.dtype)) {
    write_chunk("sBIT", std::vector<u8>(shape.channels, settings_->precision(shape.dtype)));
  }
  if (!metadata.icc.empty()) {
    write_chunk("iCCP", profile_chunk(metadata.icc));
  }
  if (!metadata.exif.empty()) {
    write_chunk("eXIf", metadata.exif);
  }
}

void HeadWriter::write_chunk(std::string_view type, Bytes content) {
  write(big_endian_bytes(content.size()));
  const size_t start = text_.size();
  write(as_bytes(type));
  write(content);
  write(big_endian_bytes(crc32_z(0, &text_[start], text_.size() - start)));
}

// Not through libpng, which would refuse profiles that other programs accept.
Bytes HeadWriter::profile_chunk(Bytes icc) {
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
