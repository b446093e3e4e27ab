// A header's copies of the Huffman and quantisation tables that its scans use.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "core/bytes.hpp"

namespace pixrush::jpeg {

// The location of a table in a TableStore, which stays valid when the store is moved.
struct TableRef {
  size_t first_byte = 0;
  size_t size = 0;

  [[nodiscard]] bool empty() const { return size == 0; }
};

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
  // Three components with the standard tables take 810 bytes, so usual files need no allocation.
  static constexpr size_t kInlineBytes = 1024;

  size_t inline_used_ = 0;
  std::vector<u8> overflow_;
  std::array<u8, kInlineBytes> inline_{};
};

}  // namespace pixrush::jpeg
