#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "core/bytes.hpp"
#include "formats/jpeg/format.hpp"
#include "pixrush/error.hpp"

namespace pixrush::jpeg {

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

}  // namespace pixrush::jpeg
