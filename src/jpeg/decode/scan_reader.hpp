// The entropy-coded data of one scan, read serially on the host.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/interruption.hpp"
#include "jpeg/decode/geometry.hpp"
#include "jpeg/decode/symbol.hpp"

namespace pixrush::jpeg {

// From the next bits to the symbol that they start with.
class HostTable {
 public:
  // An empty table has no valid symbol.
  HostTable(Bytes table, Alphabet alphabet);

  [[nodiscard]] Symbol find(u32 window) const {
    const Symbol symbol{quick_[window >> (32 - kQuickBits)]};
    return symbol.length() > 0 ? symbol : find_long(window);
  }

 private:
  static constexpr int kQuickBits = 10;
  struct Range {
    u32 end;
    Symbol symbol;
  };

  [[nodiscard]] Symbol find_long(u32 window) const;

  std::array<u16, 1 << kQuickBits> quick_{};
  std::vector<Range> long_codes_;
};

// The reader that band.hpp asks for. Past its segment's end it reads zeros.
struct HostBits {
  const u8* bytes;  // Without their stuffing, and with eight zeros after them.
  size_t size;
  size_t bit = 0;
  const HostTable* table = nullptr;

  [[nodiscard]] u32 window() const {
    const u8* first = bytes + std::min(bit / 8, size);
    const u64 five = u64{first[0]} << 32 | big_endian_32({first + 1, 4}, 0);
    return static_cast<u32>(five << bit % 8 >> 8);
  }
  [[nodiscard]] Symbol symbol(u32 window) const { return table->find(window); }
  void skip(u32 count) { bit += count; }
  [[nodiscard]] bool ran_out() const { return bit > 8 * size; }
};

// Goes through a scan's restart segments, and throws where it is damaged.
class ScanReader {
 public:
  ScanReader(const Header& header, const ScanHeader& scan, std::string& warning);

  [[nodiscard]] const McuGrid& grid() const { return grid_; }

  // Calls read(bits, first, count, restarts) for runs of MCUs, each within a row and a segment. It
  // returns whether they were valid.
  template <class Read>
  void for_each_run(Interruption& interruption, const Read& read) {
    for (u32 mcu = 0; mcu < grid_.count;) {
      HostBits bits = begin_segment(mcu);
      const u32 first = mcu;
      const u32 end = first + std::min(grid_.per_segment, grid_.count - first);
      while (mcu < end) {
        interruption.check();
        const u32 count = std::min(end - mcu, grid_.across - mcu % grid_.across);
        const bool valid = read(bits, mcu, count, mcu == first);
        check(bits, valid, mcu);
        mcu += count;
      }
      end_segment(bits, mcu == grid_.count);
    }
  }

 private:
  HostBits begin_segment(u32 mcu);
  void check(const HostBits& bits, bool valid, u32 mcu) const;
  void end_segment(const HostBits& bits, bool is_last);
  [[noreturn]] void fail_at(ErrorKind kind, std::string_view what, u32 mcu) const;

  McuGrid grid_;
  int height_;
  bool ends_file_;
  std::string* warning_;
  Bytes data_;  // What is left of it.
  std::vector<u8> segment_;
  int marker_ = marker::kEndOfFile;  // After the last segment.
};

}  // namespace pixrush::jpeg
