// Decodes the true chains, now that the place of every token is known.
#include "png/decode/chain.cuh"

namespace pixrush::png {
namespace {

constexpr u32 kGroupTokens = sizeof(uint2) / sizeof(Token);

// One thread's way through its stretch.
class TokenWriter {
 public:
  __device__ __forceinline__ TokenWriter(const Job& job, const Picture& picture, const CodeTables& tables,
                                         Share share)
      : reader_(tables, job[picture.stream], share.entry_bit),
        tiles_(job[picture.tiles]),
        heads_(job[picture.tile_heads]),
        marks_(job[picture.marks]),
        index_(share.first_token),
        byte_(share.first_byte) {}

  // For the whole warp. Leaves out tokens from `end_byte` on. Returns whether all matches stay
  // within the data.
  __device__ __forceinline__ bool write(Share share, u32 end_byte) {
    constexpr u32 kLongestGroup = kGroupTokens * kLongestMatch;
    const u32 end_index = index_ + share.tokens;
    write_singly(min(round_up(index_, kGroupTokens), end_index), end_byte);
    __syncwarp();
    const u32 end_of_groups = share.has_seams ? 0 : max(end_byte, kLongestGroup) - kLongestGroup;
    while (index_ + kGroupTokens <= end_index && byte_ < end_of_groups) {
      write_group();
    }
    __syncwarp();
    write_singly(end_index, end_byte);
    if (pending_marks_ != 0) {
      atomicOr(marks_ + byte_ / 32, pending_marks_);
    }
    return spare_reach_ > 0;
  }

 private:
  // Reads the rest of a token, and marks its start.
  __device__ __forceinline__ u32 complete(SymbolReader::Symbol first) {
    u32 token = kLiteral + first.entry.byte();
    u32 end = byte_ + 1;
    if (first.entry.is_length()) {
      end = byte_ + first.entry.length(first.bits);
      const SymbolReader::Symbol second = reader_.next(true);
      token = second.entry.distance_less_one(second.bits);
      spare_reach_ = min(spare_reach_, static_cast<int>(byte_ - token));
    }
    pending_marks_ |= 1U << byte_ % 32;
    if (((end ^ byte_) & ~31U) != 0) {
      atomicOr(marks_ + byte_ / 32, pending_marks_);
      pending_marks_ = 0;
    }
    byte_ = end;
    return token;
  }

  [[nodiscard]] __device__ __forceinline__ Token* place_of_next(u32 byte) const {
    return &tiles_[byte / kTileBytes].cells[index_ % kTileBytes];
  }

  __device__ __forceinline__ void store_one(u32 token, u32 byte, u32 end) {
    *place_of_next(byte) = token;
    ++index_;
    if ((byte ^ end) >= kTileBytes) {
      heads_[end / kTileBytes] = {index_, token};
    }
  }

  __device__ __forceinline__ void write_singly(u32 end_index, u32 end_byte) {
#pragma unroll 1
    while (index_ < end_index && byte_ < end_byte) {
      const SymbolReader::Symbol first = reader_.next(false);
      if (first.entry.flags(Entry::kIsSeam) == 0) {
        const u32 byte = byte_;
        const u32 token = complete(first);
        store_one(token, byte, byte_);
      }
    }
  }

  // Lanes store far apart, so each store costs a turn of the cache however little it holds.
  __device__ __forceinline__ void write_group() {
    u32 tokens[kGroupTokens];
    u32 bytes[kGroupTokens + 1] = {byte_};
#pragma unroll
    for (u32 i = 0; i < kGroupTokens; ++i) {
      tokens[i] = complete(reader_.next(false));
      bytes[i + 1] = byte_;
    }
    if ((bytes[0] ^ byte_) < kTileBytes) {
      *reinterpret_cast<uint2*>(place_of_next(byte_)) = {tokens[0] | tokens[1] << 16, tokens[2] | tokens[3] << 16};
      index_ += kGroupTokens;
      return;
    }
#pragma unroll
    for (u32 i = 0; i < kGroupTokens; ++i) {
      store_one(tokens[i], bytes[i], bytes[i + 1]);
    }
  }

  SymbolReader reader_;
  Tile* tiles_;
  TileHead* heads_;
  u32* marks_;
  u32 index_;  // Of the next token to be stored.
  u32 byte_;   // At which the next token to be read starts.
  u32 pending_marks_ = 0;
  int spare_reach_ = 1;  // The least of all matches' sources, plus one.
};

__global__ void __launch_bounds__(kChainThreads, 4) write_each_chain(Job job) {
  for_each_start(job, [&](gpu::Task task) {
    const Picture& picture = job[job.pictures][task.item];
    Report& report = job[job.reports][task.item];
    const Chain before = job[picture.chains][task.index];
    if (!report.is_whole || before.next != Chain::kIsTrue || before.bytes >= picture.inflated_bytes) {
      return;
    }
    ChainWalker<true>(job, task, before).follow([&](const CodeTables& tables, Share share) {
      if (!TokenWriter(job, picture, tables, share).write(share, picture.inflated_bytes)) {
        atomicOr(&report.findings, Report::kTooFarBack);
      }
    });
  });
}

}  // namespace

void write_tokens(const Job& job, Stream stream) {
  gpu::launch(write_each_chain, {job.chain_blocks, kChainThreads, 0, gpu::Priority::low}, stream, job);
}

}  // namespace pixrush::png
