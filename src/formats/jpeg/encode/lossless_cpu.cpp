#include <algorithm>
#include <array>
#include <cstring>

#include "core/checks.hpp"
#include "core/views.hpp"
#include "formats/jpeg/encode/codes.hpp"
#include "formats/jpeg/encode/cpu.hpp"
#include "formats/jpeg/prediction.hpp"

namespace pixrush::jpeg::encoder {
namespace {

using Counts = std::array<u64, kCategories>;

// Computes the differences of an image, a row at a time from the top.
class Differencer {
 public:
  Differencer(const SourceImage& source, const Settings& settings)
      : reader_(source.view),
        is_wide_(source.view.dtype == DType::uint16),
        step_(source.components),
        interval_rows_(settings.restart_interval > 0
                           ? static_cast<int>(settings.restart_interval) / source.width
                           : source.height),
        predictor_(settings.predictor),
        middle_(first_prediction(settings.precision(source), 0)),
        row_(step_ * source.width),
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

// Merges the two least frequent subtrees until one is left. At equal counts the later symbol counts
// as less frequent, as in libjpeg-turbo.
TableSegment optimal_table(const Counts& counts) {
  struct Subtree {
    u64 count;
    std::vector<u32> symbols;  // The first symbol identifies the subtree.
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

  // Reserves space for that many codes and a marker.
  void reserve(size_t codes) {
    const size_t needed = size_ + 2 * sizeof(u32) * (codes + 2);
    file_->resize(std::max(file_->size(), needed));
  }

  // Writes the bits below the leading sentinel bit.
  void put(u32 code) {
    const u32 length = width_in_bits(code) - 1;
    bits_ = bits_ << length | (code ^ 1U << length);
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

std::vector<u8> encode_lossless(const SourceImage& source, const Settings& settings,
                                const Metadata& metadata, CancelToken& cancel) {
  Differencer differencer(source, settings);
  Counts counts{};
  for (int y = 0; y < source.height; ++y) {
    cancel.check();
    differencer.for_each_in_row(y, [&](Difference difference) { ++counts[difference.category]; });
  }
  check_samples(differencer.used_bits(), settings.precision(source));

  std::vector<u8> file;
  const size_t tables_offset = write_header(source, settings, metadata, file);
  const TableSegment segment = optimal_table(counts);
  std::array<u32, kCategories> codes{};
  derive_lossless_codes(segment.data + TableSegment::kCountsOffset, codes.data());
  file.insert(file.begin() + static_cast<std::ptrdiff_t>(tables_offset), segment.data,
              segment.data + segment.bytes);

  ScanWriter writer(file);
  for (int y = 0; y < source.height; ++y) {
    cancel.check();
    writer.reserve(static_cast<size_t>(source.width) * source.components);
    differencer.for_each_in_row(y, [&](Difference difference) {
      // A category lacks a code only if the pixels have changed since they were counted.
      writer.put(std::max(codes[difference.category], 1U) | difference.value);
    });
    if (y + 1 == source.height) {
      writer.put_marker(marker::kEoi);
    } else if ((y + 1) % differencer.interval_rows() == 0) {
      writer.put_marker(marker::kRst0 + y / differencer.interval_rows() % 8);
    }
  }
  writer.finish();
  return file;
}

}  // namespace pixrush::jpeg::encoder
