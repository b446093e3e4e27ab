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

ScanReader::ScanReader(const Header& header, const ScanHeader& scan, Remarks& remarks)
    : grid_(header, scan),
      height_(header.stored.height),
      ends_file_(header.scans.size() == 1),
      remarks_(&remarks),
      data_(scan.data) {}

bool ScanReader::begin_segment(u32 mcu) {
  if (mcu > 0 && (marker_ == marker::kEndOfFile || marker_ == marker::kEoi)) {
    add_damage(ErrorKind::truncated, "the data ends", mcu);
    return false;
  }
  if (mcu > 0 && marker_ != marker::kRst0 + static_cast<int>((mcu / grid_.per_segment - 1) % 8)) {
    add_damage(ErrorKind::malformed, "a marker is out of order", mcu);
    return false;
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
      add_damage(ErrorKind::malformed, "a marker is out of order", mcu);
    } else if (code < text.size()) {
      segment_.push_back(0xFF);
    }
    data_ = data_.subspan(std::min(code + 1, data_.size()));
  }
  segment_.resize(segment_.size() + sizeof(u64));
  return true;
}

bool ScanReader::check(bool valid, const HostBits& bits, u32 mcu) const {
  if (bits.ran_out()) {
    add_damage(ErrorKind::truncated, "the data ends", mcu);
  } else if (!valid) {
    add_damage(ErrorKind::malformed, "there is an invalid code", mcu);
  }
  return valid && !bits.ran_out();
}

void ScanReader::end_segment(const HostBits& bits, bool is_last) const {
  if (divide_up(bits.bit, 8) < bits.size) {
    warn(remarks_->warning, "spare bytes follow the pixel data");
  }
  if (is_last && marker_ == marker::kEndOfFile) {
    warn(remarks_->warning, "the end marker is missing");
  } else if (is_last && ends_file_ && marker_ != marker::kEoi && !marker::is_restart(marker_)) {
    warn(remarks_->warning, "a marker other than the end marker follows the pixel data");
  }
}

void ScanReader::add_damage(ErrorKind kind, std::string_view what, u32 mcu) const {
  remarks_->add(
      Error(kind, concat(what, " in row ", mcu / grid_.across * grid_.rows_each, " of ", height_)));
}

}  // namespace pixrush::jpeg
