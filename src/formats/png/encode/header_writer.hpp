// Writes a file's header, which is everything before its first IDAT chunk, for both engines.
#pragma once

#include <vector>

#include "core/exif.hpp"
#include "formats/png/encode/settings.hpp"

namespace pixrush::png {

// Appends a chunk with its length and its CRC.
void append_chunk(std::vector<u8>& file, std::string_view type, Bytes content);

int color_type_of(int channels);

size_t max_header_bytes(const Metadata& metadata);

// Writes the headers of files with the same settings, one after the other.
class HeaderWriter {
 public:
  explicit HeaderWriter(const Settings& settings) : settings_(&settings) {}

  void add(const ImageView& shape, const Metadata& metadata);
  [[nodiscard]] const std::vector<u8>& bytes() const { return bytes_; }

 private:
  Bytes profile_chunk(Bytes icc);

  const Settings* settings_;
  std::vector<u8> bytes_;
  // A batch usually shares one profile, and compressing it takes longer than encoding an image.
  Bytes last_icc_;
  std::vector<u8> last_profile_chunk_;
};

}  // namespace pixrush::png
