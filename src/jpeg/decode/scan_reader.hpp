// The entropy-coded data of one scan, read serially on the host.
#pragma once

#include <array>
#include <optional>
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

  static constexpr u32 kLongWindowBits = 57;  // At least.

  [[nodiscard]] u64 long_window() const {
    const Bytes eight(bytes + std::min(bit / 8, size), sizeof(u64));
    return (u64{big_endian_32(eight, 0)} << 32 | big_endian_32(eight, 4)) << bit % 8;
  }
  [[nodiscard]] u32 window() const { return long_window() >> 32; }
  [[nodiscard]] Symbol symbol(u32 window) const { return table->find(window); }
  void skip(u32 count) { bit += count; }
  [[nodiscard]] bool ran_out() const { return bit > 8 * size; }
};

// What a file's scans have shown so far.
struct Remarks {
  bool partial;  // Whether damage costs only the rest of its restart segment. Otherwise it throws.
  std::string warning;
  std::optional<Error> damage{};  // The first.

  void add(const Error& error) {
    if (!partial) {
      throw Error(error);
    }
    damage = damage.value_or(error);
  }
};

// Goes through a scan's restart segments.
class ScanReader {
 public:
  ScanReader(const Header& header, const ScanHeader& scan, Remarks& remarks);

  [[nodiscard]] const McuGrid& grid() const { return grid_; }

  // Calls read(bits, first, count, restarts) for runs of MCUs, each within a row and a segment. It
  // returns whether they were valid.
  template <class Read>
  void for_each_run(Interruption& interruption, const Read& read) {
    for (u32 first = 0, end = 0; first < grid_.count && begin_segment(first); first = end) {
      HostBits bits{segment_.data(), segment_.size() - sizeof(u64)};
      end = first + std::min(grid_.per_segment, grid_.count - first);
      for (u32 mcu = first, count = 0; mcu < end; mcu += count) {
        interruption.check();
        count = std::min(end - mcu, grid_.across - mcu % grid_.across);
        if (!check(read(bits, mcu, count, mcu == first), bits, mcu)) {
          break;
        }
      }
      end_segment(bits, end == grid_.count);
    }
  }

 private:
  // These two return whether to go on.
  bool begin_segment(u32 mcu);
  [[nodiscard]] bool check(bool valid, const HostBits& bits, u32 mcu) const;
  void end_segment(const HostBits& bits, bool is_last) const;
  void add_damage(ErrorKind kind, std::string_view what, u32 mcu) const;

  McuGrid grid_;
  int height_;
  bool ends_file_;
  Remarks* remarks_;
  Bytes data_;  // What is left of it.
  std::vector<u8> segment_;
  int marker_ = marker::kEndOfFile;  // After the last segment.
};

}  // namespace pixrush::jpeg
