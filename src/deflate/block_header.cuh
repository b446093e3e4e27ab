// Reads the header of a deflate block in one thread, and rejects exactly what zlib rejects.
#pragma once

#include "deflate/bit_reader.cuh"
#include "deflate/job.hpp"

namespace pixrush::flate {

// The look-up table for a dynamic header's code length code, indexed by the next seven bits. Each
// thread has its own table in shared memory. An entry is a symbol times 8 plus its code's length.
struct CodeLengthTable {
  u8 entries[1 << kMaxCodeLengthBits];
  u32 padding;  // Puts the tables of neighbouring threads in different banks.
};

// Reads `count` lengths, and returns whether they make a complete code.
__device__ __forceinline__ bool read_code_length_code(BitReader& reader, u32 count,
                                                      CodeLengthTable& table) {
  constexpr u32 kFullSpace = sizeof table.entries;
  u32 lengths[kCodeLengthSymbols];
  u32 space = 0;
  u64 spaces = 0;  // Byte n is the code space that the codes of length n take.
#pragma unroll
  for (u32 index = 0; index < kCodeLengthSymbols; ++index) {
    const u32 length = reader.take(index < count ? 3 : 0);
    lengths[code_length_symbol_at(index)] = length;
    space += (kFullSpace >> length) % kFullSpace;
    spaces += u64{(kFullSpace >> length) % kFullSpace} << 8 * length;
  }
  if (space != kFullSpace) {
    return false;
  }
  // Each code's first entry is set here, and the last loop copies it to the code's other entries.
  memset(table.entries, 0, kFullSpace);
  u64 next = spaces * 0x0101010101010100;  // Each byte is the sum of those below it.
#pragma unroll
  for (u32 symbol = 0; symbol < kCodeLengthSymbols; ++symbol) {
    if (const u32 length = lengths[symbol]; length != 0) {
      table.entries[(next >> 8 * length) % kFullSpace] = symbol * 8 + length;
      next += u64{kFullSpace >> length} << 8 * length;
    }
  }
  u8 last = 0;
#pragma unroll 16
  for (u8& entry : table.entries) {
    last = entry != 0 ? entry : last;
    entry = last;
  }
  return true;
}

// The Kraft sum of a code's lengths, with the number of its codes in the bits below kUnit.
class CodeSpace {
 public:
  __device__ __forceinline__ void add(u32 length, u32 count) {
    used_ += length == 0 ? 0 : count * ((kFullSpace >> length) + 1);
  }
  [[nodiscard]] __device__ __forceinline__ bool overflows() const {
    return used_ >= kFullSpace + kUnit;
  }
  // Returns whether the code is complete, empty, or a single code of one bit.
  [[nodiscard]] __device__ __forceinline__ bool is_allowed() const {
    return used_ / kUnit == kFullSpace / kUnit || used_ == 0 || used_ == kFullSpace / 2 + 1;
  }

 private:
  static constexpr u32 kUnit = 512;
  static constexpr u32 kFullSpace = kUnit << kMaxCodeBits;

  u32 used_ = 0;
};

__device__ __forceinline__ u32 read_repeat_count(BitReader& reader, u32 symbol) {
  const bool is_long = symbol == kRepeatZeroLong;
  return (is_long ? 11 : 3) + reader.take(is_long ? 7 : symbol - kRepeatPrevious + 2);
}

// Reads a dynamic header into `header`, whose lengths must be zero. Returns whether it is valid.
__device__ __forceinline__ bool read_code_lengths(BitReader& reader, u32 end_bit,
                                                  CodeLengthTable& table, BlockHeader& header) {
  const u32 literals = kFirstLengthSymbol + reader.take(5);
  const u32 total = literals + 1 + reader.take(5);
  header.literal_count = literals;
  if (!read_code_length_code(reader, 4 + reader.take(4), table) || literals > kLiteralSymbols ||
      total - literals > kDistanceSymbols) {
    return false;
  }
  CodeSpace literal_space;
  CodeSpace distance_space;
  u32 length = 0;
  for (u32 index = 0; index < total;) {
    const u32 entry = table.entries[__brev(reader.peek()) >> (32 - kMaxCodeLengthBits)];
    const u32 symbol = entry / 8;
    reader.move_to(reader.offset() + entry % 8);
    u32 count = 1;
    if (symbol < kRepeatPrevious) {
      length = symbol;
      header.lengths[index] = length;
    } else {
      count = read_repeat_count(reader, symbol);
      if ((symbol == kRepeatPrevious && index == 0) || index + count > total) {
        return false;
      }
      length = symbol == kRepeatPrevious ? length : 0;
#pragma unroll
      for (u32 i = 0; i < 6; ++i) {
        header.lengths[index + min(i, count - 1)] = length;
      }
    }
    const u32 of_literals = min(index + count, literals) - min(index, literals);
    literal_space.add(length, of_literals);
    distance_space.add(length, count - of_literals);
    index += count;
    if (reader.bit() > end_bit || literal_space.overflows()) {
      return false;
    }
  }
  return header.lengths[kEndOfBlock] != 0 && literal_space.is_allowed() &&
         distance_space.is_allowed();
}

__device__ __forceinline__ void read_block_header(const u32* stream, u32 bit, u32 end_bit,
                                                  CodeLengthTable& table, BlockHeader& header) {
  BitReader reader(stream, bit);
  header.is_final = reader.take(1) != 0;
  header.type = static_cast<BlockType>(reader.take(2));
  header.stored_bytes = 0;
  header.is_valid = header.type == BlockType::fixed;
  if (header.type == BlockType::stored) {
    reader.take((0 - reader.bit()) % 8);
    header.stored_bytes = reader.take(16);
    header.is_valid = (header.stored_bytes ^ reader.take(16)) == kMaxStoredBytes;
  } else if (header.type == BlockType::dynamic) {
#pragma unroll
    for (u32 i = 0; i < kSymbolSlots / sizeof(uint4); ++i) {
      reinterpret_cast<uint4*>(header.lengths)[i] = {};
    }
    header.is_valid = read_code_lengths(reader, end_bit, table, header);
  }
  header.data_bit = reader.bit();
  header.is_valid = header.is_valid && header.data_bit <= end_bit;
}

}  // namespace pixrush::flate
