// Each byte of the stream has a token, so that writing a segment is 32 look-ups and no branch.
//
// A literal's token is its byte. A match starts with four tokens: its length, its distance's
// symbol, and that symbol's extra bits in two parts. The match's other tokens are zero, which
// stands for no bits.
#pragma once

#include "formats/png/encode/job.hpp"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::png::encoder {

constexpr u32 kMatchTokens = 4;

// A distance part of at least this value is a symbol. A smaller one is up to six extra bits below a
// leading 1 bit.
constexpr u32 kFirstSymbolPart = 128;
constexpr u32 kMaxPartBits = 6;
static_assert(kTileBytes <= 4U << 2 * kMaxPartBits);

struct Symbol {
  u32 index;
  u32 extra;
  u32 extra_bits;
};

// Small values have a symbol each, and larger values have 2^`split_bits` symbols for each doubling.
__device__ __forceinline__ Symbol symbol_for(u32 value, int split_bits) {
  const u32 extra_bits = max(gpu::highest_bit(static_cast<int>(value)) - split_bits, 0);
  return {(extra_bits << split_bits) + (value >> extra_bits), value & ~(~0U << extra_bits),
          extra_bits};
}

__device__ __forceinline__ Symbol length_symbol(u32 length) {
  Symbol symbol = symbol_for(length - flate::kMinMatch, 2);
  symbol.index += flate::kFirstLengthSymbol;
  return length == flate::kMaxMatch ? Symbol{flate::kLiteralSymbols - 1, 0, 0} : symbol;
}

__device__ __forceinline__ Symbol distance_symbol(u32 distance) {
  return symbol_for(distance - 1, 1);
}

// Writes a match's tokens, which must be zero beforehand.
__device__ __forceinline__ void write_match(u8* tokens, u32 length, Symbol distance) {
  tokens[0] = length - flate::kMinMatch;
  tokens[1] = kFirstSymbolPart + distance.index;
  if (distance.extra_bits > 0) {
    const u32 low_bits = min(distance.extra_bits, kMaxPartBits);
    tokens[2] = 1U << low_bits | distance.extra % (1U << kMaxPartBits);
    tokens[3] = (1U << distance.extra_bits | distance.extra) >> low_bits;
  }
}

// Returns the extra bits of a distance part that is not a symbol.
__device__ __forceinline__ Code code_of_part(u32 part) {
  const u32 count = max(gpu::highest_bit(static_cast<int>(part)), 0);
  return Code::of(part & ~(~0U << count), count);
}

// Spreads four bits of the mask, from bit `first` on, to the lowest bit of each byte.
__device__ __forceinline__ u32 mask_as_bytes(u32 mask, u32 first) {
  return (mask >> first & 15) * 0x00204081 & 0x01010101;
}

}  // namespace pixrush::png::encoder
