#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "core/bytes.hpp"
#include "formats/jpeg/format.hpp"
#include "pixrush/error.hpp"

namespace pixrush::jpeg {

// The tables in force at some point of a file. As in libjpeg-turbo, a table's layout is checked
// where it is defined, and its content only where it is used. Both throw `malformed`.
// A definition is copied, and the copy lasts until its slot is defined again.
class Tables {
 public:
  static constexpr int kSlots = 4;

  // What segments have defined in one slot. Each table is empty if none has.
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

  // Takes the other's tables without copying them, so the other must outlive this.
  void borrow(const Tables& other);
  // Makes a copy that depends on nothing else.
  [[nodiscard]] std::shared_ptr<const Tables> clone() const;

  // libjpeg-turbo assumes them only in sequential files.
  void forget_standard();

  void define_huffman(Bytes segment);
  void define_quantizers(Bytes segment);

  [[nodiscard]] Bytes dc(int slot) const;
  // A DC table for a lossless scan, which has one category more.
  [[nodiscard]] Bytes lossless(int slot) const;
  [[nodiscard]] Bytes ac(int slot) const;
  [[nodiscard]] Bytes quantizer(int slot) const;
  // Unchecked, and without the standard tables.
  [[nodiscard]] Slot defined_in(int slot) const;

 private:
  static constexpr size_t kMaxSymbols = 256;
  using HuffmanCopies = std::array<std::array<u8, kMaxCodeBits + kMaxSymbols>, kSlots>;

  // Uninitialised, since clearing them would make a small file's parse a tenth slower.
  HuffmanCopies dc_copies_;
  HuffmanCopies ac_copies_;
  std::array<std::array<u8, 2 * kBlockSamples>, kSlots> quantizer_copies_;
  // Each of these is empty, a standard table, a borrowed one or one of the copies.
  std::array<Bytes, kSlots> dc_;
  std::array<Bytes, kSlots> ac_;
  std::array<Bytes, kSlots> quantizers_;
};

// The error for a table that a scan uses and no segment defines.
Error undefined_table(std::string_view kind, int slot);

}  // namespace pixrush::jpeg
