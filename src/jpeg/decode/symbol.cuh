// Reading one Huffman symbol and the value that follows it.
#pragma once

#include "gpu/kernel.cuh"
#include "jpeg/decode/job.hpp"

namespace pixrush::jpeg {

// An entry of a SymbolTable. The two bit counts are five bits wide, so that shifts, which read only
// five bits of their count, need no mask.
struct Symbol {
  // A run that takes any block past its end. With a size of 0 it is the end-of-block symbol.
  static constexpr u32 kRunToEnd = 63;

  u32 bits;

  static __device__ __forceinline__ Symbol make(u32 code_length, u32 size, u32 run) {
    return {(code_length + size) | size << 5 | run << 10};
  }
  static __device__ __forceinline__ Symbol invalid() { return make(kMaxCodeBits, 1, kRunToEnd); }

  // Of code and value together.
  [[nodiscard]] __device__ __forceinline__ u32 length() const { return bits & 31; }
  // Of the value.
  [[nodiscard]] __device__ __forceinline__ u32 size() const { return bits >> 5 & 31; }
  // The zero coefficients before the value.
  [[nodiscard]] __device__ __forceinline__ u32 run() const { return bits >> 10; }
  [[nodiscard]] __device__ __forceinline__ bool ends_block() const { return bits >> 5 == kRunToEnd << 5; }

  // `window` holds the symbol's bits, first bit highest. T.81 F.2.2.1.
  [[nodiscard]] __device__ __forceinline__ int value(u32 window) const {
    const u32 at_bottom = __funnelshift_l(window, 0, bits);
    const u32 at_top = __funnelshift_r(0, at_bottom, bits >> 5);
    const u32 negative = ~static_cast<u32>(static_cast<int>(at_top) >> 31);
    return static_cast<int>(__funnelshift_l(at_top, negative, bits >> 5) - negative);
  }
};

// A first-level entry of length 0 leads to the second level.
struct LongCodeLink {
  static constexpr u32 kMostBits = kMaxCodeBits - kLookupBits;

  u32 bits;

  // `first_entry` is even, since every second-level table has an even size.
  static __device__ __forceinline__ LongCodeLink make(u32 first_entry, u32 index_bits) {
    return {(kMostBits - index_bits) << 5 | first_entry / 2 << 8};
  }
  [[nodiscard]] __device__ __forceinline__ u32 entry_for(u32 window) const {
    const u32 rest = window >> (32 - kMaxCodeBits) & ((1 << kMostBits) - 1);
    return kLookupEntries + 2 * (bits >> 8) + (rest >> (bits >> 5 & 7));
  }
};

__device__ __forceinline__ Symbol read_symbol(const SymbolTable& table, u32 window) {
  Symbol symbol{table.entries[window >> (32 - kLookupBits)]};
  if (symbol.length() == 0) {
    symbol = {table.entries[LongCodeLink{symbol.bits}.entry_for(window)]};
  }
  return symbol;
}

// The 32 bits from `bit` on.
__device__ __forceinline__ u32 window_at(const u32* words, u32 bit) {
  return __funnelshift_l(words[bit / 32 + 1], words[bit / 32], bit);
}

}  // namespace pixrush::jpeg
