// Writes the segments before the scan of a baseline or lossless file, as libjpeg-turbo does.
#pragma once

#include <vector>

#include "formats/jpeg/encode/settings.hpp"

namespace pixrush::jpeg::encoder {

// Writes the headers of files with the same settings into one buffer.
class HeaderWriter {
 public:
  struct Location {
    size_t start;
    size_t bytes;
    // The offset from `start` at which the caller inserts any optimised Huffman tables.
    size_t tables_offset;
  };

  explicit HeaderWriter(const Settings& settings) : settings_(&settings) {}

  Location add(const SourceImage& source, const Metadata& metadata);
  [[nodiscard]] const std::vector<u8>& data() const { return data_; }

 private:
  void write(Bytes bytes) { data_.insert(data_.end(), bytes.begin(), bytes.end()); }
  void write(std::initializer_list<size_t> bytes);
  void begin_segment(int code, size_t payload_bytes);
  void write_color_markers(ColorSpace space);
  void write_metadata(const Metadata& metadata);
  void write_quantizers(int components);
  void write_frame(const SourceImage& source);
  void write_standard_tables(int components);
  void write_scan(const SourceImage& source);

  const Settings* settings_;
  std::vector<u8> data_;
};

}  // namespace pixrush::jpeg::encoder
