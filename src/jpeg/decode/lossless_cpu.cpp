#include "jpeg/decode/lossless_cpu.hpp"

#include <algorithm>
#include <utility>

#include "jpeg/prediction.hpp"

namespace pixrush::jpeg {
namespace {

// Of all of the scan's components, in turn. Returns whether they were valid.
bool read_differences(HostBits& reader, std::span<const HostTable> tables, std::span<u16> row) {
  HostBits bits = reader;  // So that it stays in registers.
  // A symbol then waits for its table alone, and not for a load of its bits too.
  u64 ahead = bits.long_window();
  u32 used = 0;
  bool valid = true;
  for (size_t at = 0; at < row.size();) {
    for (const HostTable& table : tables) {
      if (used > HostBits::kLongWindowBits - 32) {
        bits.skip(std::exchange(used, 0));
        ahead = bits.long_window();
      }
      const u32 window = ahead << used >> 32;
      const Symbol symbol = table.find(window);
      used += symbol.length();
      valid = valid && !symbol.ends_block();
      row[at++] = symbol.difference(window);
    }
  }
  reader.bit = bits.bit + used;
  return valid;
}

// All but the first. Sums wrap at 65,536, whatever the depth (T.81 H.1.2.1).
template <int kPredictor>
void predict_row(std::span<u16> row, const u16* above, const u16* differences, size_t step) {
  u16 left = row[0];
  for (size_t x = 1; x < row.size(); ++x) {
    left = predict(kPredictor, left, above[x], above[x - 1]) + differences[x * step];
    row[x] = left;
  }
}

constexpr std::array kRowPredictors = {predict_row<1>, predict_row<2>, predict_row<3>,
                                       predict_row<4>, predict_row<5>, predict_row<6>,
                                       predict_row<7>};

void read_scan(const Header& header, const ScanHeader& scan, const HostPlanes& planes,
               Remarks& remarks, Interruption& interruption) {
  std::vector<HostTable> tables;
  for (const ScanComponent& part : scan.parts()) {
    tables.emplace_back(header.tables[part.dc_table], Alphabet::differences);
  }
  const size_t step = tables.size();
  std::vector<u16> differences(header.stored.width * step);
  const int middle = first_prediction(header.stored.bits, scan.band.shift);
  ScanReader reader(header, scan, remarks);
  reader.for_each_run(interruption, [&](HostBits& bits, u32 first, u32 width, bool restarts) {
    const bool valid = read_differences(bits, tables, differences);
    const auto y = static_cast<int>(first / width);
    const int predictor = restarts ? 1 : scan.predictor;
    for (size_t c = 0; c < step && valid && !bits.ran_out(); ++c) {
      u16* row = planes.row<u16>(scan.components.at(c).index, y);
      const u16* above = restarts ? row : planes.row<u16>(scan.components.at(c).index, y - 1);
      row[0] = (restarts ? middle : above[0]) + differences[c];
      kRowPredictors.at(predictor - 1)({row, width}, above, &differences[c], step);
    }
    return valid;
  });
}

}  // namespace

void read_lossless(const Header& header, const HostPlanes& planes, Remarks& remarks,
                   Interruption& interruption) {
  for (int c = 0; remarks.partial && c < header.component_count; ++c) {
    const int middle = first_prediction(header.stored.bits, planes.shift_of(c));
    for (int y = 0; y < header.stored.height; ++y) {
      std::fill_n(planes.row<u16>(c, y), header.stored.width, middle);
    }
  }
  for (const ScanHeader& scan : header.scans) {
    read_scan(header, scan, planes, remarks, interruption);
  }
}

}  // namespace pixrush::jpeg
