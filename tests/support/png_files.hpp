// Writes and edits the tests' PNG files.
#pragma once

#include <zlib.h>

#include <string>

#include "formats/png/encode/cpu.hpp"
#include "support/jpeg_files.hpp"

namespace pixrush::test {

inline File make_png(const Pixels& pixels, Mode mode, DType dtype = DType::uint8) {
  std::vector<u16> wide = pixels.samples;
  File narrow(wide.begin(), wide.end());
  ImageView view{dtype == DType::uint8 ? static_cast<void*>(narrow.data()) : wide.data(),
                 pixels.width, pixels.height, pixels.channels, dtype};
  CancelToken none;
  return png::encode_on_cpu(view, mode, {}, none, png::Settings({.effort = Effort::small}));
}

inline Pixels random_pixels(int width, int height, int channels, int bits = 8) {
  Random random(width + height);
  Pixels pixels{width, height, channels, {}};
  for (size_t left = pixels.index(0, height); left > 0; --left) {
    pixels.samples.push_back(random.bits() >> (32 - bits));
  }
  return pixels;
}

inline std::string big_endian(size_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

inline std::string chunk_of(const std::string& type, const std::string& content) {
  const std::string body = type + content;
  return big_endian(content.size()) + body +
         big_endian(crc32_z(0, as_bytes(body).data(), body.size()));
}

// Inserts a chunk after IHDR, or before IEND if `after_pixels` is set.
inline File with_chunk(const File& file, const std::string& type, const std::string& content,
                       bool after_pixels = false) {
  const std::string chunk = chunk_of(type, content);
  return inserted(file, after_pixels ? file.size() - 12 : 33, File(chunk.begin(), chunk.end()));
}

inline std::string deflated(const std::string& text) {
  uLongf size = compressBound(text.size());
  File bytes(size);
  compress(bytes.data(), &size, as_bytes(text).data(), text.size());
  return std::string(as_text(Bytes(bytes).first(size)));
}

}  // namespace pixrush::test
