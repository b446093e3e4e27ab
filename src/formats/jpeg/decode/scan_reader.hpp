// The entropy-coded data of one scan, read serially on the host.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/cancel_token.hpp"
#include "formats/jpeg/decode/geometry.hpp"
#include "formats/jpeg/decode/symbol.hpp"

namespace pixrush::jpeg {

// Maps the next bits to the symbol that they start with.
class HostHuffmanTable {
 public:
  // An empty table has no valid symbol.
  HostHuffmanTable(Bytes table, Alphabet alphabet);

  [[nodiscard]] Symbol find(u32 window) const {
    const Symbol symbol{lookahead_[window >> (32 - kLookaheadBits)]};
    return symbol.length() > 0 ? symbol : find_long(window);
  }

 private:
  static constexpr int kLookaheadBits = 10;
  struct Range {
    u32 end;
    Symbol symbol;
  };

  [[nodiscard]] Symbol find_long(u32 window) const;

  std::array<u16, 1 << kLookaheadBits> lookahead_{};
  std::vector<Range> long_codes_;
};

// The host's bit reader for band.hpp. It reads zeros past the end of its segment.
struct HostBitReader {
  const u8* bytes;  // The unstuffed bytes, followed by eight zeros.
  size_t size;
  size_t bit = 0;
  const HostHuffmanTable* table = nullptr;

  static constexpr u32 kLongWindowBits = 57;  // The minimum of valid bits in long_window().

  [[nodiscard]] u64 long_window() const {
    const Bytes eight(bytes + std::min(bit / 8, size), sizeof(u64));
    return (u64{big_endian_32(eight, 0)} << 32 | big_endian_32(eight, 4)) << bit % 8;
  }
  [[nodiscard]] u32 window() const { return long_window() >> 32; }
  [[nodiscard]] Symbol symbol(u32 window) const { return table->find(window); }
  void skip(u32 count) { bit += count; }
  [[nodiscard]] bool overran() const { return bit > 8 * size; }
};

// The damage after which decoding continues. Any other damage throws. Each level includes the
// levels before it. The only MCU of a scan does not count as its last MCU.
enum class Tolerance : u8 {
  none,
  short_last_mcu,    // Zeros replace the missing bits, as in libjpeg-turbo.
  damaged_last_mcu,  // The samples differ from libjpeg-turbo's, so this suits only a check.
  any_damage,        // The remainder of the damaged restart segment is lost.
};

// What lies between the last MCU of a restart segment and the marker, from best to worst.
enum class Padding : u8 {
  standard,  // One-bits up to the end of the byte (T.81 F.1.2.3).
  plain,     // Other bits, or zero bytes after a padding of all ones or all zeros.
  other,     // This includes data that ends too early.
};

// kLastMcuWarning replaces any other warning, since it reports lost pixels.
constexpr std::string_view kLastMcuWarning = "the last MCU is cut short or damaged";
constexpr std::string_view kRestartWarning = "a restart marker is out of order";

// The problems found in a file's scans so far.
struct Diagnostics {
  Tolerance tolerance;
  std::string warning{};
  std::optional<Error> damage{};        // The first error.
  Padding padding = Padding::standard;  // The worst padding.

  [[nodiscard]] bool is_partial() const { return tolerance == Tolerance::any_damage; }
  void add(const Error& error) {
    if (!is_partial()) {
      throw Error(error);
    }
    damage = damage.value_or(error);
  }
};

// Iterates over a scan's restart segments.
class ScanReader {
 public:
  ScanReader(const Header& header, const ScanHeader& scan, Diagnostics& diagnostics);

  [[nodiscard]] const McuGrid& grid() const { return grid_; }
  [[nodiscard]] bool is_last_of_several(u32 mcu) const { return mcu > 0 && mcu + 1 == grid_.count; }

  // Calls read(bits, first, count, restarts) for runs of MCUs, each within a row and a segment.
  // `read` returns whether the data was valid. The scan's last MCU is a run by itself.
  template <class Read>
  void for_each_run(CancelToken& cancel, const Read& read) {
    for (u32 first = 0, end = 0; first < grid_.count; first = end) {
      end = first + std::min(grid_.per_segment, grid_.count - first);
      if (!begin_segment(first)) {
        end = marker::is_restart(marker_) ? end : grid_.count;
        continue;
      }
      HostBitReader bits{segment_.data(), segment_.size() - sizeof(u64)};
      for (u32 mcu = first, count = 0; mcu < end; mcu += count) {
        cancel.check();
        count = std::min(end - mcu, grid_.across - mcu % grid_.across);
        count -= count > 1 && mcu + count == grid_.count ? 1 : 0;
        if (!check(read(bits, mcu, count, mcu == first), bits, mcu)) {
          break;
        }
      }
      end_segment(bits, end == grid_.count);
    }
  }

 private:
  // These three return whether to continue with the segment.
  bool begin_segment(u32 mcu);
  bool pass_restart_marker(u32 mcu);
  [[nodiscard]] bool check(bool valid, const HostBitReader& bits, u32 mcu) const;
  // Consumes the data up to the next marker.
  void unstuff_segment(u32 mcu);
  void end_segment(const HostBitReader& bits, bool is_last) const;
  void add_damage(ErrorKind kind, std::string_view what, u32 mcu) const;

  McuGrid grid_;
  int height_;
  bool ends_file_;
  Diagnostics* diagnostics_;
  Bytes data_;  // The unread data.
  std::vector<u8> segment_;
  int marker_ = marker::kEndOfFile;  // The marker after the last segment that was read.
};

}  // namespace pixrush::jpeg
