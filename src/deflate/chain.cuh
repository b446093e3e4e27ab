// Following a chain: one thread block goes from a start through deflate blocks, round by round,
// until it lands on another start. It is done twice: to measure, and then for the true chains to
// write their tokens. The first time leaves a log, which saves the second its search.
#pragma once

#include "deflate/block_header.cuh"
#include "deflate/round.cuh"

namespace pixrush::flate {

// What a thread has of a round, with the counts of all before it.
struct Share {
  u32 entry_bit;
  u32 tokens;
  u32 first_token;
  u32 first_byte;
  bool has_seams;
};

// Whether it writes tokens decides which way the log goes.
template <bool kWrites>
class ChainWalker {
 public:
  // `before` has the counts to go on from.
  __device__ __forceinline__ ChainWalker(const Job& job, gpu::Task task, Chain before)
      : info_(job[job.streams] + task.item),
        stream_(job[info_->data]),
        starts_(job[info_->starts]),
        log_(job[info_->log]),
        stray_microseconds_(&job[job.reports][task.item].overrun_microseconds),
        chain_{kGoesOn, starts_[task.index].bit, before.tokens, before.bytes},
        header_bit_(starts_[task.index].header_bit),
        log_at_(log_index_of(chain_.end_bit)) {
    aim_past(chain_.end_bit);
    log_end_ = log_index_of(goal_.bit);
    __syncthreads();  // Others may still be in the block's last chain.
    gpu::block_copy(&gpu::shared<BlockHeader>(),
                    job[info_->headers] + header_bit_ / kBucketBits);
    __syncthreads();
  }

  // Calls `write(tables, share)` in each round, if it writes.
  template <class Write>
  __device__ __forceinline__ Chain follow(const Write& write) {
    auto& header = gpu::shared<BlockHeader>();
    while (true) {
      follow_block(header, write);
      if (chain_.next == kGoesOn && header.is_final) {
        chain_.next = Chain::kStreamEnds;
      }
      header_bit_ = chain_.end_bit;
      if (chain_.next != kGoesOn || has_landed(false)) {
        return chain_;
      }
      __syncthreads();
      if (threadIdx.x == 0) {
        read_block_header(stream_, header_bit_, info_->end_bit, gpu::shared<CodeLengthTable>(),
                          header);
      }
      __syncthreads();
      if (is_too_slow(header.type == BlockType::dynamic ? kDynamicHeaderMicroseconds : 1)) {
        return chain_;
      }
    }
  }

 private:
  static constexpr u32 kGoesOn = 0;  // No chain leads to the first bucket.
  static constexpr u32 kDynamicHeaderMicroseconds = 30;
  static constexpr u32 kPassMicroseconds = 5;

  // Takes the first start after `bit` for the goal, or else the stream's end.
  __device__ __forceinline__ void aim_past(u32 bit) {
    goal_ = {info_->end_bit, 0};
    for (u32 first = bit / kBucketBits; first < info_->buckets; first += gpu::kWarpSize) {
      const u32 bucket = first + threadIdx.x % gpu::kWarpSize;
      const Start start = bucket < info_->buckets ? starts_[bucket] : Start{};
      if (const u32 later = __ballot_sync(gpu::kAllLanes, start.bit > bit); later != 0) {
        goal_ = gpu::shuffle(start, lowest_bit(later));
        return;
      }
    }
  }

  // Ends the chain if it is at a start whose chain would go on just as this one. `at_seam` is
  // whether it is within blocks that have seams.
  __device__ __forceinline__ bool has_landed(bool at_seam) {
    if (chain_.end_bit > goal_.bit) {
      aim_past(chain_.end_bit - 1);
      has_strayed_ = true;
    }
    if (chain_.end_bit != goal_.bit || goal_.header_bit == 0) {
      return false;
    }
    constexpr u32 kFixedAndNotFinal = 0b010;
    if (goal_.header_bit == header_bit_ ||
        (at_seam && goal_.header_bit != goal_.bit &&
         BitReader(stream_, goal_.header_bit).peek() % 8 == kFixedAndNotFinal)) {
      chain_.next = goal_.bit / kBucketBits;
      return true;
    }
    return false;
  }

  // Streams can be crafted to need a header or a pass for every few bits, or so that all of their
  // chains run to the end. So the work of each chain is bounded, and that of all strays together.
  __device__ __forceinline__ bool is_too_slow(u32 microseconds) {
    if (kWrites) {
      return false;
    }
    const u32 stream_bytes = info_->end_bit / 8;
    microseconds_ += microseconds;
    bool too_slow = microseconds_ > 100'000 + stream_bytes / 64;
    if (has_strayed_) {
      const u64 most = 1'000'000 + u64{stream_bytes} * 8;
      too_slow |=
          __syncthreads_or(threadIdx.x == 0 &&
                           gpu::add_atomically(stray_microseconds_, microseconds) > most) != 0;
    }
    chain_.next = too_slow ? Chain::kTooSlow : chain_.next;
    return too_slow;
  }

  __device__ __forceinline__ void count(u32 tokens, u32 bytes) {
    chain_.tokens += tokens;
    chain_.bytes = min(chain_.bytes + bytes, info_->inflated_bytes + 1);
  }

  // To the block's end, or the chain's.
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
      chain_.next = bytes < header.stored_bytes ? Chain::kDataEnds : kGoesOn;
    } else {
      take_rounds(header, write);
    }
  }

  template <class Write>
  __device__ __forceinline__ void take_rounds(const BlockHeader& header, const Write& write) {
    const u32 end_bit = info_->end_bit;
    const bool is_stored = header.type == BlockType::stored;
    const u32 stored_end_bit = header.data_bit + 8 * header.stored_bytes;
    auto& tables = gpu::shared<CodeTables>();
    build_tables(header, tables);
    while (chain_.end_bit < end_bit) {
      if (chain_.end_bit >= goal_.bit) {
        aim_past(chain_.end_bit);
        has_strayed_ = true;
      }
      const Subsequence last = take_round(
          tables, Round(chain_.end_bit, is_stored ? stored_end_bit : goal_.bit), is_stored, write);
      if (kWrites && chain_.bytes >= info_->inflated_bytes) {
        chain_.next = Chain::kStreamEnds;  // The rest is spare.
      }
      if (chain_.next != kGoesOn) {
        return;
      }
      if (chain_.end_bit > end_bit) {
        break;
      }
      if (last.stops() || (is_stored && chain_.end_bit == stored_end_bit)) {
        chain_.next = last.counts >= Subsequence::kIsInvalid ? Chain::kInvalidCode : kGoesOn;
        return;
      }
      if (!is_stored && has_landed(has_seams(header))) {
        return;
      }
    }
    chain_.next = Chain::kDataEnds;
  }

  // Fills the state's stretches, and returns how many count. A chain logs as much as fits before
  // the next start's log.
  __device__ __forceinline__ u32 find_stretches(const CodeTables& tables, const Round& round,
                                                RoundState& state) {
    const bool is_logged = log_at_ + 1 + round.stretches() <= log_end_;
    Subsequence* log = log_ + log_at_;
    u32 stretches = 0;
    if (kWrites && is_logged) {
      stretches = log->counts;
      if (threadIdx.x < stretches) {
        state.stretches[threadIdx.x] = log[1 + threadIdx.x];
      }
      __syncthreads();
    } else {
      const Measured measured = measure_round(tables, stream_, round, state);
      stretches = measured.stretches;
      is_too_slow(measured.passes * kPassMicroseconds);
    }
    if (!kWrites && is_logged && threadIdx.x < stretches) {
      log[1 + threadIdx.x] = state.stretches[threadIdx.x];
      if (threadIdx.x == 0) {
        *log = {0, stretches};
      }
    }
    log_at_ += is_logged ? 1 + stretches : 0;
    return stretches;
  }

  // Returns its last stretch.
  template <class Write>
  __device__ __forceinline__ Subsequence take_round(const CodeTables& tables, const Round& round,
                                                bool is_stored, const Write& write) {
    const u32 own = threadIdx.x;
    for (u32 bit = round.begin_of(own); bit < round.end_of(own); bit += 256) {  // A sector.
      gpu::prefetch(stream_ + bit / 32);
    }
    auto& state = gpu::shared<RoundState>();
    u32 stretches = round.stretches();
    if (kWrites && is_stored) {
      const u32 bytes = (round.end_of(own) - round.begin_of(own)) / 8;
      state.stretches[own] = {round.end_of(own), bytes * (Subsequence::kToken + 1)};
      __syncthreads();
    } else {
      stretches = find_stretches(tables, round, state);
    }
    const Subsequence stretch = own < stretches ? state.stretches[own] : Subsequence{};
    const Subsequence last = state.stretches[stretches - 1];
    const u32 entry_bit =
        own == 0 || own >= stretches ? chain_.end_bit : state.stretches[own - 1].exit_bit;
    const auto [before, total] = gpu::block_scan<kChainThreads>(
        uint2{stretch.tokens(), stretch.bytes()}, uint2{0, 0},
        [](uint2 a, uint2 b) { return uint2{a.x + b.x, a.y + b.y}; });
    write(tables, Share{entry_bit, stretch.tokens(), chain_.tokens + before.x,
                        chain_.bytes + before.y, has_seams(gpu::shared<BlockHeader>())});
    count(total.x, total.y);
    chain_.end_bit = last.exit_bit;
    return last;
  }

  const StreamInfo* info_;
  const u32* stream_;
  const Start* starts_;
  Subsequence* log_;
  u64* stray_microseconds_;
  Chain chain_;     // So far.
  u32 header_bit_;  // Of the block that it is in, or at.
  Start goal_{};
  u32 log_at_;
  u32 log_end_ = 0;
  u32 microseconds_ = 0;  // Of work so far, roughly.
  bool has_strayed_ = false;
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
