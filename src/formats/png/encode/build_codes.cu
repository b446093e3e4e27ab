// Derives each deflate block's type, header and codes, and each tile's size, from symbol counts.
#include "formats/png/encode/bits.cuh"
#include "formats/png/encode/huffman.cuh"
#include "formats/png/encode/tokens.cuh"

namespace pixrush::png::encoder {
namespace build_codes_kernel {

constexpr u32 kThreads = kSymbolSlots;
constexpr u32 kWarps = kThreads / gpu::kWarpSize;

__device__ __forceinline__ Alphabet literals() {
  return {0, kFirstDistanceSlot, flate::kMaxCodeBits};
}
__device__ __forceinline__ Alphabet distances() {
  return {kFirstDistanceSlot, kSymbolSlots - kFirstDistanceSlot, flate::kMaxCodeBits};
}
__device__ __forceinline__ Alphabet code_lengths() {
  return {0, round_up(flate::kCodeLengthSymbols, 4), flate::kMaxCodeLengthBits};
}

struct BlockState {
  u8 lengths[kSymbolSlots];
  u32 run_starts[kWarps];  // A bit for each length that starts a run of equal ones.
  u32 run_counts[flate::kCodeLengthSymbols];
  // The number of code lengths that the header lists for each alphabet.
  u32 literal_count;
  u32 distance_count;
  u32 code_length_count;
  Code codes[kSymbolSlots];
  u32 header[kMaxHeaderWords + 1];
  u32 tile_bits[kBlockTiles];

  __device__ __forceinline__ void clear() {
    const u32 i = threadIdx.x;
    if (i <= kMaxHeaderWords) {
      header[i] = 0;
    }
    if (i < flate::kCodeLengthSymbols) {
      run_counts[i] = 0;
    }
    if (i < kBlockTiles) {
      tile_bits[i] = 0;
    }
    if (i == 0) {
      literal_count = distance_count = code_length_count = 0;
    }
  }
};

__device__ __forceinline__ u32 extra_bits_of(u32 slot) {
  if (slot >= kFirstDistanceSlot) {
    return distances_of(slot - kFirstDistanceSlot).extra_bits;
  }
  return slot >= flate::kFirstLengthSymbol ? lengths_of(slot).extra_bits : 0;
}

constexpr u32 kNoSymbol = flate::kCodeLengthSymbols;

// Returns the header's symbol for the code length at `index` in a run of `size` equal lengths.
__device__ __forceinline__ Symbol symbol_in_run(u32 length, u32 index, u32 size) {
  constexpr u32 kMinRepeats = 3;
  constexpr u32 kMinLongZeroRun = 11;
  const u32 explicit_count = length > 0 ? 1 : 0;  // A length is written once before it repeats.
  const u32 max_repeats = length > 0 ? 6 : 138;
  const u32 skipped = (index - explicit_count) % max_repeats;
  const u32 repeats = min(size - (index - skipped), max_repeats);
  if (index < explicit_count || repeats < kMinRepeats) {
    return {length, 0, 0};
  }
  if (skipped > 0) {
    return {kNoSymbol, 0, 0};
  }
  if (length > 0) {
    return {flate::kRepeatPrevious, repeats - kMinRepeats, 2};
  }
  return repeats < kMinLongZeroRun ? Symbol{flate::kRepeatZeroShort, repeats - kMinRepeats, 3}
                                   : Symbol{flate::kRepeatZeroLong, repeats - kMinLongZeroRun, 7};
}

// Returns the header's symbol for the thread's code length. As in zlib, no run continues into the
// distances.
__device__ __forceinline__ Symbol header_symbol(u32 length, BlockState& state) {
  const u32 slot = threadIdx.x;
  const bool is_literal = literals().has_thread();
  const u32 first = is_literal ? 0 : kFirstDistanceSlot;
  u32& count = is_literal ? state.literal_count : state.distance_count;
  state.lengths[slot] = length;
  if (length > 0) {
    atomicMax(&count, slot - first + 1);
  }
  __syncthreads();
  const u32 starts =
      __ballot_sync(gpu::kAllLanes, slot == first || length != state.lengths[slot - 1]);
  if (slot % gpu::kWarpSize == 0) {
    state.run_starts[slot / gpu::kWarpSize] = starts;
  }
  __syncthreads();
  if (slot >= first + count) {
    return {kNoSymbol, 0, 0};
  }
  const u32 start = last_set_up_to(state.run_starts, slot);
  return symbol_in_run(length, slot - start,
                       first_set_after(state.run_starts, kWarps, slot) - start);
}

// Writes a dynamic block's header (RFC 1951, 3.2.7), and returns its size in bits.
__device__ __forceinline__ u32 write_dynamic_header(u32 length, bool is_last, BlockState& state) {
  constexpr u32 kCountsBits = kBlockTypeBits + 5 + 5 + 4;
  constexpr u32 kMinCodeLengths = 4;
  const u32 i = threadIdx.x;
  const Symbol symbol = header_symbol(length, state);
  if (symbol.index != kNoSymbol) {
    atomicAdd(&state.run_counts[symbol.index], 1U);
  }
  __syncthreads();
  const u32 own_length =
      build_code_length(code_lengths(), i < flate::kCodeLengthSymbols ? state.run_counts[i] : 0);
  state.codes[i] = assign_code(code_lengths(), own_length);
  __syncthreads();
  if (i < flate::kCodeLengthSymbols) {
    if (const u32 listed = state.codes[flate::code_length_symbol_at(i)].count(); listed > 0) {
      put_bits(state.header, kCountsBits + 3 * i, listed);
      atomicMax(&state.code_length_count, i + 1);
    }
  }
  const Code code = symbol.index != kNoSymbol
                        ? join(state.codes[symbol.index], symbol.extra, symbol.extra_bits)
                        : Code{};
  const auto [before, total] = gpu::block_prefix_sum<kThreads>(code.count());
  const u32 first_bit = kCountsBits + 3 * state.code_length_count;
  put_bits(state.header, first_bit + before, code.bits());
  if (i == 0) {
    put_bits(state.header, 0,
             block_type_bits(BlockType::dynamic, is_last) |
                 (state.literal_count - flate::kFirstLengthSymbol) << 3 |
                 (state.distance_count - 1) << 8 |
                 (state.code_length_count - kMinCodeLengths) << 13);
  }
  return first_bit + total;
}

// Only a block without matches still has all of its bytes, and only such a block is worth storing.
__device__ __forceinline__ BlockType cheapest_type(u32 count, u32 length, u32 header_bits,
                                                   u32 bytes) {
  constexpr u32 kStoredHeaderBits = 40;
  const u32 dynamic_bits = header_bits + gpu::block_prefix_sum<kThreads>(count * length).total;
  const u32 fixed_bits =
      kBlockTypeBits +
      gpu::block_prefix_sum<kThreads>(count * flate::fixed_code_length(threadIdx.x)).total;
  const u32 stored_bits =
      8 * bytes + kStoredHeaderBits * divide_up(bytes, kStoredTiles * kTileBytes);
  const bool has_matches = __syncthreads_or(distances().has_thread() && count > 0) != 0;
  if (!has_matches && stored_bits <= min(dynamic_bits, fixed_bits)) {
    return BlockType::stored;
  }
  return dynamic_bits < fixed_bits ? BlockType::dynamic : BlockType::fixed;
}

// Returns the code of the thread's symbol. A stored byte is its own code.
__device__ __forceinline__ Code own_code(BlockType type, u32 dynamic_length) {
  if (type == BlockType::stored) {
    return threadIdx.x < flate::kEndOfBlock ? Code::of(threadIdx.x, 8) : Code{};
  }
  const u32 length =
      type == BlockType::fixed ? flate::fixed_code_length(threadIdx.x) : dynamic_length;
  const Code literal = assign_code(literals(), length);
  return {literal.packed | assign_code(distances(), length).packed};
}

__device__ __forceinline__ void write_token_codes(const Code* codes, TokenCodes& tokens) {
  const u32 token = threadIdx.x;
  if (token >= 256) {
    return;
  }
  const auto entry = [&](TokenKind kind) -> Code& {
    return tokens.of[static_cast<u32>(kind) * 256 + token];
  };
  entry(TokenKind::literal) = codes[token];
  entry(TokenKind::distance_part) =
      token < kFirstSymbolPart
          ? code_of_part(token)
          : codes[min(kFirstDistanceSlot + token - kFirstSymbolPart, kSymbolSlots - 1)];
  const Symbol length = length_symbol(flate::kMinMatch + token);
  entry(TokenKind::length) = join(codes[length.index], length.extra, length.extra_bits);
}

// A block takes a deflate block, and a thread a symbol.
__global__ void __launch_bounds__(kThreads) build_block_codes(Job job) {
  const gpu::Task task = job.workspace[job.tasks.tasks][blockIdx.x];
  const Frame& frame = job.workspace[job.frames][task.item];
  const u32 first_tile = task.index * kBlockTiles;
  const u32 tile_count = min(frame.tile_count - first_tile, kBlockTiles);
  const bool is_last = task.index + 1 == frame.block_count;
  const u32 slot = threadIdx.x;
  auto& state = gpu::shared<BlockState>();
  state.clear();
  const Tile* tiles = job.workspace[frame.tiles] + first_tile;
  const auto count_in = [&](u32 tile) -> u32 {
    const u32 ends = slot == flate::kEndOfBlock && tile + 1 == tile_count ? 1 : 0;
    return tile < tile_count ? tiles[tile].counts[slot] + ends : 0;
  };
  u32 count = 0;
#pragma unroll
  for (u32 i = 0; i < kBlockTiles; ++i) {
    count += count_in(i);
  }
  u32 length = build_code_length(literals(), count);
  length |= build_code_length(distances(), count);
  const u32 dynamic_header_bits = write_dynamic_header(length, is_last, state);
  const u32 bytes = min(frame.stream_bytes - first_tile * kTileBytes, kBlockTiles * kTileBytes);
  const BlockType type = cheapest_type(count, length, dynamic_header_bits, bytes);
  const Code code = state.codes[slot] = own_code(type, length);
  const u32 symbol_bits = code.count() + extra_bits_of(slot);
#pragma unroll
  for (u32 i = 0; i < kBlockTiles; ++i) {
    atomicAdd(&state.tile_bits[i], count_in(i) * symbol_bits);
  }
  __syncthreads();

  BlockCodes& block = job.workspace[frame.blocks][task.index];
  write_token_codes(state.codes, block.tokens);
  const bool is_dynamic = type == BlockType::dynamic;
  const u32 plain_header_bits = type == BlockType::fixed ? kBlockTypeBits : 0;
  const u32 header_bits = is_dynamic ? dynamic_header_bits : plain_header_bits;
  if (slot < kMaxHeaderWords) {
    const u32 plain = slot == 0 && header_bits > 0 ? block_type_bits(type, is_last) : 0;
    block.header[slot] = is_dynamic ? state.header[slot] : plain;
  }
  if (slot == flate::kEndOfBlock) {
    block.end = code;
    block.header_bits = header_bits;
  }
  if (slot < tile_count) {
    TileSummary& summary = job.workspace[frame.summaries][first_tile + slot];
    summary.bits = state.tile_bits[slot] + (slot == 0 ? header_bits : 0);
    summary.starts_stored = type == BlockType::stored && slot % kStoredTiles == 0;
  }
}

}  // namespace build_codes_kernel

void build_codes(const Job& job, Stream stream) {
  using namespace build_codes_kernel;
  gpu::launch(build_block_codes, {job.tasks.count, kThreads}, stream, job);
}

}  // namespace pixrush::png::encoder
