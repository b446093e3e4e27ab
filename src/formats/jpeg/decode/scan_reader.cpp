#include "formats/jpeg/decode/scan_reader.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pixrush::jpeg {
namespace {

Padding padding_after(const HostBitReader& bits) {
  if (bits.overran()) {
    return Padding::other;
  }
  const Bytes extraneous = Bytes(bits.bytes, bits.size).subspan(divide_up(bits.bit, 8));
  const u32 ones = (1U << (8 - bits.bit % 8) % 8) - 1;
  const u32 last_bits = bits.bytes[bits.bit / 8] & ones;
  if (extraneous.empty()) {
    return last_bits == ones ? Padding::standard : Padding::plain;
  }
  const bool is_plain = (last_bits == ones || last_bits == 0) &&
                        std::ranges::all_of(extraneous, [](u8 byte) { return byte == 0; });
  return is_plain ? Padding::plain : Padding::other;
}

}  // namespace

HostHuffmanTable::HostHuffmanTable(Bytes table, Alphabet alphabet) {
  size_t next = kMaxCodeBits;
  u32 first = 0;  // Canonical codes are assigned in order, so each covers the next range of values.
  for (u32 bits = 1; bits <= kMaxCodeBits && !table.empty(); ++bits) {
    const u32 span = 1U << (kMaxCodeBits - bits);
    for (int i = 0; i < table[bits - 1]; ++i, first += span) {
      const Symbol symbol = Symbol::of(alphabet, bits, table[next++]);
      if (bits <= kLookaheadBits) {
        std::fill_n(&lookahead_.at(first >> (kMaxCodeBits - kLookaheadBits)),
                    1U << (kLookaheadBits - bits), symbol.bits);
      } else {
        long_codes_.push_back({first + span, symbol});
      }
    }
  }
}

Symbol HostHuffmanTable::find_long(u32 window) const {
  const auto found =
      std::ranges::upper_bound(long_codes_, window >> (32 - kMaxCodeBits), {}, &Range::end);
  return found == long_codes_.end() ? Symbol::invalid() : found->symbol;
}

ScanReader::ScanReader(const Header& header, const ScanHeader& scan, Diagnostics& diagnostics)
    : grid_(header, scan),
      height_(header.stored.height),
      ends_file_(scan.runs_to_file_end),
      diagnostics_(&diagnostics),
      data_(scan.data) {}

bool ScanReader::begin_segment(u32 mcu) {
  if (mcu == 0 || pass_restart_marker(mcu)) {
    unstuff_segment(mcu);
    return true;
  }
  if (is_last_of_several(mcu)) {  // The MCU is decoded from no data, and check() then decides.
    segment_.assign(sizeof(u64), 0);
    return true;
  }
  if (marker_ == marker::kEndOfFile || marker_ == marker::kEoi) {
    add_damage(ErrorKind::truncated, "the data ends", mcu);
  } else {
    add_damage(ErrorKind::malformed, "a marker is out of order", mcu);
  }
  return false;
}

// This follows libjpeg-turbo's jpeg_resync_to_restart(). Either of the next two restart markers
// means that the segment is lost, and so does a marker that ends the scan. Either of the previous
// two, or a reserved marker, is skipped with its data. Any other is taken for the expected marker.
bool ScanReader::pass_restart_marker(u32 mcu) {
  constexpr int kNumbers = 8;
  constexpr int kNear = 2;
  const int expected = marker::kRst0 + static_cast<int>((mcu / grid_.per_segment - 1) % kNumbers);
  if (marker_ == expected) {
    return true;
  }
  for (; marker::is_restart(marker_) || marker::is_reserved(marker_); unstuff_segment(mcu)) {
    warn(diagnostics_->warning, kRestartWarning);
    const int ahead = (marker_ - expected + kNumbers) % kNumbers;
    if (marker::is_restart(marker_) && ahead < kNumbers - kNear) {
      return ahead == 0 || ahead > kNear;
    }
  }
  return false;
}

void ScanReader::unstuff_segment(u32 mcu) {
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
}

bool ScanReader::check(bool valid, const HostBitReader& bits, u32 mcu) const {
  if (valid && !bits.overran()) {
    return true;
  }
  const Tolerance needed = valid ? Tolerance::short_last_mcu : Tolerance::damaged_last_mcu;
  if (is_last_of_several(mcu) && diagnostics_->tolerance >= needed && !diagnostics_->is_partial()) {
    diagnostics_->warning = kLastMcuWarning;
  } else if (bits.overran()) {
    add_damage(ErrorKind::truncated, "the data ends", mcu);
  } else {
    add_damage(ErrorKind::malformed, "there is an invalid code", mcu);
  }
  return false;
}

void ScanReader::end_segment(const HostBitReader& bits, bool is_last) const {
  diagnostics_->padding = std::max(diagnostics_->padding, padding_after(bits));
  if (divide_up(bits.bit, 8) < bits.size) {
    warn(diagnostics_->warning, "spare bytes follow the pixel data");
  }
  if (is_last && marker_ == marker::kEndOfFile) {
    warn(diagnostics_->warning, "the end marker is missing");
  } else if (is_last && ends_file_ && marker_ != marker::kEoi && !marker::is_restart(marker_)) {
    warn(diagnostics_->warning, "a marker other than the end marker follows the pixel data");
  }
}

void ScanReader::add_damage(ErrorKind kind, std::string_view what, u32 mcu) const {
  if (!diagnostics_->damage) {
    diagnostics_->add(Error(
        kind, concat(what, " in row ", mcu / grid_.across * grid_.mcu_height, " of ", height_)));
  }
}

}  // namespace pixrush::jpeg
