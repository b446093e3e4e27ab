// The segments before the scan of a baseline or lossless file, as libjpeg-turbo writes them.
#pragma once

#include <vector>

#include "formats/jpeg/encode/settings.hpp"

namespace pixrush::jpeg::encoder {

// Writes the heads of files with the same settings, one after the other.
class HeadWriter {
 public:
  struct Place {
    size_t start;
    size_t bytes;
    // From the start: where optimised Huffman tables belong, which it leaves out.
    size_t tables_at;
  };

  explicit HeadWriter(const Settings& settings) : settings_(&settings) {}

  Place add(const Original& original, const Metadata& metadata);
  [[nodiscard]] const std::vector<u8>& text() const { return text_; }

 private:
  void write(Bytes bytes) { text_.insert(text_.end(), bytes.begin(), bytes.end()); }
  void write(std::initializer_list<size_t> bytes);
  void begin_segment(int code, size_t payload_bytes);
  void write_kind(ColorSpace space);
  void write_metadata(const Metadata& metadata);
  void write_quantizers(int components);
  void write_frame(const Original& original);
  void write_standard_tables(int components);
  void write_scan(const Original& original);

  const Settings* settings_;
  std::vector<u8> text_;
};

}  // namespace pixrush::jpeg::encoder
