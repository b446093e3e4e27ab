#include "formats/jpeg/encode/lossless_cpu.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/checks.hpp"
#include "core/views.hpp"
#include "formats/jpeg/encode/codes.hpp"
#include "formats/jpeg/encode/difference.hpp"
#include "formats/jpeg/encode/head.hpp"
#include "formats/jpeg/encode/tree.hpp"

namespace pixrush::jpeg::encoder {
namespace {

using Counts = std::array<u64, kCategories>;
using Codes = std::array<u32, kCategories>;

// The differences of an image, a row at a time from the top.
class Differencer {
 public:
  Differencer(const Original& original, const Settings& settings)
      : reader_(original.view),
        is_wide_(original.view.dtype == DType::uint16),
        step_(original.components),
        interval_rows_(settings.restart_interval > 0
                           ? static_cast<int>(settings.restart_interval) / original.width
                           : original.height),
        predictor_(settings.predictor),
        middle_(first_prediction(settings.precision(original), 0)),
        row_(step_ * original.width),
        above_(row_.size()) {}

  [[nodiscard]] int interval_rows() const { return interval_rows_; }
  [[nodiscard]] u32 used_bits() const { return used_bits_; }

  // Calls visit(difference) for each sample.
  template <class Visit>
  void for_each_in_row(int y, const Visit& visit) {
    read(y);
    const bool starts_interval = y % interval_rows_ == 0;
    const int predictor = starts_interval ? 1 : predictor_;
    const size_t step = step_;
    const size_t size = row_.size();
    const u16* row = row_.data();
    const u16* above = above_.data();
    for (size_t c = 0; c < step; ++c) {
      visit(Difference(row[c], starts_interval ? middle_ : above[c]));
    }
    for (size_t at = step; at < size; ++at) {
      visit(Difference(row[at], predict(predictor, row[at - step], above[at], above[at - step])));
    }
  }

 private:
  void read(int y) {
    row_.swap(above_);
    const u8* samples = reader_.interleaved(y);
    if (is_wide_) {
      std::memcpy(row_.data(), samples, row_.size() * sizeof(u16));
    } else {
      std::copy_n(samples, row_.size(), row_.begin());
    }
    for (const u16 sample : row_) {
      used_bits_ |= sample;
    }
  }

  RowReader reader_;
  bool is_wide_;
  size_t step_;
  int interval_rows_;
  int predictor_;
  int middle_;
  std::vector<u16> row_;
  std::vector<u16> above_;
  u32 used_bits_ = 0;
};

// Joins the two rarest subtrees until one is left. At equal counts the later symbol's is the rarer,
// as in libjpeg-turbo.
TableSegment fit_table(const Counts& counts) {
  struct Subtree {
    u64 count;
    std::vector<u32> symbols;  // It is known by the first.
  };
  std::vector<Subtree> subtrees = {{1, {kReserved}}};
  for (u32 symbol = 0; symbol < kCategories; ++symbol) {
    if (counts.at(symbol) > 0) {
      subtrees.push_back({counts.at(symbol), {symbol}});
    }
  }
  Tree tree{};
  while (subtrees.size() > 1) {
    std::ranges::sort(subtrees, {}, [](const Subtree& subtree) {
      return std::pair(subtree.count, ~subtree.symbols.front());
    });
    Subtree& kept = subtrees[0];
    kept.count += subtrees[1].count;
    std::ranges::copy(subtrees[1].symbols, std::back_inserter(kept.symbols));
    for (const u32 symbol : kept.symbols) {
      ++tree.depths[symbol];
    }
    subtrees.erase(subtrees.begin() + 1);
  }
  write_segment(kCategories, 0, tree);
  return tree.segment;
}

// Writes bits to a file, with a zero after each 0xFF (T.81 F.1.2.3).
class ScanWriter {
 public:
  explicit ScanWriter(std::vector<u8>& file) : file_(&file), size_(file.size()) {}

  // For that many codes and a marker.
  void make_room(size_t codes) {
    const size_t needed = size_ + 2 * sizeof(u32) * (codes + 2);
    file_->resize(std::max(file_->size(), needed));
  }

  // A one stands above the bits.
  void put(u32 marked) {
    const u32 length = width_in_bits(marked) - 1;
    bits_ = bits_ << length | (marked ^ 1U << length);
    pending_ += length;
    if (pending_ >= 32) {
      flush();
    }
  }

  void put_marker(int code) {
    put(~(~0U << (-pending_ % 8 + 1)));
    flush();
    (*file_)[size_++] = 0xFF;
    (*file_)[size_++] = code;
  }

  void finish() {
    file_->resize(size_);
    file_->shrink_to_fit();
  }

 private:
  void flush() {
    const u64 bits = bits_;
    u8* const first = file_->data() + size_;
    u8* to = first;
    for (u32 left = pending_; left >= 8; left -= 8) {
      const auto byte = static_cast<u8>(bits >> (left - 8));
      to[0] = byte;
      to[1] = 0;
      to += byte == 0xFF ? 2 : 1;
    }
    size_ += to - first;
    pending_ %= 8;
  }

  std::vector<u8>* file_;
  size_t size_;
  u64 bits_ = 0;
  u32 pending_ = 0;
};

}  // namespace

std::vector<u8> encode_lossless(const Original& original, const Settings& settings,
                                const Metadata& metadata, CancelToken& cancel) {
  Differencer differencer(original, settings);
  Counts counts{};
  for (int y = 0; y < original.height; ++y) {
    cancel.check();
    differencer.for_each_in_row(y, [&](Difference difference) { ++counts[difference.category]; });
  }
  check_samples(differencer.used_bits(), settings.precision(original));

  HeadWriter head(settings);
  const size_t tables_at = head.add(original, metadata).tables_at;
  const Bytes text = head.text();
  std::vector<u8> file(text.begin(), text.begin() + tables_at);
  const TableSegment segment = fit_table(counts);
  Codes codes{};
  derive_bare_codes(segment.text + TableSegment::kCountsAt, codes.data());
  file.insert(file.end(), segment.text, segment.text + segment.bytes);
  file.insert(file.end(), text.begin() + tables_at, text.end());

  ScanWriter writer(file);
  for (int y = 0; y < original.height; ++y) {
    cancel.check();
    writer.make_room(static_cast<size_t>(original.width) * original.components);
    differencer.for_each_in_row(y, [&](Difference difference) {
      // Only pixels that have changed since they were counted find no code.
      writer.put(std::max(codes[difference.category], 1U) | difference.value);
    });
    if (y + 1 == original.height) {
      writer.put_marker(marker::kEoi);
    } else if ((y + 1) % differencer.interval_rows() == 0) {
      writer.put_marker(marker::kRst0 + y / differencer.interval_rows() % 8);
    }
  }
  writer.finish();
  return file;
}

}  // namespace pixrush::jpeg::encoder
