// To follow a chain, one thread block decodes from a start, round by round and through any number
// of deflate blocks, until it arrives exactly at another start. This is done twice: to measure all
// chains, and then to write the tokens of the linked chains. The first time leaves a log of the
// subsequences, so that the second time need not synchronise again.
#pragma once

#include "deflate/block_header.cuh"
#include "deflate/round.cuh"

namespace pixrush::flate {

// One thread's tokens in a round, and their position among all tokens and all inflated bytes.
struct TokenRange {
  u32 entry_bit;
  u32 tokens;
  u32 first_token;
  u32 first_byte;
  bool is_nonfinal_fixed;
};

// With kWrites the walker writes tokens and reads the log. Without it, the walker writes the log.
template <bool kWrites>
class ChainWalker {
 public:
  // `before` has the counts of tokens and bytes that precede the chain.
  __device__ __forceinline__ ChainWalker(const Job& job, gpu::Task task, Chain before)
      : info_(job[job.streams] + task.item),
        stream_(job[info_->data]),
        starts_(job[info_->starts]),
        log_(job[info_->log]),
        overrun_microseconds_(&job[job.reports][task.item].overrun_microseconds),
        chain_{kContinues, starts_[task.index].bit, before.tokens, before.bytes},
        header_bit_(starts_[task.index].header_bit),
        log_index_(log_index_of(chain_.end_bit)) {
    set_target_after(chain_.end_bit);
    log_end_ = log_index_of(target_.bit);
    __syncthreads();  // Other threads may still be in the block's previous chain.
    gpu::block_copy(&gpu::shared<BlockHeader, ChainWalker>(),
                    job[info_->headers] + header_bit_ / kBucketBits);
    __syncthreads();
  }

  // Follows the chain to its end, and calls `write(tables, range)` in each round.
  template <class Write>
  __device__ __forceinline__ Chain follow(const Write& write) {
    auto& header = gpu::shared<BlockHeader, ChainWalker>();
    while (true) {
      follow_block(header, write);
      if (chain_.next == kContinues && header.is_final) {
        chain_.next = Chain::kStreamEnds;
      }
      header_bit_ = chain_.end_bit;
      if (chain_.next != kContinues || has_reached_start(false)) {
        return chain_;
      }
      __syncthreads();
      if (threadIdx.x == 0) {
        read_block_header(stream_, header_bit_, info_->end_bit,
                          gpu::shared<CodeLengthTable, ChainWalker>(), header);
      }
      __syncthreads();
      if (is_too_slow(header.type == BlockType::dynamic ? kDynamicHeaderMicroseconds : 1)) {
        return chain_;
      }
    }
  }

 private:
  static constexpr u32 kContinues = 0;  // No chain leads to the first bucket.
  static constexpr u32 kDynamicHeaderMicroseconds = 30;
  static constexpr u32 kPassMicroseconds = 5;

  // Makes the first start after `bit` the target, or the stream's end if there is no such start.
  __device__ __forceinline__ void set_target_after(u32 bit) {
    target_ = {info_->end_bit, 0};
    for (u32 first = bit / kBucketBits; first < info_->buckets; first += gpu::kWarpSize) {
      const u32 bucket = first + threadIdx.x % gpu::kWarpSize;
      const Start start = bucket < info_->buckets ? starts_[bucket] : Start{};
      if (const u32 later = __ballot_sync(gpu::kAllLanes, start.bit > bit); later != 0) {
        target_ = gpu::shuffle(start, lowest_bit(later));
        return;
      }
    }
  }

  // Ends the chain and returns true if it is at a start whose chain decodes exactly as this chain
  // would. `in_nonfinal_fixed` is whether the walker is within a fixed block that is not final.
  __device__ __forceinline__ bool has_reached_start(bool in_nonfinal_fixed) {
    if (chain_.end_bit > target_.bit) {
      set_target_after(chain_.end_bit - 1);
      has_overrun_ = true;
    }
    if (chain_.end_bit != target_.bit || target_.header_bit == 0) {
      return false;
    }
    constexpr u32 kFixedAndNotFinal = 0b010;
    if (target_.header_bit == header_bit_ ||
        (in_nonfinal_fixed && target_.header_bit != target_.bit &&
         BitReader(stream_, target_.header_bit).peek() % 8 == kFixedAndNotFinal)) {
      chain_.next = target_.bit / kBucketBits;
      return true;
    }
    return false;
  }

  // A stream can be crafted to need a header or a pass for every few bits, or so that all of its
  // chains run to the end. So the work of each chain is bounded, and so is the total work of the
  // chains that overrun their first target.
  __device__ __forceinline__ bool is_too_slow(u32 microseconds) {
    if (kWrites) {
      return false;
    }
    const u32 stream_bytes = info_->end_bit / 8;
    microseconds_ += microseconds;
    bool too_slow = microseconds_ > 100'000 + stream_bytes / 64;
    if (has_overrun_) {
      const u64 max_microseconds = 1'000'000 + u64{stream_bytes} * 8;
      too_slow |= __syncthreads_or(threadIdx.x == 0 &&
                                   gpu::atomic_add(overrun_microseconds_, microseconds) >
                                       max_microseconds) != 0;
    }
    chain_.next = too_slow ? Chain::kTooSlow : chain_.next;
    return too_slow;
  }

  __device__ __forceinline__ void count(u32 tokens, u32 bytes) {
    chain_.tokens += tokens;
    chain_.bytes = min(chain_.bytes + bytes, info_->inflated_bytes + 1);
  }

  // Decodes up to the end of the deflate block, or of the chain if that comes first.
  template <class Write>
  __device__ __forceinline__ void follow_block(const BlockHeader& header, const Write& write) {
    const u32 end_bit = info_->end_bit;
    chain_.end_bit = max(chain_.end_bit, header.data_bit);
    if (!header.is_valid) {
      chain_.next = header.data_bit > end_bit ? Chain::kDataEnds : Chain::kInvalidHeader;
    } else if (header.type == BlockType::stored && (!kWrites || header.stored_bytes == 0)) {
      const u32 bytes = min(header.stored_bytes, (end_bit - header.data_bit) / 8);
      count(bytes, bytes);
      chain_.end_bit += 8 * bytes;
      chain_.next = bytes < header.stored_bytes ? Chain::kDataEnds : kContinues;
    } else {
      decode_rounds(header, write);
    }
  }

  template <class Write>
  __device__ __forceinline__ void decode_rounds(const BlockHeader& header, const Write& write) {
    const u32 end_bit = info_->end_bit;
    const bool is_stored = header.type == BlockType::stored;
    const u32 stored_end_bit = header.data_bit + 8 * header.stored_bytes;
    auto& tables = gpu::shared<CodeTables, ChainWalker>();
    build_tables<ChainWalker>(header, tables);
    while (chain_.end_bit < end_bit) {
      if (chain_.end_bit >= target_.bit) {
        set_target_after(chain_.end_bit);
        has_overrun_ = true;
      }
      const Subsequence last =
          decode_round(tables, Round(chain_.end_bit, is_stored ? stored_end_bit : target_.bit),
                       is_stored, write);
      if (kWrites && chain_.bytes >= info_->inflated_bytes) {
        chain_.next = Chain::kStreamEnds;  // The output is complete.
      }
      if (chain_.next != kContinues) {
        return;
      }
      if (chain_.end_bit > end_bit) {
        break;
      }
      if (last.stops() || (is_stored && chain_.end_bit == stored_end_bit)) {
        chain_.next = last.counts >= Subsequence::kIsInvalid ? Chain::kInvalidCode : kContinues;
        return;
      }
      if (!is_stored && has_reached_start(is_nonfinal_fixed(header))) {
        return;
      }
    }
    chain_.next = Chain::kDataEnds;
  }

  // Fills the state's subsequences, and returns how many of them are valid. A chain logs as many
  // rounds as fit before the next start's part of the log.
  __device__ __forceinline__ u32 find_subsequences(const CodeTables& tables, const Round& round,
                                                   RoundState& state) {
    const bool is_logged = log_index_ + 1 + round.subsequences() <= log_end_;
    Subsequence* log = log_ + log_index_;
    u32 subsequences = 0;
    if (kWrites && is_logged) {
      subsequences = log->counts;
      if (threadIdx.x < subsequences) {
        state.subsequences[threadIdx.x] = log[1 + threadIdx.x];
      }
      __syncthreads();
    } else {
      const RoundResult measured = measure_round(tables, stream_, round, state);
      subsequences = measured.subsequences;
      is_too_slow(measured.passes * kPassMicroseconds);
    }
    if (!kWrites && is_logged && threadIdx.x < subsequences) {
      log[1 + threadIdx.x] = state.subsequences[threadIdx.x];
      if (threadIdx.x == 0) {
        *log = {0, subsequences};
      }
    }
    log_index_ += is_logged ? 1 + subsequences : 0;
    return subsequences;
  }

  // Decodes one round, and returns its last subsequence.
  template <class Write>
  __device__ __forceinline__ Subsequence decode_round(const CodeTables& tables, const Round& round,
                                                      bool is_stored, const Write& write) {
    const u32 thread = threadIdx.x;
    // The step is a sector.
    for (u32 bit = round.begin_of(thread); bit < round.end_of(thread); bit += 256) {
      gpu::prefetch(stream_ + bit / 32);
    }
    auto& state = gpu::shared<RoundState, ChainWalker>();
    u32 subsequences = round.subsequences();
    if (kWrites && is_stored) {
      const u32 bytes = (round.end_of(thread) - round.begin_of(thread)) / 8;
      state.subsequences[thread] = {round.end_of(thread), bytes * (Subsequence::kToken + 1)};
      __syncthreads();
    } else {
      subsequences = find_subsequences(tables, round, state);
    }
    const Subsequence subsequence =
        thread < subsequences ? state.subsequences[thread] : Subsequence{};
    const Subsequence last = state.subsequences[subsequences - 1];
    const u32 entry_bit = thread == 0 || thread >= subsequences
                              ? chain_.end_bit
                              : state.subsequences[thread - 1].exit_bit;
    const auto [before, total] = gpu::block_scan<kChainThreads, ChainWalker>(
        uint2{subsequence.tokens(), subsequence.bytes()}, uint2{0, 0},
        [](uint2 a, uint2 b) { return uint2{a.x + b.x, a.y + b.y}; });
    write(tables, TokenRange{entry_bit, subsequence.tokens(), chain_.tokens + before.x,
                             chain_.bytes + before.y,
                             is_nonfinal_fixed(gpu::shared<BlockHeader, ChainWalker>())});
    count(total.x, total.y);
    chain_.end_bit = last.exit_bit;
    return last;
  }

  const StreamInfo* info_;
  const u32* stream_;
  const Start* starts_;
  Subsequence* log_;
  u64* overrun_microseconds_;
  Chain chain_;     // The result so far.
  u32 header_bit_;  // The header of the current deflate block.
  Start target_{};
  u32 log_index_;
  u32 log_end_ = 0;
  u32 microseconds_ = 0;  // An estimate of the work so far.
  bool has_overrun_ = false;
};

// Calls `visit(task)` for the block's share of the starts.
template <class Visit>
__device__ __forceinline__ void for_each_start(const Job& job, const Visit& visit) {
  const u32 count = job[job.counters]->starts;
  for (u32 i = blockIdx.x; i < count; i += gridDim.x) {
    visit(job[job.starts][i]);
  }
}

}  // namespace pixrush::flate
