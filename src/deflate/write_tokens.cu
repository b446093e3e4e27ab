// Decodes the true chains, now that the place of every token is known.
#include "deflate/chain.cuh"

namespace pixrush::flate {
namespace write_tokens_kernel {

// Lanes write far apart, and the cache takes few stores a second however little they hold. So
// each lane gathers some tokens on a tray, and the warp then stores the trays, two at a time.
constexpr u32 kTrayTokens = gpu::kWarpSize / 2;

struct Tray {
  Token tokens[kTrayTokens];
  struct alignas(8) Label {
    u32 first_slot;  // Among all of the picture's tiles.
    u32 count;
  } label;
};

struct Trays {
  Tray of[kChainThreads];
};

// One thread's way through its stretch.
class TokenWriter {
 public:
  __device__ __forceinline__ TokenWriter(const Job& job, const StreamInfo& info,
                                         const CodeTables& tables, Share share)
      : reader_(tables, job[info.data], share.entry_bit),
        slots_(reinterpret_cast<Token*>(job[info.tiles])),
        heads_(job[info.tile_headers]),
        marks_(job[info.start_masks]),
        index_(share.first_token),
        byte_(share.first_byte) {}

  // For the whole warp. Leaves out tokens from `end_byte` on. Returns whether all matches stay
  // within the data.
  __device__ __forceinline__ bool write(Share share, u32 end_byte) {
    Tray& tray = gpu::shared<Trays>().of[threadIdx.x];
    const u32 end_index = index_ + share.tokens;
    while (__ballot_sync(gpu::kAllLanes, index_ < end_index && byte_ < end_byte) != 0) {
      // A tray's tokens start in one tile, and have consecutive slots there.
      const u32 tile_start = byte_ / kTileBytes * kTileBytes;
      const u32 tray_end_byte = min(tile_start + kTileBytes, end_byte);
      const u32 most = min(min(end_index - index_, kTrayTokens), kTileBytes - index_ % kTileBytes);
      const u32 count = share.has_seams ? fill<true>(tray, most, tray_end_byte)
                                        : fill<false>(tray, most, tray_end_byte);
      tray.label = {tile_start + index_ % kTileBytes, count};
      index_ += count;
      if (byte_ >= tile_start + kTileBytes) {
        heads_[byte_ / kTileBytes] = {index_, tray.tokens[count - 1]};
      }
      store_trays();
    }
    if (pending_marks_ != 0) {
      atomicOr(marks_ + byte_ / 32, pending_marks_);
    }
    return min_source_ > 0;
  }

 private:
  template <bool kHasSeams>
  __device__ __forceinline__ u32 fill(Tray& tray, u32 most, u32 end_byte) {
    const u32 first = gpu::shared_address(tray.tokens);
    const u32 end = first + most * u32{sizeof(Token)};
    u32 address = first;
#pragma unroll 1
    while (address < end && byte_ < end_byte) {
      const SymbolReader::Symbol symbol = reader_.next(false);
      if (!kHasSeams || symbol.entry.flags(Entry::kIsSeam) == 0) {
        gpu::store_shared_16(address, static_cast<int>(complete(symbol)));
        address += sizeof(Token);
      }
    }
    return (address - first) / sizeof(Token);
  }

  // Reads the rest of a token, and marks its start.
  __device__ __forceinline__ u32 complete(SymbolReader::Symbol first) {
    u32 token = kLiteral + first.entry.byte();
    u32 end = byte_ + 1;
    if (first.entry.is_length()) {
      end = byte_ + first.entry.length(first.bits);
      const SymbolReader::Symbol second = reader_.next(true);
      token = second.entry.distance_less_one(second.bits);
      min_source_ = min(min_source_, static_cast<int>(byte_ - token));
    }
    pending_marks_ |= 1U << byte_ % 32;
    if (((end ^ byte_) & ~31U) != 0) {
      atomicOr(marks_ + byte_ / 32, pending_marks_);
      pending_marks_ = 0;
    }
    byte_ = end;
    return token;
  }

  __device__ __forceinline__ void store_trays() const {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
    const u32 place = lane % kTrayTokens;
    const Tray* trays = gpu::shared<Trays>().of + (threadIdx.x - lane + lane / kTrayTokens);
    __syncwarp();
#pragma unroll
    for (u32 i = 0; i < gpu::kWarpSize; i += 2) {
      if (const Tray::Label label = trays[i].label; place < label.count) {
        slots_[label.first_slot + place] = trays[i].tokens[place];
      }
    }
    __syncwarp();
  }

  SymbolReader reader_;
  Token* slots_;
  TileHeader* heads_;
  u32* marks_;
  u32 index_;  // Of the next token,
  u32 byte_;   // and where that starts.
  u32 pending_marks_ = 0;
  int min_source_ = 1;  // Of the matches, plus one.
};

// With four, it takes 10% longer.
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
    ChainWalker<true>(job, task, before).follow([&](const CodeTables& tables, Share share) {
      if (!TokenWriter(job, info, tables, share).write(share, info.inflated_bytes)) {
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
