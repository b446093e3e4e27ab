// Builds look-up tables from the Huffman tables' definitions. Every small file has its own tables,
// and building them would take the host longer than the GPU takes to decode the file.
#pragma once

#include "formats/jpeg/decode/sync_decoder.cuh"

namespace pixrush::jpeg::build_tables {

constexpr u32 kThreads = 256;

// Canonical codes (T.81 C), left-aligned in 16 bits, where each length takes one range.
struct Codes {
  u32 ends[kMaxCodeBits + 1];
  u32 first_symbols[kMaxCodeBits + 1];
};

struct Builder {
  SymbolTable tables[2];
  Codes codes[2];
};

__device__ inline void list_codes(const HuffmanSpec& spec, Codes& codes) {
  u32 end = 0;
  u32 symbols = 0;
  codes.ends[0] = 0;
#pragma unroll
  for (int length = 1; length <= kMaxCodeBits; ++length) {
    codes.first_symbols[length] = symbols;
    symbols += spec.counts[length - 1];
    end += spec.counts[length - 1] << (kMaxCodeBits - length);
    codes.ends[length] = end;
  }
}

// `bits` is below the end of the codes.
__device__ inline u32 length_of(const Codes& codes, u32 bits) {
  u32 shorter = 0;
#pragma unroll
  for (u32 step = kMaxCodeBits / 2; step > 0; step /= 2) {
    shorter += bits >= codes.ends[shorter + step] ? step : 0;
  }
  return shorter + 1;
}

__device__ inline Symbol symbol_at(const HuffmanSpec& spec, const Codes& codes, u32 bits) {
  if (bits >= codes.ends[kMaxCodeBits]) {
    return Symbol::invalid();
  }
  const u32 length = length_of(codes, bits);
  const u32 rank = (bits - codes.ends[length - 1]) >> (kMaxCodeBits - length);
  const Symbol symbol =
      Symbol::of(spec.alphabet, length, spec.symbols[codes.first_symbols[length] + rank]);
  return Symbol::make(symbol.length() - symbol.size(), symbol.size(),
                      min(symbol.run() + spec.run_bias, Symbol::kRunToEnd));
}

__device__ inline void build_symbol_table(const HuffmanSpec& spec, const Codes& codes,
                                          SymbolTable& table) {
  constexpr u32 kPrefixSpan = 1 << LongCodeLink::kMaxBits;
  const u32 first_long = codes.ends[kLookupBits] / kPrefixSpan;
  const u32 long_count = divide_up(codes.ends[kMaxCodeBits], kPrefixSpan) - first_long;
  for (u32 i = threadIdx.x; i < kLookupEntries + kLongCodeEntries; i += kThreads) {
    table.entries[i] = static_cast<u16>(symbol_at(spec, codes, i * kPrefixSpan).bits);
  }

  // At most 129 prefixes have long codes, so there is a thread for each.
  u32 index_bits = 0;
  if (threadIdx.x < long_count) {
    const u32 end = min((first_long + threadIdx.x + 1) * kPrefixSpan, codes.ends[kMaxCodeBits]);
    index_bits = length_of(codes, end - 1) - kLookupBits;
  }
  const u32 first_entry =
      gpu::block_prefix_sum<kThreads>(index_bits > 0 ? 1U << index_bits : 0).before;
  if (threadIdx.x < long_count) {
    table.entries[first_long + threadIdx.x] =
        static_cast<u16>(LongCodeLink::make(first_entry, index_bits).bits);
  }
  __syncthreads();

  for (u32 i = threadIdx.x; i < long_count * kPrefixSpan; i += kThreads) {
    const u32 bits = first_long * kPrefixSpan + i;
    const LongCodeLink link{table.entries[bits / kPrefixSpan]};
    const u32 entry = link.entry_for(bits << 16);
    if (i % kPrefixSpan == 0 || entry != link.entry_for((bits - 1) << 16)) {
      table.entries[entry] = static_cast<u16>(symbol_at(spec, codes, bits).bits);
    }
  }
}

// Accumulates symbols while their codes lie within the looked-up bits. The last symbol's value may
// lie beyond them.
__device__ inline u32 skip_entry_for(const SymbolTable (&tables)[2], bool starts_in_ac,
                                     u32 lookup) {
  u32 length = 0;
  u32 advance = 0;
  u32 flags = 0;
  for (bool in_ac = starts_in_ac; length < kLookupBits; in_ac = true) {
    const Symbol symbol{tables[in_ac ? 1 : 0].entries[(lookup << length) % kLookupEntries]};
    if (symbol.length() == 0 || length + symbol.length() - symbol.size() > kLookupBits) {
      break;
    }
    // At the start of a block the index is known, and so is whether the block is full.
    const bool fills = advance + symbol.run() + 1 >= kBlockSamples;
    if (symbol.ends_block() || (fills && !starts_in_ac)) {
      length += symbol.length();
      flags = skip_entry::kEndsBlock;
      break;
    }
    if (fills) {
      break;
    }
    length += symbol.length();
    advance += symbol.run() + 1;
  }
  return length == 0 ? skip_entry::kVoid
                     : length * skip_entry::kBit + advance * skip_entry::kCoefficient + flags;
}

// All threads of the block call this.
__device__ inline void build_pair(const Job& job, u32 pair) {
  auto& builder = gpu::shared<Builder>();
  const u32 first = 2 * pair;
  const HuffmanSpec* specs = job[job.specs] + first;
  if (threadIdx.x < 2) {
    list_codes(specs[threadIdx.x], builder.codes[threadIdx.x]);
  }
  __syncthreads();
  for (u32 i = 0; i < 2; ++i) {
    build_symbol_table(specs[i], builder.codes[i], builder.tables[i]);
  }
  __syncthreads();
  gpu::block_copy(job[job.symbol_tables] + first, builder.tables, 2);
  for (u32 i = threadIdx.x; i < kLookupEntries + kLongCodeEntries; i += kThreads) {
    job[job.coefficient_tables][pair].entries[i] =
        coefficient_entry::make({builder.tables[1].entries[i]}, i);
  }
  for (u32 i = threadIdx.x; i < 2 * kLookupEntries; i += kThreads) {
    job[job.skip_tables][first + i / kLookupEntries].entries[i % kLookupEntries] =
        static_cast<u16>(skip_entry_for(builder.tables, i >= kLookupEntries, i % kLookupEntries));
  }
}

}  // namespace pixrush::jpeg::build_tables
