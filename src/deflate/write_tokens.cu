// Decodes the linked chains, now that the position of every token is known.
#include "deflate/chain.cuh"

namespace pixrush::flate {
namespace write_tokens_kernel {

// Lanes write far apart, and the cache handles few stores a second however small they are. So each
// lane collects tokens in a buffer, and the warp then stores the buffers, two at a time.
constexpr u32 kBufferTokens = gpu::kWarpSize / 2;

struct TokenBuffer {
  Token tokens[kBufferTokens];
  struct alignas(8) Destination {
    u32 first_slot;  // The index among the slots of all the stream's tiles.
    u32 count;
  } destination;
};

struct TokenBuffers {
  TokenBuffer of[kChainThreads];
};

// Decodes and writes the tokens of one thread's subsequence.
class TokenWriter {
 public:
  __device__ __forceinline__ TokenWriter(const Job& job, const StreamInfo& info,
                                         const CodeTables& tables, TokenRange range)
      : reader_(tables, job[info.data], range.entry_bit),
        slots_(reinterpret_cast<Token*>(job[info.tiles])),
        tile_headers_(job[info.tile_headers]),
        start_masks_(job[info.start_masks]),
        index_(range.first_token),
        byte_(range.first_byte) {}

  // Writes the tokens that start before `end_byte`, and returns false if a match reaches before the
  // start of the output. The whole warp calls this function.
  __device__ __forceinline__ bool write(TokenRange range, u32 end_byte) {
    TokenBuffer& buffer = gpu::shared<TokenBuffers>().of[threadIdx.x];
    const u32 end_index = index_ + range.tokens;
    while (__ballot_sync(gpu::kAllLanes, index_ < end_index && byte_ < end_byte) != 0) {
      // A buffer's tokens start in one tile, and have consecutive slots there.
      const u32 tile_start = byte_ / kTileBytes * kTileBytes;
      const u32 buffer_end_byte = min(tile_start + kTileBytes, end_byte);
      const u32 max_count =
          min(min(end_index - index_, kBufferTokens), kTileBytes - index_ % kTileBytes);
      const u32 count = range.is_nonfinal_fixed ? fill<true>(buffer, max_count, buffer_end_byte)
                                                : fill<false>(buffer, max_count, buffer_end_byte);
      buffer.destination = {tile_start + index_ % kTileBytes, count};
      index_ += count;
      if (byte_ >= tile_start + kTileBytes) {
        tile_headers_[byte_ / kTileBytes] = {index_, buffer.tokens[count - 1]};
      }
      store_buffers();
    }
    if (pending_starts_ != 0) {
      atomicOr(start_masks_ + byte_ / 32, pending_starts_);
    }
    return min_source_ > 0;
  }

 private:
  template <bool kIsNonfinalFixed>
  __device__ __forceinline__ u32 fill(TokenBuffer& buffer, u32 max_count, u32 end_byte) {
    const u32 first = gpu::shared_address(buffer.tokens);
    const u32 end = first + max_count * u32{sizeof(Token)};
    u32 address = first;
#pragma unroll 1
    while (address < end && byte_ < end_byte) {
      const SymbolReader::Symbol symbol = reader_.next(false);
      if (!kIsNonfinalFixed || symbol.entry.flags(Entry::kIsFixedBoundary) == 0) {
        gpu::store_shared_16(address, static_cast<int>(finish_token(symbol)));
        address += sizeof(Token);
      }
    }
    return (address - first) / sizeof(Token);
  }

  // Reads the rest of a token, and marks its start.
  __device__ __forceinline__ u32 finish_token(SymbolReader::Symbol first) {
    u32 token = kLiteral + first.entry.byte();
    u32 end = byte_ + 1;
    if (first.entry.is_length()) {
      end = byte_ + first.entry.length(first.bits);
      const SymbolReader::Symbol second = reader_.next(true);
      token = second.entry.distance_less_one(second.bits);
      min_source_ = min(min_source_, static_cast<int>(byte_ - token));
    }
    pending_starts_ |= 1U << byte_ % 32;
    if (((end ^ byte_) & ~31U) != 0) {
      atomicOr(start_masks_ + byte_ / 32, pending_starts_);
      pending_starts_ = 0;
    }
    byte_ = end;
    return token;
  }

  __device__ __forceinline__ void store_buffers() const {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
    const u32 slot = lane % kBufferTokens;
    const TokenBuffer* buffers =
        gpu::shared<TokenBuffers>().of + (threadIdx.x - lane + lane / kBufferTokens);
    __syncwarp();
#pragma unroll
    for (u32 i = 0; i < gpu::kWarpSize; i += 2) {
      if (const TokenBuffer::Destination destination = buffers[i].destination;
          slot < destination.count) {
        slots_[destination.first_slot + slot] = buffers[i].tokens[slot];
      }
    }
    __syncwarp();
  }

  SymbolReader reader_;
  Token* slots_;
  TileHeader* tile_headers_;
  u32* start_masks_;
  u32 index_;  // The index of the next token.
  u32 byte_;   // The inflated byte at which the next token starts.
  u32 pending_starts_ = 0;
  int min_source_ = 1;  // The lowest position that a match copies from, plus one.
};

// With four blocks, the kernel takes 10% longer.
[[maybe_unused]] constexpr u32 kChainsPerMultiprocessor = 3;

__global__ void __launch_bounds__(kChainThreads, kChainsPerMultiprocessor)
    write_each_chain(Job job) {
  for_each_start(job, [&](gpu::Task task) {
    const StreamInfo& info = job[job.streams][task.item];
    Report& report = job[job.reports][task.item];
    const Chain before = job[info.chains][task.index];
    if (!report.has_output || before.next != Chain::kIsLinked ||
        before.bytes >= info.inflated_bytes) {
      return;
    }
    ChainWalker<true>(job, task, before).follow([&](const CodeTables& tables, TokenRange range) {
      if (!TokenWriter(job, info, tables, range).write(range, info.inflated_bytes)) {
        atomicOr(&report.flags, Report::kTooFarBack);
      }
    });
  });
}

}  // namespace write_tokens_kernel

void write_tokens(const Job& job, Stream stream) {
  using namespace write_tokens_kernel;
  gpu::launch(write_each_chain, {job.chain_blocks, kChainThreads, 0, gpu::Priority::low}, stream,
              job);
}

}  // namespace pixrush::flate
