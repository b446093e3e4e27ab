// The Huffman and quantisation tables of a file.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"
#include "formats/jpeg/format.hpp"
#include "pixrush/error.hpp"

namespace pixrush::jpeg {

// natural_index() as a table.
inline constexpr auto kNaturalOrder = [] {
  std::array<u8, kBlockSamples> order{};
  for (int zigzag = 0; zigzag < kBlockSamples; ++zigzag) {
    order.at(zigzag) = natural_index(zigzag);
  }
  return order;
}();

// The tables in force at some point of a file. As in libjpeg-turbo, a table's layout is checked
// where it is defined, and its content only where it is used. Both checks throw `malformed`. A
// definition is copied, and the copy lasts until its slot is defined again.
class Tables {
 public:
  static constexpr int kSlots = 4;

  // The tables that segments have defined in one slot. An undefined table is empty.
  struct Slot {
    Bytes dc;
    Bytes ac;
    Bytes quantizer;
  };

  // Starts with the standard Huffman tables.
  Tables();
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;
  ~Tables() = default;

  // Refers to the tables of `other` without copying them, so `other` must outlive this object.
  void borrow(const Tables& other);
  // Returns a deep copy.
  [[nodiscard]] std::shared_ptr<const Tables> clone() const;

  // libjpeg-turbo assumes the standard tables only in sequential files.
  void forget_standard();

  void define_huffman(Bytes segment);
  void define_quantizers(Bytes segment);

  [[nodiscard]] Bytes dc(int slot) const;
  // Returns a DC table for a lossless scan, which may also have category 16.
  [[nodiscard]] Bytes lossless(int slot) const;
  [[nodiscard]] Bytes ac(int slot) const;
  [[nodiscard]] Bytes quantizer(int slot) const;
  // Returns the slot's tables unchecked, and without the standard tables.
  [[nodiscard]] Slot defined_in(int slot) const;

 private:
  static constexpr size_t kMaxSymbols = 256;
  using HuffmanCopies = std::array<std::array<u8, kMaxCodeBits + kMaxSymbols>, kSlots>;

  // The copies are uninitialised, since clearing them slows the parsing of a small file by a tenth.
  HuffmanCopies dc_copies_;
  HuffmanCopies ac_copies_;
  std::array<std::array<u8, 2 * kBlockSamples>, kSlots> quantizer_copies_;
  // Each of these is empty, or refers to a standard table, a borrowed table or one of the copies.
  std::array<Bytes, kSlots> dc_;
  std::array<Bytes, kSlots> ac_;
  std::array<Bytes, kSlots> quantizers_;
};

// Returns the error for a table that a scan uses and no segment defines.
Error undefined_table(std::string_view kind, int slot);

// Parses one or more tables-only streams (T.81 B.4 and B.5), such as TIFF's JPEGTables, which
// abbreviated files share. Returns null if there are no bytes. Throws `invalid_argument` for
// anything else, since the tables are an option of a whole call.
std::shared_ptr<const Tables> parse_shared_tables(Bytes stream);

// The location of a table in a TableStore, which stays valid when the store is moved.
struct TableRef {
  size_t first_byte = 0;
  size_t size = 0;

  [[nodiscard]] bool empty() const { return size == 0; }
};

// A header's copies of the tables that its scans use.
class TableStore {
 public:
  TableRef add(Bytes table) {
    const size_t size = table.size();
    if (size <= kInlineBytes - inline_used_) {
      std::ranges::copy(table, inline_.begin() + inline_used_);
      inline_used_ += size;
      return {inline_used_ - size, size};
    }
    const size_t first_byte = kInlineBytes + overflow_.size();
    overflow_.insert(overflow_.end(), table.begin(), table.end());
    return {first_byte, size};
  }

  [[nodiscard]] Bytes operator[](TableRef table) const {
    return table.first_byte < kInlineBytes
               ? Bytes(inline_).subspan(table.first_byte, table.size)
               : Bytes(overflow_).subspan(table.first_byte - kInlineBytes, table.size);
  }

 private:
  // Three components with the standard tables take 604 bytes, so usual files need no allocation.
  static constexpr size_t kInlineBytes = 768;

  size_t inline_used_ = 0;
  std::vector<u8> overflow_;
  std::array<u8, kInlineBytes> inline_;  // The unused bytes are uninitialised.
};

}  // namespace pixrush::jpeg
