#include "jpeg/decode/scan_reader.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pixrush::jpeg {

HostTable::HostTable(Bytes table, Alphabet alphabet) {
  size_t next = kMaxCodeBits;
  u32 first = 0;  // Codes are handed out in order, so each owns the next range of values.
  for (u32 bits = 1; bits <= kMaxCodeBits && !table.empty(); ++bits) {
    const u32 span = 1U << (kMaxCodeBits - bits);
    for (int i = 0; i < table[bits - 1]; ++i, first += span) {
      const Symbol symbol = Symbol::of(alphabet, bits, table[next++]);
      if (bits <= kQuickBits) {
        std::fill_n(&quick_.at(first >> (kMaxCodeBits - kQuickBits)), 1U << (kQuickBits - bits),
                    symbol.bits);
      } else {
        long_codes_.push_back({first + span, symbol});
      }
    }
  }
}

Symbol HostTable::find_long(u32 window) const {
  const auto found =
      std::ranges::upper_bound(long_codes_, window >> (32 - kMaxCodeBits), {}, &Range::end);
  return found == long_codes_.end() ? Symbol::invalid() : found->symbol;
}

ScanReader::ScanReader(const Header& header, const ScanHeader& scan, std::string& warning)
    : grid_(header, scan),
      height_(header.stored.height),
      ends_file_(header.scans.size() == 1),
      warning_(&warning),
      data_(scan.data) {}

HostBits ScanReader::begin_segment(u32 mcu) {
  if (mcu > 0 && (marker_ == marker::kEndOfFile || marker_ == marker::kEoi)) {
    fail_at(ErrorKind::truncated, "the data ends", mcu);
  }
  if (mcu > 0 && marker_ != marker::kRst0 + static_cast<int>((mcu / grid_.per_segment - 1) % 8)) {
    fail_at(ErrorKind::malformed, "a marker is out of order", mcu);
  }
  segment_.clear();
  marker_ = marker::kEndOfFile;
  while (!data_.empty() && marker_ == marker::kEndOfFile) {
    const std::string_view text = as_text(data_);
    const size_t plain = std::min(text.find('\xFF'), text.size());
    segment_.insert(segment_.end(), data_.begin(), data_.begin() + plain);
    const size_t code = std::min(text.find_first_not_of('\xFF', plain), text.size());
    if (code < text.size() && data_[code] != 0) {
      marker_ = data_[code];
    } else if (code < text.size() && code > plain + 1) {
      // libjpeg-turbo's fast and slow paths disagree on a fill byte before a stuffed one.
      fail_at(ErrorKind::malformed, "a marker is out of order", mcu);
    } else if (code < text.size()) {
      segment_.push_back(0xFF);
    }
    data_ = data_.subspan(std::min(code + 1, data_.size()));
  }
  const size_t size = segment_.size();
  segment_.resize(size + sizeof(u64));
  return {segment_.data(), size};
}

void ScanReader::check(const HostBits& bits, bool valid, u32 mcu) const {
  if (bits.ran_out()) {
    fail_at(ErrorKind::truncated, "the data ends", mcu);
  }
  if (!valid) {
    fail_at(ErrorKind::malformed, "there is an invalid code", mcu);
  }
}

void ScanReader::end_segment(const HostBits& bits, bool is_last) {
  if (divide_up(bits.bit, 8) < bits.size) {
    warn(*warning_, "spare bytes follow the pixel data");
  }
  if (is_last && marker_ == marker::kEndOfFile) {
    warn(*warning_, "the end marker is missing");
  } else if (is_last && ends_file_ && marker_ != marker::kEoi && !marker::is_restart(marker_)) {
    warn(*warning_, "a marker other than the end marker follows the pixel data");
  }
}

void ScanReader::fail_at(ErrorKind kind, std::string_view what, u32 mcu) const {
  fail(kind, what, " in row ", mcu / grid_.across * grid_.rows_each, " of ", height_);
}

}  // namespace pixrush::jpeg
