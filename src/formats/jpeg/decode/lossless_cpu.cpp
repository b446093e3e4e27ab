#include "formats/jpeg/decode/lossless_cpu.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "formats/jpeg/prediction.hpp"

namespace pixrush::jpeg {
namespace {

// How a reading of the scans takes category 16, and what it has met. The standard gives that
// category no extra bits (T.81 H.1.2.2). The Cornell encoder writes 16, as for any other category.
struct Category16 {
  bool has_extra_bits = false;
  bool was_met = false;
  bool was_always_32768 = true;  // That is its one value in the standard.
};

// `tables` has one for each sample of an MCU. Returns whether the symbols were valid.
template <bool kHasExtraBits>
bool read_differences(HostBits& reader, std::span<const HostTable> tables, std::span<u16> run,
                      Category16& category16) {
  HostBits bits = reader;  // So that it stays in registers.
  // A symbol then waits for its table alone, and not for a load of its bits too.
  u64 ahead = bits.long_window();
  u32 used = 0;
  Symbol highest{};  // An invalid one is above all others, and category 16 is next.
  for (size_t at = 0; at < run.size();) {
    for (const HostTable& table : tables) {
      if (used > HostBits::kLongWindowBits - 32) {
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

// Makes one scan's samples of its differences, a row of MCUs at a time.
class Reconstructor {
 public:
  Reconstructor(const Header& header, const ScanHeader& scan, const HostPlanes& planes,
                size_t samples_per_mcu)
      : header_(&header), scan_(&scan), planes_(&planes), samples_per_mcu_(samples_per_mcu) {}

  // `restarts` tells whether the row of MCUs is the first of its restart segment.
  void add_mcu_row(const u16* differences, int mcu_row, bool restarts) {
    for (const ScanComponent& part : scan_->parts()) {
      const Sampling share = share_of_mcu(*header_, *scan_, part);
      for (int down = 0; down < share.down; ++down, differences += share.across) {
        // The rows that pad the last MCUs are dropped.
        if (const int y = mcu_row * share.down + down; y < planes_->size_of(part.index).height) {
          add_row(part.index, y, differences, share.across, restarts && down == 0);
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

// Without `planes` it only reads the differences.
void read_scan(const Header& header, const ScanHeader& scan, const HostPlanes* planes,
               Category16& category16, Remarks& remarks, CancelToken& cancel) {
  std::vector<HostTable> tables;
  for (const ScanComponent& part : scan.parts()) {
    const Sampling share = share_of_mcu(header, scan, part);
    tables.insert(tables.end(), static_cast<size_t>(share.across) * share.down,
                  HostTable(header.tables[part.dc_table], Alphabet::differences));
  }
  std::optional<Reconstructor> reconstructor;
  if (planes != nullptr) {
    reconstructor.emplace(header, scan, *planes, tables.size());
  }
  const auto read = category16.has_extra_bits ? read_differences<true> : read_differences<false>;
  ScanReader reader(header, scan, remarks);
  const u32 across = reader.grid().across;
  std::vector<u16> differences(across * tables.size());
  bool row_restarts = false;
  reader.for_each_run(cancel, [&](HostBits& bits, u32 first, u32 count, bool restarts) {
    const u32 x = first % across;
    row_restarts = x == 0 ? restarts : row_restarts;
    const bool valid =
        read(bits, tables, std::span(differences).subspan(x * tables.size(), count * tables.size()),
             category16);
    if (reconstructor && valid && x + count == across &&
        (!bits.ran_out() || reader.is_last_of_several(first))) {
      reconstructor->add_mcu_row(differences.data(), static_cast<int>(first / across),
                                 row_restarts);
    }
    return valid;
  });
}

void read_scans(const Header& header, const HostPlanes* planes, Category16& category16,
                Remarks& remarks, CancelToken& cancel) {
  for (const ScanHeader& scan : header.scans) {
    read_scan(header, scan, planes, category16, remarks, cancel);
  }
}

// Nothing in the headers names the encoder, so the data decides. `standard` is how it ended when it
// was read as the standard says. Any one of the three signs can be a coincidence.
bool is_from_cornell_encoder(const Header& header, Padding standard, Tolerance tolerance,
                             CancelToken& cancel) {
  Category16 category16{.has_extra_bits = true};
  Remarks remarks{tolerance};
  if (failure_of([&] { read_scans(header, nullptr, category16, remarks, cancel); }) ||
      !category16.was_met) {
    return false;
  }
  const std::array signs = {category16.was_always_32768, standard == Padding::other,
                            !remarks.damage && remarks.padding == Padding::standard};
  return std::ranges::count(signs, true) >= 2;
}

}  // namespace

void read_lossless(const Header& header, const HostPlanes& planes, Remarks& remarks,
                   CancelToken& cancel) {
  for (int c = 0; remarks.is_partial() && c < header.component_count; ++c) {
    const int middle = first_prediction(header.stored.bits, planes.shift_of(c));
    for (int y = 0; y < planes.size_of(c).height; ++y) {
      std::fill_n(planes.row<u16>(c, y), planes.size_of(c).width, middle);
    }
  }
  Category16 category16;
  const std::optional<Error> failure =
      failure_of([&] { read_scans(header, &planes, category16, remarks, cancel); });
  const Padding padding = failure || remarks.damage ? Padding::other : remarks.padding;
  if (category16.was_met && padding != Padding::standard &&
      is_from_cornell_encoder(header, padding, remarks.tolerance, cancel)) {
    remarks = {remarks.tolerance,
               "category 16 has 16 extra bits, as the Cornell encoder writes them"};
    category16.has_extra_bits = true;
    read_scans(header, &planes, category16, remarks, cancel);
  } else if (failure) {
    throw Error(*failure);
  }
}

void check_differences(const Header& header, const ScanHeader& scan, Remarks& remarks,
                       CancelToken& cancel) {
  Category16 category16;
  read_scan(header, scan, nullptr, category16, remarks, cancel);
}

}  // namespace pixrush::jpeg
