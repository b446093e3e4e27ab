// Reads one Huffman symbol and the value that follows it.
#pragma once

#include "formats/jpeg/decode/job.hpp"
#include "formats/jpeg/decode/symbol.hpp"
#include "gpu/device/kernel.cuh"

namespace pixrush::jpeg {

// Returns the signed value of the top `size` bits (T.81 F.2.2.1). Only five bits of `size` count.
__device__ __forceinline__ int extend(u32 bits, u32 size) {
  const u32 negative = __funnelshift_l(bits, 0, 1) - 1;
  return static_cast<int>(__funnelshift_l(bits, negative, size) - negative);
}

// A first-level entry of length 0 leads to the second level.
struct LongCodeLink {
  static constexpr u32 kMaxBits = kMaxCodeBits - kLookupBits;

  u32 bits;

  // `first_entry` is even, since every second-level table has an even size.
  static __device__ __forceinline__ LongCodeLink make(u32 first_entry, u32 index_bits) {
    return {(kMaxBits - index_bits) << 5 | first_entry / 2 << 8};
  }
  [[nodiscard]] __device__ __forceinline__ u32 index_bits() const {
    return kMaxBits - (bits >> 5 & 7);
  }
  [[nodiscard]] __device__ __forceinline__ u32 entry_for(u32 window) const {
    const u32 suffix = window >> (32 - kMaxCodeBits) & ((1 << kMaxBits) - 1);
    return kLookupEntries + 2 * (bits >> 8) + (suffix >> (bits >> 5 & 7));
  }
};

__device__ __forceinline__ Symbol read_symbol(const SymbolTable& table, u32 window) {
  Symbol symbol{table.entries[window >> (32 - kLookupBits)]};
  if (symbol.length() == 0) {
    symbol = {table.entries[LongCodeLink{symbol.bits}.entry_for(window)]};
  }
  return symbol;
}

// An entry of a CoefficientTable. Its bytes are laid out so that dot_bytes() adds them to bit
// positions and addresses.
namespace coefficient_entry {

constexpr u32 kCodeBits = 1;        // Byte 0.
constexpr u32 kValueBits = 1 << 8;  // Byte 1.
// Byte 2 is the distance to where the value is stored. An EOB stores a zero.
constexpr u32 kStep = 1 << 16;
constexpr u32 kAdvance = 1 << 24;  // Byte 3 repeats that distance, or is kEndOfBlock or kInvalid.
constexpr u32 kEndOfBlock = kBlockSamples;
constexpr u32 kInvalid = kBlockSamples + 1;
constexpr u32 kMaxStep = 16;

// A negative entry leads to the second level. Its low byte is a shift for the window, and its other
// bytes, with this bias, are added to the result.
constexpr int kLinkBias = 1 << 12;

__device__ __forceinline__ u32 make(Symbol symbol, u32 index) {
  if (symbol.length() == 0) {
    const LongCodeLink link{symbol.bits};
    const u32 first_window = index << (32 - kLookupBits);
    const u32 shift = 32 - kLookupBits - link.index_bits();
    return (link.entry_for(first_window) - (first_window >> shift) - kLinkBias) << 8 | shift;
  }
  const u32 code_bits = (symbol.length() - symbol.size()) * kCodeBits;
  if (symbol.ends_block()) {
    return code_bits + kStep + (symbol.is_invalid() ? kInvalid : kEndOfBlock) * kAdvance;
  }
  return code_bits + symbol.size() * kValueBits + (symbol.run() + 1) * (kStep + kAdvance);
}

}  // namespace coefficient_entry

// Returns the 32 bits from `bit` on.
__device__ __forceinline__ u32 window_at(const u32* words, u32 bit) {
  return __funnelshift_l(words[bit / 32 + 1], words[bit / 32], bit);
}

// The device's bit reader for band.hpp.
struct BitReader {
  const u32* words;
  const SymbolTable* table;
  u32 bit;

  [[nodiscard]] __device__ __forceinline__ u32 window() const { return window_at(words, bit); }
  [[nodiscard]] __device__ __forceinline__ Symbol symbol(u32 window) const {
    return read_symbol(*table, window);
  }
  __device__ __forceinline__ void skip(u32 count) { bit += count; }
};

}  // namespace pixrush::jpeg
