// The headers of a file's scans, and whether together they make a picture.
#pragma once

#include <array>

#include "formats/jpeg/parse/header.hpp"
#include "formats/jpeg/parse/tables.hpp"

namespace pixrush::jpeg {

// All of its functions throw `malformed` or `truncated`.
class ScanParser {
 public:
  // Its frame is known.
  explicit ScanParser(Header& header);

  // Without its data.
  ScanHeader read(Bytes source, const Tables& tables, u32 restart_interval);
  // After the last scan, which the end of the file or else the end marker followed.
  void finish(bool file_ended);

 private:
  static constexpr i16 kUnsent = -1;

  [[nodiscard]] int find_component(int id, const ScanHeader& scan) const;
  void read_prediction(Bytes parameters, ScanHeader& scan) const;
  void read_progression(Bytes parameters, ScanHeader& scan);
  void check_progression(int component, Band band, int refined_shift);

  Header* header_;
  bool rescanned_ = false;
  // For each coefficient of a progressive file, the lowest of its bits that has come.
  std::array<std::array<i16, kBlockSamples>, kMaxComponents> lowest_bits_{};
};

}  // namespace pixrush::jpeg
