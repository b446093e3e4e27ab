#pragma once

#include <array>

#include "core/bytes.hpp"
#include "jpeg/format.hpp"

namespace pixrush::jpeg {

// The tables in force at some point of a file. As in libjpeg-turbo, a table's layout is checked
// where it is defined, and its content only where it is used. Both throw `malformed`.
// A definition is copied, and the copy lasts until its slot is defined again.
class Tables {
 public:
  static constexpr int kSlots = 4;

  // Starts with the standard Huffman tables.
  Tables();
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;
  ~Tables() = default;

  // libjpeg-turbo assumes them only in sequential files.
  void forget_standard();

  void define_huffman(Bytes segment);
  void define_quantizers(Bytes segment);

  [[nodiscard]] Bytes dc(int slot) const;
  // A DC table for a lossless scan, which has one category more.
  [[nodiscard]] Bytes lossless(int slot) const;
  [[nodiscard]] Bytes ac(int slot) const;
  [[nodiscard]] Bytes quantizer(int slot) const;

 private:
  static constexpr size_t kMaxSymbols = 256;
  using HuffmanCopies = std::array<std::array<u8, kMaxCodeBits + kMaxSymbols>, kSlots>;

  // Uninitialised, since clearing them would make a small file's parse a tenth slower.
  HuffmanCopies dc_copies_;
  HuffmanCopies ac_copies_;
  std::array<std::array<u8, 2 * kBlockSamples>, kSlots> quantizer_copies_;
  // Each of these is empty, a standard table or one of the copies.
  std::array<Bytes, kSlots> dc_;
  std::array<Bytes, kSlots> ac_;
  std::array<Bytes, kSlots> quantizers_;
};

}  // namespace pixrush::jpeg
