// Parses a file's scan headers, and checks that together they make an image.
#pragma once

#include <array>

#include "formats/jpeg/parse/header.hpp"
#include "formats/jpeg/parse/tables.hpp"

namespace pixrush::jpeg {

// The member functions throw `malformed` or `truncated`.
class ScanParser {
 public:
  // The frame header must have been parsed.
  explicit ScanParser(Header& header);

  // Returns the scan's header, without its data.
  ScanHeader read(Bytes source, const Tables& tables, u32 restart_interval);
  // Checks the whole sequence of scans. `file_ended` tells that no EOI marker followed them.
  void finish(bool file_ended);

 private:
  static constexpr i16 kUnsent = -1;

  [[nodiscard]] int find_component(int id, const ScanHeader& scan) const;
  void read_prediction(Bytes parameters, ScanHeader& scan) const;
  void read_progression(Bytes parameters, ScanHeader& scan);
  void check_progression(int component, Band band, int refined_shift);

  Header* header_;
  bool rescanned_ = false;
  // The lowest bit that has been sent of each coefficient of a progressive file.
  std::array<std::array<i16, kBlockSamples>, kMaxComponents> lowest_bits_{};
};

}  // namespace pixrush::jpeg
