// Encodes tiles of tokens, and writes their bits at their final position in the file.
#include "formats/png/encode/bits.cuh"
#include "formats/png/encode/tokens.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::png::encoder {
namespace write_tiles_kernel {

constexpr u32 kThreads = kTileSegments;

// The tile's bits are aligned as in the file's words, so they may start anywhere in the first word.
struct Output {
  static constexpr u32 kSpareWords = 4;

  u32 words[kMaxHeaderWords + kTileBytes * flate::kMaxCodeBits / 32 + kSpareWords];
};

struct SegmentCodes {
  Code of[kSegmentBytes];
  u32 bits;
};

__device__ __forceinline__ SegmentCodes look_up(const FourWords (&tokens)[2], TokenMasks masks,
                                                const TokenCodes& table) {
  SegmentCodes codes;
  Code sum{};
#pragma unroll
  for (u32 first = 0; first < kSegmentBytes; first += 4) {
    const u32 four = tokens[first / 16].of[first / 4 % 4];
    const u32 kinds = mask_as_bytes(masks.matched, first) + mask_as_bytes(masks.starts, first);
    // Each half word has a token in its low byte, and the token's kind in its high byte.
    const u32 pairs[2] = {__byte_perm(four, kinds, 0x5140), __byte_perm(four, kinds, 0x7362)};
#pragma unroll
    for (u32 i = 0; i < 4; ++i) {
      codes.of[first + i] = table.of[static_cast<u16>(pairs[i / 2] >> 16 * (i % 2))];
      sum.packed += codes.of[first + i].packed;
    }
  }
  codes.bits = sum.count();
  return codes;
}

// Stores each word that the codes complete, and returns their bits in the following word. Atomics
// here would each take a branch.
__device__ __forceinline__ u32 store_codes(const SegmentCodes& codes, u32 first_bit, u32* words) {
  u32* word = words + first_bit / 32;
  u32 pending = 0;
  // Only the lowest six bits of the position count, and the sixth changes when a word is full.
  u32 position = first_bit;
#pragma unroll
  for (const Code code : codes.of) {
    pending |= __funnelshift_l(0, code.bits(), position);
    const u32 next_position = position + code.packed;
    if (((position ^ next_position) & 32) != 0) {
      *word++ = pending;
      pending = __funnelshift_l(code.bits(), 0, position);
    }
    position = next_position;
  }
  return pending;
}

// The block header that precedes a tile's tokens, if the tile starts a block.
class Header {
 public:
  __device__ __forceinline__ Header(const BlockCodes& block, u32 tile, const TileSummary& summary)
      : first_bit_(summary.first_bit % 32),
        is_stored_(summary.starts_stored),
        coded_bits_(tile % kBlockTiles == 0 ? block.header_bits : 0),
        own_word_(32 * threadIdx.x < coded_bits_ ? block.header[threadIdx.x] : 0) {}

  [[nodiscard]] __device__ __forceinline__ u32 end_bit() const {
    return is_stored_ ? round_up(first_bit_ + kBlockTypeBits, 8) + 32 : first_bit_ + coded_bits_;
  }

  // `remaining_bytes` is the size of the stream from this tile on.
  __device__ __forceinline__ void put(u32 remaining_bytes, u32* words) const {
    if (own_word_ != 0) {
      put_bits(words, first_bit_ + 32 * threadIdx.x, own_word_);
    }
    if (is_stored_ && threadIdx.x == 0) {
      const u32 bytes = min(remaining_bytes, kStoredTiles * kTileBytes);
      put_bits(words, first_bit_, block_type_bits(BlockType::stored, bytes == remaining_bytes));
      put_bits(words, end_bit() - 32, bytes | ~bytes << 16);
    }
  }

 private:
  u32 first_bit_;
  bool is_stored_;
  u32 coded_bits_;
  u32 own_word_;
};

// A block takes a tile, and a thread a segment.
__global__ void __launch_bounds__(kThreads) code_tiles(Job job) {
  const gpu::Task task = job.tile_task(blockIdx.x);
  const Frame& frame = job.workspace[job.frames][task.item];
  if (task.index >= frame.tile_count) {
    return;
  }
  const Tile& tile = job.workspace[frame.tiles][task.index];
  const FourWords tokens[2] = {tile.tokens[0][threadIdx.x], tile.tokens[1][threadIdx.x]};
  const TokenMasks masks = tile.masks[threadIdx.x];
  const TileSummary summary = job.workspace[frame.summaries][task.index];
  const BlockCodes& block = job.workspace[frame.blocks][task.index / kBlockTiles];
  auto& table = gpu::shared<TokenCodes>();
  u32* words = gpu::shared<Output>().words;
  gpu::block_copy(&table, &block.tokens);
  const Header header(block, task.index, summary);
  const bool ends_block = (task.index + 1) % kBlockTiles == 0 || task.index + 1 == frame.tile_count;
  const Code end = ends_block ? block.end : Code{};
#pragma unroll 1
  for (u32 i = threadIdx.x; i < summary.bits / 32 + Output::kSpareWords; i += kThreads) {
    words[i] = 0;
  }
  __syncthreads();
  const SegmentCodes codes = look_up(tokens, masks, table);
  const auto [before, total] = gpu::block_prefix_sum<kThreads>(codes.bits);
  const u32 first_bit = header.end_bit() + before;
  const u32 last_bits = codes.bits > 0 ? store_codes(codes, first_bit, words) : 0;
  __syncthreads();
  if (last_bits != 0) {
    atomicOr(&words[(first_bit + codes.bits) / 32], last_bits);
  }
  header.put(frame.stream_bytes - task.index * kTileBytes, words);
  if (threadIdx.x == 0) {
    put_bits(words, header.end_bit() + total, end.bits());
  }
  const u32 end_bit = header.end_bit() + total + end.count();
  __syncthreads();

  // The tile shares its first and last word with other tiles, and place_files has cleared those.
  u8* data = job.workspace[job.files] + job.workspace[job.locations][task.item].data_start;
  const u32 first_word = summary.first_bit / 32;
#pragma unroll 1
  for (u32 i = threadIdx.x; 32 * i < end_bit; i += kThreads) {
    u32* word = reinterpret_cast<u32*>(data + offset_in_chunks(4 * (first_word + i)));
    if (i == 0 || i == end_bit / 32) {
      atomicOr(word, words[i]);
    } else {
      *word = words[i];
    }
  }
}

}  // namespace write_tiles_kernel

void write_tiles(const Job& job, Stream stream) {
  using namespace write_tiles_kernel;
  gpu::launch(code_tiles, {job.tasks.count * kBlockTiles, kThreads, 0, gpu::Priority::low}, stream,
              job);
}

}  // namespace pixrush::png::encoder
