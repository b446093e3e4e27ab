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

  // Leaves out tokens from `end_byte` on. Returns whether all matches stay within the data.
  __device__ __forceinline__ bool write(u32 tokens, u32 end_byte) {
    const u32 end_index = index_ + tokens;
    const u32 end_of_groups = max(end_byte, kGroupTokens * kLongestMatch) - kGroupTokens * kLongestMatch;
    while (index_ < end_index && byte_ < end_byte) {
      // All lanes come to whole groups first, so that they then stay together.
      do {
        const u32 byte = byte_;
        const u32 token = next();
        store_one(token, byte, byte_);
      } while (index_ % kGroupTokens != 0 && index_ < end_index && byte_ < end_byte);
      while (index_ + kGroupTokens <= end_index && byte_ < end_of_groups) {
        write_group();
      }
    }
    if (pending_marks_ != 0) {
      atomicOr(marks_ + byte_ / 32, pending_marks_);
    }
    return !is_too_far_;
  }

 private:
  // Reads a token, and marks its start.
  __device__ __forceinline__ u32 next() {
    TokenReader::Symbol first = reader_.literal_or_length();
    while (first.entry.has(Entry::kIsSeam)) {
      first = reader_.literal_or_length();
    }
    u32 token = first.entry.least();
    u32 end = byte_ + 1;
    if (!first.entry.is_literal()) {
      end = byte_ + first.value();
      token = reader_.distance().value();
      is_too_far_ |= token >= byte_;
    }
    pending_marks_ |= 1U << byte_ % 32;
    if ((end ^ byte_) >= 32) {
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

  // Lanes store far apart, so each store costs a turn of the cache however little it holds.
  __device__ __forceinline__ void write_group() {
    u32 tokens[kGroupTokens];
    u32 bytes[kGroupTokens + 1] = {byte_};
#pragma unroll
    for (u32 i = 0; i < kGroupTokens; ++i) {
      tokens[i] = next();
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

  TokenReader reader_;
  Tile* tiles_;
  TileHead* heads_;
  u32* marks_;
  u32 index_;  // Of the next token to be stored.
  u32 byte_;   // At which the next token to be read starts.
  u32 pending_marks_ = 0;
  bool is_too_far_ = false;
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
      if (!TokenWriter(job, picture, tables, share).write(share.tokens, picture.inflated_bytes)) {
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
