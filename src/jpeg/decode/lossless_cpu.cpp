#include "jpeg/decode/lossless_cpu.hpp"

#include <algorithm>

#include "jpeg/prediction.hpp"

namespace pixrush::jpeg {
namespace {

// Of all of the scan's components, in turn. Returns whether they were valid.
bool read_differences(HostBits& reader, std::span<const HostTable> tables, std::span<u16> row) {
  HostBits bits = reader;  // So that it stays in registers.
  bool valid = true;
  for (size_t at = 0; at < row.size();) {
    for (const HostTable& table : tables) {
      const u32 window = bits.window();
      const Symbol symbol = table.find(window);
      bits.skip(symbol.length());
      valid = valid && !symbol.ends_block();
      row[at++] = symbol.difference(window);
    }
  }
  reader = bits;
  return valid;
}

void read_scan(const Header& header, const ScanHeader& scan, const HostPlanes& planes,
               Remarks& remarks, Interruption& interruption) {
  std::vector<HostTable> tables;
  for (const ScanComponent& part : scan.parts()) {
    tables.emplace_back(part.dc_table, Alphabet::differences);
  }
  const size_t step = tables.size();
  std::vector<u16> differences(header.stored.width * step);
  const int middle = first_prediction(header.stored.bits, scan.band.shift);
  ScanReader reader(header, scan, remarks);
  reader.for_each_run(interruption, [&](HostBits& bits, u32 first, u32 width, bool restarts) {
    const bool valid = read_differences(bits, tables, differences);
    const auto y = static_cast<int>(first / width);
    const int predictor = restarts ? 1 : scan.predictor;
    // Sums wrap at 65,536, whatever the depth (T.81 H.1.2.1).
    for (size_t c = 0; c < step && valid && !bits.ran_out(); ++c) {
      u16* row = planes.row<u16>(scan.components.at(c).index, y);
      const u16* above = restarts ? row : planes.row<u16>(scan.components.at(c).index, y - 1);
      u16 left = row[0] = (restarts ? middle : above[0]) + differences[c];
      for (size_t x = 1; x < width; ++x) {
        left = predict(predictor, left, above[x], above[x - 1]) + differences[x * step + c];
        row[x] = left;
      }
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
