#include "jpeg/decode/lossless_cpu.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/fail.hpp"
#include "jpeg/parse/segments.hpp"
#include "pixel/fill_target.hpp"

namespace pixrush::jpeg {
namespace {

// From the next 16 bits to the code that they start with.
class CategoryTable {
 public:
  struct Code {
    u8 bits = 0;  // 0 if there is none.
    u8 category = 0;
  };

  explicit CategoryTable(Bytes table) {
    size_t symbol = kMaxCodeBits;
    u32 first = 0;  // Codes are handed out in order, so each owns the next range of values.
    for (u8 bits = 1; bits <= kMaxCodeBits; ++bits) {
      for (int i = 0; i < table[bits - 1]; ++i, first += 1U << (kMaxCodeBits - bits)) {
        const Code code{bits, table[symbol++]};
        if (bits <= kQuickBits) {
          std::fill_n(&quick_.at(first >> kSlowBits), 1U << (kQuickBits - bits), code);
        } else {
          slow_.push_back({first + (1U << (kMaxCodeBits - bits)), code});
        }
      }
    }
  }

  [[nodiscard]] Code find(u32 next_bits) const {
    if (const Code code = quick_[next_bits >> kSlowBits]; code.bits > 0) {
      return code;
    }
    const auto found = std::ranges::upper_bound(slow_, next_bits, {}, &Range::end);
    return found == slow_.end() ? Code{} : found->code;
  }

 private:
  static constexpr int kQuickBits = 10;
  static constexpr int kSlowBits = kMaxCodeBits - kQuickBits;
  struct Range {
    u32 end;
    Code code;
  };

  std::array<Code, 1 << kQuickBits> quick_{};
  std::vector<Range> slow_;
};

// The differences of one restart interval.
class DifferenceReader {
 public:
  // Takes the bytes up to the next marker from `data`, and that marker.
  void start(Bytes& data) {
    bytes_.clear();
    marker_ = marker::kEndOfFile;
    while (!data.empty() && marker_ == marker::kEndOfFile) {
      const std::string_view text = as_text(data);
      const size_t plain = std::min(text.find('\xFF'), text.size());
      bytes_.insert(bytes_.end(), data.begin(), data.begin() + plain);
      const size_t code = std::min(text.find_first_not_of('\xFF', plain), text.size());
      if (code < text.size() && data[code] == 0) {
        bytes_.push_back(0xFF);
      } else if (code < text.size()) {
        marker_ = data[code];
      }
      data = data.subspan(std::min(code + 1, data.size()));
    }
    size_ = bytes_.size();
    bytes_.resize(size_ + sizeof(u64));
    bit_ = 0;
  }

  // Past the end it reads zeros.
  int next(const CategoryTable& table) {
    u64 window = 0;
    const u8* first = &bytes_[std::min(bit_ / 8, size_)];
    for (size_t i = 0; i < sizeof window; ++i) {
      window = window << 8 | first[i];
    }
    window <<= bit_ % 8;
    const auto [code_bits, category] = table.find(window >> (64 - kMaxCodeBits));
    met_invalid_code_ = met_invalid_code_ || code_bits == 0;
    const int extra_bits = category % 16;  // Category 16 has the one value, and so none.
    bit_ += code_bits + extra_bits;
    if (extra_bits == 0) {
      return category == 0 ? 0 : 32768;
    }
    const auto value = static_cast<int>(window << code_bits >> (64 - extra_bits));
    return value >> (extra_bits - 1) != 0 ? value : value - (1 << extra_bits) + 1;
  }

  [[nodiscard]] bool ran_out() const { return bit_ > 8 * size_; }
  [[nodiscard]] bool met_invalid_code() const { return met_invalid_code_; }
  [[nodiscard]] bool has_spare_bytes() const { return divide_up(bit_, 8) < size_; }
  [[nodiscard]] int marker() const { return marker_; }

 private:
  std::vector<u8> bytes_;  // Without their stuffing.
  size_t size_ = 0;
  size_t bit_ = 0;
  int marker_ = marker::kEndOfFile;
  bool met_invalid_code_ = false;
};

// T.81 table H.1.
int predict(int predictor, int left, int above, int above_left) {
  switch (predictor) {
    case 1:
      return left;
    case 2:
      return above;
    case 3:
      return above_left;
    case 4:
      return left + above - above_left;
    case 5:
      return left + ((above - above_left) >> 1);
    case 6:
      return above + ((left - above_left) >> 1);
    default:
      return (left + above) >> 1;
  }
}

class LosslessScan {
 public:
  LosslessScan(const Header& header, const ScanHeader& scan)
      : stored_(header.stored),
        scan_(&scan),
        row_(static_cast<size_t>(stored_.width) * scan.component_count),
        above_(row_.size()) {
    for (const ScanComponent& part : std::span(scan.components).first(scan.component_count)) {
      tables_.emplace_back(part.dc_table);
    }
  }

  // Rows that were read before a failure stay.
  void read(const ImageView& view, std::string& warning, Interruption& interruption) {
    const int interval_rows = scan_->restart_interval > 0
                                  ? static_cast<int>(scan_->restart_interval) / stored_.width
                                  : stored_.height;
    Bytes data = scan_->data;
    for (int y = 0; y < stored_.height; ++y) {
      interruption.check();
      if (y % interval_rows == 0) {
        if (y > 0) {
          expect_restart((y / interval_rows - 1) % 8, y);
        }
        reader_.start(data);
      }
      read_row(y % interval_rows == 0);
      if (reader_.ran_out()) {
        fail(ErrorKind::truncated, "the data ends in row ", y, " of ", stored_.height);
      }
      if (reader_.met_invalid_code()) {
        fail(ErrorKind::malformed, "there is an invalid code in row ", y, " of ", stored_.height);
      }
      view.dtype == DType::uint8 ? store_row<u8>(view, y) : store_row<u16>(view, y);

      const bool ends_interval = (y + 1) % interval_rows == 0 || y + 1 == stored_.height;
      if (ends_interval && reader_.has_spare_bytes()) {
        warn(warning, "spare bytes follow the pixel data");
      }
    }
    if (reader_.marker() == marker::kEndOfFile) {
      warn(warning, "the end marker is missing");
    } else if (reader_.marker() != marker::kEoi && scan_->component_count == view.channels) {
      warn(warning, "a marker other than the end marker follows the pixel data");
    }
  }

 private:
  void expect_restart(int number, int y) const {
    if (reader_.marker() == marker::kEndOfFile || reader_.marker() == marker::kEoi) {
      fail(ErrorKind::truncated, "the data ends in row ", y, " of ", stored_.height);
    }
    if (reader_.marker() != marker::kRst0 + number) {
      fail(ErrorKind::malformed, "a marker is out of order in row ", y, " of ", stored_.height);
    }
  }

  // Sums wrap at 65,536, whatever the depth (T.81 H.1.2.1).
  void read_row(bool starts_interval) {
    row_.swap(above_);
    const size_t step = tables_.size();
    const int predictor = starts_interval ? 1 : scan_->predictor;
    const int middle = 1 << (stored_.bits - scan_->point_transform - 1);
    for (size_t c = 0; c < step; ++c) {
      row_[c] = (starts_interval ? middle : above_[c]) + reader_.next(tables_[c]);
    }
    for (size_t at = step; at < row_.size();) {
      for (const CategoryTable& table : tables_) {
        row_[at] = predict(predictor, row_[at - step], above_[at], above_[at - step]) +
                   reader_.next(table);
        ++at;
      }
    }
  }

  template <class Sample>
  void store_row(const ImageView& view, int y) const {
    auto* out = reinterpret_cast<Sample*>(static_cast<u8*>(view.data) + y * view.pitch_bytes);
    for (size_t c = 0; c < tables_.size(); ++c) {
      const size_t channel = scan_->components.at(c).index;
      for (size_t x = 0; x < static_cast<size_t>(view.width); ++x) {
        out[x * view.channels + channel] =
            static_cast<Sample>(row_[x * tables_.size() + c] << scan_->point_transform);
      }
    }
  }

  pixel::Stored stored_;
  const ScanHeader* scan_;
  std::vector<CategoryTable> tables_;
  DifferenceReader reader_;
  std::vector<u16> row_;
  std::vector<u16> above_;
};

}  // namespace

std::string decode_lossless_on_cpu(const Header& header, const pixel::Target& target, bool partial,
                                   Interruption& interruption) {
  if (header.flaw && (!partial || header.scans.empty())) {
    throw Error(*header.flaw);
  }
  std::string warning = header.warning;
  if (header.color_space == ColorSpace::ycbcr || header.color_space == ColorSpace::ycck) {
    warning = "the file says that its components are YCbCr, and they are not converted";
  }
  pixel::fill_target(header.stored, target, interruption, [&](const ImageView& view) {
    for (int y = 0; partial && y < view.height; ++y) {
      std::memset(static_cast<u8*>(view.data) + y * view.pitch_bytes, 0, view.row_bytes());
    }
    const std::optional<Error> damage = failure_of([&] {
      for (const ScanHeader& scan : header.scans) {
        LosslessScan(header, scan).read(view, warning, interruption);
      }
    });
    if (damage && (!partial || damage->kind() == ErrorKind::out_of_memory)) {
      throw Error(*damage);
    }
    if (const std::optional<Error>& worst = damage ? damage : header.flaw) {
      warning = worst->what();
    }
  });
  return warning;
}

}  // namespace pixrush::jpeg
