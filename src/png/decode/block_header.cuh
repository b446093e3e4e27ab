// Reading the header of a deflate block, by one thread. It refuses just what zlib refuses.
#pragma once

#include "png/decode/bit_reader.cuh"
#include "png/decode/job.hpp"

namespace pixrush::png {

// The code in which a dynamic header gives its lengths. It is held in registers, since most headers
// that are read are false and end after a few symbols.
class CodeLengthCode {
 public:
  // Takes `count` lengths.
  __device__ __forceinline__ CodeLengthCode(BitReader& reader, u32 count) {
    u64 lengths = 0;  // Three bits for each symbol.
    u64 counts = 0;   // A byte for each length, as in those below.
#pragma unroll
    for (u32 place = 0; place < kCodeLengthSymbols; ++place) {
      const u32 length = reader.take(place < count ? 3 : 0);
      lengths |= u64{length} << 3 * code_length_symbol_at(place);
      counts += u64{1} << 8 * length;
    }
    // Times this, each byte is the sum of those below it.
    constexpr u64 kSumsBelow = 0x0101010101010100;
    firsts_ = (counts & ~u64{255}) * kSumsBelow;
    u32 space = 0;
#pragma unroll
    for (u32 length = 1; length <= kLongestCodeLengthCode; ++length) {
      starts_ |= u64{space % 256} << 8 * length;
      space += byte_of(counts, length) << (kLongestCodeLengthCode - length);
    }
    is_complete_ = space == 1U << kLongestCodeLengthCode;
    u64 next = firsts_;
#pragma unroll
    for (u32 symbol = 0; symbol < kCodeLengthSymbols; ++symbol) {
      const u32 length = static_cast<u32>(lengths >> 3 * symbol) % 8;
      const u32 rank = length == 0 ? kCodeLengthSymbols : byte_of(next, length);
      next += u64{1} << 8 * length;
      repeats_ |= symbol / 16 << rank;
      (rank < 16 ? early_ : late_) |= u64{symbol % 16} << 4 * (rank % 16);
    }
  }

  [[nodiscard]] __device__ __forceinline__ bool is_complete() const { return is_complete_; }

  struct Symbol {
    u32 value;
    u32 length;
  };

  [[nodiscard]] __device__ __forceinline__ Symbol symbol_at(u32 bits) const {
    constexpr u32 kTops = 0x80808080;
    const u32 code = __brev(bits) >> (32 - kLongestCodeLengthCode);
    // A byte keeps its top bit if the code is at or past that length's start.
    const u32 codes = code * 0x01010101 | kTops;
    const u32 length = __popc(((codes - static_cast<u32>(starts_)) & kTops) |
                              ((codes - static_cast<u32>(starts_ >> 32)) & kTops) >> 1) -
                       1;
    const u32 rank = byte_of(firsts_, length) +
                     ((code - byte_of(starts_, length)) >> (kLongestCodeLengthCode - length));
    const u32 low = static_cast<u32>((rank < 16 ? early_ : late_) >> 4 * (rank % 16)) % 16;
    return {(repeats_ >> rank) % 2 * 16 + low, length};
  }

 private:
  static __device__ __forceinline__ u32 byte_of(u64 bytes, u32 index) {
    return static_cast<u32>(bytes >> 8 * index) % 256;
  }

  u64 starts_ = 0;  // The first code of each length, widened to seven bits.
  u64 firsts_ = 0;  // Its rank among all codes.
  // By rank, the lower four bits of the symbols, and the fifth.
  u64 early_ = 0;
  u64 late_ = 0;
  u32 repeats_ = 0;
  bool is_complete_ = false;
};

// How much of a code's space its lengths take.
class CodeSpace {
 public:
  __device__ __forceinline__ void add(u32 length) {
    used_ += kWhole >> length;
    ++codes_;
  }
  [[nodiscard]] __device__ __forceinline__ bool overflows() const { return used_ > kWhole; }
  // Complete, empty, or one code of one bit.
  [[nodiscard]] __device__ __forceinline__ bool is_allowed() const {
    return used_ == kWhole || (codes_ < 2 && used_ == codes_ * kWhole / 2);
  }

 private:
  static constexpr u32 kWhole = 1 << kLongestCode;

  u32 used_ = 0;
  u32 codes_ = 0;
};

// Calls keep(symbol, length) for the lengths that are not zero, and gives up past `end_bit`.
template <class Keep>
__device__ __forceinline__ bool read_code_lengths(BitReader& reader, u32 end_bit, const Keep& keep) {
  const u32 literals = kFirstLengthSymbol + reader.take(5);
  const u32 distances = 1 + reader.take(5);
  const u32 count = 4 + reader.take(4);
  const CodeLengthCode code(reader, count);
  if (literals > kLiteralSymbols || distances > kDistanceSymbols || !code.is_complete()) {
    return false;
  }
  CodeSpace literal_space;
  CodeSpace distance_space;
  u32 length = 0;
  for (u32 index = 0; index < literals + distances;) {
    const u32 bits = reader.peek();
    const auto [symbol, code_bits] = code.symbol_at(bits);
    const u32 extra_bits = symbol == kManyZeros ? 7 : (symbol < kRepeatLast ? 0 : symbol - 14);
    const u32 least = symbol == kManyZeros ? 11 : (symbol < kRepeatLast ? 1 : 3);
    const u32 end = index + least + gpu::low_bits(bits >> code_bits, extra_bits);
    reader.move_to(reader.offset() + code_bits + extra_bits);
    if ((symbol == kRepeatLast && index == 0) || end > literals + distances ||
        reader.bit() > end_bit || literal_space.overflows()) {
      return false;
    }
    length = symbol == kRepeatLast ? length : (symbol < kRepeatLast ? symbol : 0);
#pragma unroll 1
    for (index = length == 0 ? end : index; index < end; ++index) {
      if (index < literals) {
        literal_space.add(length);
        keep(index, length);
      } else {
        distance_space.add(length);
        keep(kDistancesAt + index - literals, length);
      }
    }
  }
  return literal_space.is_allowed() && distance_space.is_allowed();
}

// False if what lies before `end_bit` shows that it is none.
__device__ __forceinline__ bool may_be_header(const u32* stream, u32 bit, u32 end_bit) {
  BitReader reader(stream, bit);
  return static_cast<BlockType>(reader.take(3) / 2) != BlockType::dynamic ||
         read_code_lengths(reader, end_bit, [](u32 /*symbol*/, u32 /*length*/) {}) || reader.bit() > end_bit;
}

__device__ __forceinline__ void read_block_header(const u32* stream, u32 bit, u32 end_bit,
                                                  BlockHeader& header) {
  BitReader reader(stream, bit);
  header.is_final = reader.take(1) != 0;
  header.type = static_cast<BlockType>(reader.take(2));
  header.stored_bytes = 0;
  header.is_valid = header.type == BlockType::fixed;
  if (header.type == BlockType::stored) {
    reader.take((0 - reader.bit()) % 8);
    header.stored_bytes = reader.take(16);
    header.is_valid = (header.stored_bytes ^ reader.take(16)) == kLongestStoredBlock;
  } else if (header.type == BlockType::dynamic) {
#pragma unroll
    for (u32 i = 0; i < kCodeLengths / sizeof(uint4); ++i) {
      reinterpret_cast<uint4*>(header.lengths)[i] = {};
    }
    header.is_valid = read_code_lengths(reader, end_bit, [&](u32 symbol, u32 length) { header.lengths[symbol] = length; }) && header.lengths[kEndOfBlock] != 0;
  }
  header.data_bit = reader.bit();
  header.is_valid = header.is_valid && header.data_bit <= end_bit;
}

}  // namespace pixrush::png
