#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "formats/jpeg/decode/cpu.hpp"
#include "formats/jpeg/prediction.hpp"

namespace pixrush::jpeg {
namespace {

// How category 16 is decoded, and what has been seen of it. The standard gives that category no
// extra bits (T.81 H.1.2.2). The Cornell encoder writes 16, as for any other category.
struct Category16 {
  bool has_extra_bits = false;
  bool was_met = false;
  bool was_always_32768 = true;  // The standard allows only that value.
};

// `tables` has a table for each sample of an MCU. Returns whether the symbols were valid.
template <bool kHasExtraBits>
bool read_differences(HostBitReader& reader, std::span<const HostHuffmanTable> tables,
                      std::span<u16> run, Category16& category16) {
  HostBitReader bits = reader;  // A local copy stays in registers.
  // With this bit buffer, a symbol waits only for its table look-up, and not for a load of bits.
  u64 ahead = bits.long_window();
  u32 used = 0;
  Symbol highest{};  // An invalid symbol compares highest, and category 16 next.
  for (size_t at = 0; at < run.size();) {
    for (const HostHuffmanTable& table : tables) {
      if (used > HostBitReader::kLongWindowBits - 32) {
        bits.skip(std::exchange(used, 0));
        ahead = bits.long_window();
      }
      const u32 window = ahead << used >> 32;
      const Symbol symbol = table.find(window);
      used += symbol.length();
      highest.bits = std::max(highest.bits, symbol.bits);
      u16 difference = symbol.difference(window);
      if (kHasExtraBits && symbol.is_category_16()) {
        used += 16;
        difference = symbol.cornell_difference(window);
        category16.was_always_32768 &= difference == 0x8000;
      }
      run[at++] = difference;
    }
  }
  reader.bit = bits.bit + used;
  category16.was_met |= highest.run() > 0;
  return !highest.is_invalid();
}

// Reconstructs all samples but the first. Sums wrap at 65,536 at any precision (T.81 H.1.2.1).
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

// Turns one scan's differences into samples, a row of MCUs at a time.
class Reconstructor {
 public:
  Reconstructor(const Header& header, const ScanHeader& scan, const HostPlanes& planes,
                size_t samples_per_mcu)
      : header_(&header), scan_(&scan), planes_(&planes), samples_per_mcu_(samples_per_mcu) {}

  // `restarts` tells whether the row of MCUs is the first of its restart segment.
  void add_mcu_row(const u16* differences, int mcu_row, bool restarts) {
    for (const ScanComponent& scan_component : scan_->active_components()) {
      const Sampling shape = mcu_shape(*header_, *scan_, scan_component);
      for (int down = 0; down < shape.down; ++down, differences += shape.across) {
        // The rows that pad the last MCUs are dropped.
        if (const int y = mcu_row * shape.down + down;
            y < planes_->size_of(scan_component.index).height) {
          add_row(scan_component.index, y, differences, shape.across, restarts && down == 0);
        }
      }
    }
  }

 private:
  // Each MCU has `across` of the row's differences.
  void add_row(int component, int y, const u16* differences, size_t across, bool restarts) {
    const std::span row(planes_->row<u16>(component, y), planes_->size_of(component).width);
    size_t step = samples_per_mcu_;
    if (across > 1) {
      gathered_.resize(row.size());
      for (size_t x = 0; x < row.size(); ++x) {
        gathered_[x] = differences[x / across * step + x % across];
      }
      differences = gathered_.data();
      step = 1;
    }
    const u16* above = restarts ? row.data() : planes_->row<u16>(component, y - 1);
    const int middle = first_prediction(header_->stored.bits, scan_->band.shift);
    row[0] = (restarts ? middle : above[0]) + differences[0];
    kRowPredictors.at((restarts ? 1 : scan_->predictor) - 1)(row, above, differences, step);
  }

  const Header* header_;
  const ScanHeader* scan_;
  const HostPlanes* planes_;
  size_t samples_per_mcu_;
  std::vector<u16> gathered_;
};

// If `planes` is null, the differences are only read.
void read_scan(const Header& header, const ScanHeader& scan, const HostPlanes* planes,
               Category16& category16, Diagnostics& diagnostics, CancelToken& cancel) {
  std::vector<HostHuffmanTable> tables;
  for (const ScanComponent& scan_component : scan.active_components()) {
    const Sampling shape = mcu_shape(header, scan, scan_component);
    tables.insert(tables.end(), static_cast<size_t>(shape.across) * shape.down,
                  HostHuffmanTable(header.tables[scan_component.dc_table], Alphabet::differences));
  }
  std::optional<Reconstructor> reconstructor;
  if (planes != nullptr) {
    reconstructor.emplace(header, scan, *planes, tables.size());
  }
  const auto read = category16.has_extra_bits ? read_differences<true> : read_differences<false>;
  ScanReader reader(header, scan, diagnostics);
  const u32 across = reader.grid().across;
  std::vector<u16> differences(across * tables.size());
  bool row_restarts = false;
  reader.for_each_run(cancel, [&](HostBitReader& bits, u32 first, u32 count, bool restarts) {
    const u32 x = first % across;
    row_restarts = x == 0 ? restarts : row_restarts;
    const bool valid =
        read(bits, tables, std::span(differences).subspan(x * tables.size(), count * tables.size()),
             category16);
    if (reconstructor && valid && x + count == across &&
        (!bits.overran() || reader.is_last_of_several(first))) {
      reconstructor->add_mcu_row(differences.data(), static_cast<int>(first / across),
                                 row_restarts);
    }
    return valid;
  });
}

void read_scans(const Header& header, const HostPlanes* planes, Category16& category16,
                Diagnostics& diagnostics, CancelToken& cancel) {
  for (const ScanHeader& scan : header.scans) {
    read_scan(header, scan, planes, category16, diagnostics, cancel);
  }
}

// Nothing in the headers names the encoder, so the data decides. `standard` is the padding that a
// decode by the standard has found. Any one of the three signs can be a coincidence.
bool is_from_cornell_encoder(const Header& header, Padding standard, Tolerance tolerance,
                             CancelToken& cancel) {
  Category16 category16{.has_extra_bits = true};
  Diagnostics diagnostics{tolerance};
  if (failure_of([&] { read_scans(header, nullptr, category16, diagnostics, cancel); }) ||
      !category16.was_met) {
    return false;
  }
  const std::array signs = {category16.was_always_32768, standard == Padding::other,
                            !diagnostics.damage && diagnostics.padding == Padding::standard};
  return std::ranges::count(signs, true) >= 2;
}

}  // namespace

void read_lossless(const Header& header, const HostPlanes& planes, Diagnostics& diagnostics,
                   CancelToken& cancel) {
  for (int c = 0; diagnostics.is_partial() && c < header.component_count; ++c) {
    const int middle = first_prediction(header.stored.bits, planes.shift_of(c));
    for (int y = 0; y < planes.size_of(c).height; ++y) {
      std::fill_n(planes.row<u16>(c, y), planes.size_of(c).width, middle);
    }
  }
  Category16 category16;
  const std::optional<Error> failure =
      failure_of([&] { read_scans(header, &planes, category16, diagnostics, cancel); });
  const Padding padding = failure || diagnostics.damage ? Padding::other : diagnostics.padding;
  if (category16.was_met && padding != Padding::standard &&
      is_from_cornell_encoder(header, padding, diagnostics.tolerance, cancel)) {
    diagnostics = {diagnostics.tolerance,
                   "category 16 has 16 extra bits, as the Cornell encoder writes them"};
    category16.has_extra_bits = true;
    read_scans(header, &planes, category16, diagnostics, cancel);
  } else if (failure) {
    throw Error(*failure);
  }
}

void check_differences(const Header& header, const ScanHeader& scan, Diagnostics& diagnostics,
                       CancelToken& cancel) {
  Category16 category16;
  read_scan(header, scan, nullptr, category16, diagnostics, cancel);
}

}  // namespace pixrush::jpeg
