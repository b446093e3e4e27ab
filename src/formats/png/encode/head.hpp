// All that comes before a file's first IDAT chunk, for both engines.
#pragma once

#include <vector>

#include "core/metadata.hpp"
#include "formats/png/encode/settings.hpp"

namespace pixrush::png {

// Adds the length and the CRC.
void append_chunk(std::vector<u8>& file, std::string_view type, Bytes content);

int color_type_of(int channels);

size_t max_head_bytes(const Metadata& metadata);

// Writes the heads of files with the same settings, one after the other.
class HeadWriter {
 public:
  explicit HeadWriter(const Settings& settings) : settings_(&settings) {}

  void add(const ImageView& shape, const Metadata& metadata);
  [[nodiscard]] const std::vector<u8>& text() const { return text_; }

 private:
  void write(Bytes bytes) { text_.insert(text_.end(), bytes.begin(), bytes.end()); }
  Bytes profile_chunk(Bytes icc);

  const Settings* settings_;
  std::vector<u8> text_;
  // A batch mostly shares one profile, and compressing it takes longer than an image.
  Bytes last_icc_;
  std::vector<u8> last_profile_chunk_;
};

}  // namespace pixrush::png
