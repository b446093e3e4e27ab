// For each block of an AC refinement scan, where its bits start.
//
// This is the one serial stage. The bits that follow a symbol depend on which coefficients of that
// very block are already not zero, so a walk from a guess never falls into step. A warp walks a
// scan, all lanes alike, and between stretches they prepare the tables that make its steps short.
//
// Within a block the state is the zeros that symbols have taken so far. Its head is the part before
// its last coefficient that is not zero; there, a table says how many correction bits come before
// each zero. Its tail has none, and usually takes one jump.
#include "formats/jpeg/decode/band.hpp"
#include "formats/jpeg/decode/block_starts.cuh"
#include "formats/jpeg/decode/report.cuh"
#include "formats/jpeg/decode/tape.cuh"

namespace pixrush::jpeg {
namespace walk_refinements_kernel {

// The refinements of a component that are under way together: libjpeg-turbo's script has two for
// luma. Each has a warp that walks and one that then adds its coefficients to the masks, and each
// warp is a round behind the last.
constexpr u32 kStages = 2;
constexpr u32 kStageThreads = 2 * gpu::kWarpSize;
constexpr u32 kRoundBlocks = 128;
// Nearly always enough for the heads of 32 blocks.
constexpr u32 kRows = 640;
constexpr u32 kRowBytes = sizeof(uint2);

// Addresses in the table of rows. The state is one too, and starts at the last block's `head_end`.
struct BlockRows {
  u32 head_end;
  u32 end;          // Here the block is full.
  u32 corrections;  // In places.
  u32 earlier;      // Those of the blocks before it in the group.

  static __device__ __forceinline__ BlockRows at(u32 address) {
    const auto words = gpu::load_shared_now<uint4>(address);
    return {words.x, words.y, words.z, words.w};
  }
};

constexpr u32 kBlockBytes = sizeof(BlockRows);

struct alignas(16) StageMemory {
  Tape::Memory tape;
  // A row for each state of a head. Its byte n counts the correction bits that have come when n
  // more zeros are taken.
  uint2 rows[kRows + kBlockSamples];  // With room for loads that come to nothing.
  // The group's, after one for its first row, and before two that stop the walk.
  alignas(16) BlockRows blocks[1 + gpu::kWarpSize + 2];
};

template <u32 kCount>
struct Stages {
  StageMemory of[kCount];
};

__device__ __forceinline__ void write_rows(uint2* rows, u64 zeros, u32 count, u32 nonzeros) {
  uint2 row{nonzeros * 0x01010101, nonzeros * 0x01010101};
  const auto push = [&](u32 corrections) {
    row = {row.x << 8 | corrections, __funnelshift_l(row.x, row.y, 8)};
    rows[--count] = row;
  };
#pragma unroll
  for (int half = 1; half >= 0; --half) {
    for (auto left = static_cast<u32>(zeros >> 32 * half); left != 0;) {
      const u32 highest = 31 - __clz(static_cast<int>(left));
      left ^= 1U << highest;
      push(32 * half + highest + 2 - count);
    }
  }
  push(0);
}

class Walk {
 public:
  __device__ Walk(const Job& job, const Scan& scan, const u64* masks, StageMemory& memory,
                  u32 max_slow_symbols)
      : job_(job),
        scan_(scan),
        band_(scan.band),
        masks_(masks),
        memory_(memory),
        tape_(memory.tape),
        slow_symbols_left_(static_cast<int>(max_slow_symbols)) {}

  __device__ void begin() { tape_.load(job_, scan_); }

  // The first call's `block` starts a restart segment, and each goes on from the last.
  __device__ __forceinline__ void run(u32 block, u32 end) {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
    if (slow_symbols_left_ < 0) {
      give_up(block, end);
      return;
    }
    u64 coming = block + lane < end ? masks_[block + lane] : 0;
    while (block < end) {
      if (block >= segment_end_block_) {
        restart(block);
      }
      const u32 most = min(min(end, segment_end_block_) - block, gpu::kWarpSize);
      const u32 count = tabulate((coming & band_.mask()) >> band_.first, most);
      if (block + count + lane < end) {
        coming = masks_[block + count + lane];
      }
      const u32 place = walk_group(count);
      const u32 bit = min(place / kPlacesPerBit, segment_.end);
      const bool has_symbols = place % kPlacesPerBit != 0;
      if (lane < count) {
        job_[scan_.starts][block + lane] = bit | (has_symbols ? kHasSymbols : 0);
      }
      block += count;
      check_end(block);
    }
  }

 private:
  // The replay still reads where these blocks start.
  __device__ void give_up(u32 first, u32 end) const {
    for (u32 block = first + threadIdx.x % gpu::kWarpSize; block < end; block += gpu::kWarpSize) {
      job_[scan_.starts][block] = 0;
      if (block == first) {
        report(job_, scan_, Report::kTooSlow);
      }
    }
  }

  __device__ void restart(u32 block) {
    segment_ = Segment::of(job_, scan_, block / scan_.mcus_per_segment);
    segment_end_block_ = min(block + scan_.mcus_per_segment, scan_.mcus);
    place_ = segment_.begin * kPlacesPerBit;
    run_left_ = 0;
  }

  __device__ __forceinline__ void check_end(u32 block) {
    const u32 bit = place_ / kPlacesPerBit;
    if (bit > segment_.end || block == segment_end_block_) {
      if (threadIdx.x % gpu::kWarpSize == 0) {
        report_at(job_, scan_, segment_.findings_at_end(bit), block - 1);
      }
      place_ = segment_.end * kPlacesPerBit;
    }
  }

  // Each lane has a block's mask, from the band's first coefficient on. Returns how many of them
  // have found room.
  __device__ __forceinline__ u32 tabulate(u64 mask, u32 most) {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
    const u32 nonzeros = __popcll(mask);
    const u64 zeros = mask == 0 ? 0 : ~mask & ~u64{0} >> __clzll(static_cast<long long>(mask));
    const u32 head = lane < run_left_ ? 0 : __popcll(zeros) + 1;
    const auto [before, total] = gpu::warp_sum(head | nonzeros << 16);
    const u32 first_row = before & 0xFFFF;
    const u32 count =
        __popc(__ballot_sync(gpu::kAllLanes, lane < most && first_row + head <= kRows));
    if (lane < count && head > 0) {
      write_rows(memory_.rows + first_row, zeros, head, nonzeros);
    }
    // After its last zero, a block with other coefficients to come has a symbol more.
    const u32 states = band_.count() - nonzeros + static_cast<u32>(mask >> (band_.count() - 1));
    const u32 rows = gpu::shared_address(memory_.rows);
    const u32 first = rows + first_row * kRowBytes;
    const u32 earlier = (before >> 16) * kPlacesPerBit;
    memory_.blocks[1 + lane] = lane < count
                                   ? BlockRows{first + head * kRowBytes, first + states * kRowBytes,
                                               nonzeros * kPlacesPerBit, earlier}
                                   : BlockRows{rows, 0, 0, earlier};
    if (lane < 3) {
      memory_.blocks[lane == 0 ? 0 : gpu::kWarpSize + lane] = {rows, 0, 0,
                                                               (total >> 16) * kPlacesPerBit};
    }
    __syncwarp();
    return count;
  }

  // Returns the place at which the lane's block starts, plus 1 if it has symbols.
  __device__ __forceinline__ u32 walk_group(u32 count) {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
    const u32 own_earlier = memory_.blocks[1 + lane].earlier;
    u32 own = 0;
    // The place without the correction bits of this group.
    u32 spent = place_;
    u32 index = 0;
    while (true) {
      const u32 skipped = min(run_left_, count - index);
      own = lane - index < skipped ? spent + own_earlier : own;
      run_left_ -= skipped;
      index += skipped;
      if (index == count) {
        break;
      }
      spent = walk_blocks(index, count, spent, own);
    }
    place_ = spent + memory_.blocks[1 + count].earlier;
    __syncwarp();
    return own;
  }

  struct State {
    u32 block;  // The address of its rows' description.
    u32 row;
    u32 from;  // The tape's address, without this block's correction bits.
  };

  // To the group's end, or to a block that ends in an unusual way.
  __device__ __forceinline__ u32 walk_blocks(u32& index, u32 count, u32 spent, u32& own) {
    const u32 first_block = gpu::shared_address(memory_.blocks) + sizeof(BlockRows);
    const u32 own_block = first_block + threadIdx.x % gpu::kWarpSize * sizeof(BlockRows);
    const u32 start = spent + memory_.blocks[1 + index].earlier;
    State state{first_block + index * kBlockBytes, memory_.blocks[index].head_end,
                start - tape_.origin()};
    own = state.block == own_block ? start + 1 : own;
    u32 at = state.from;
    while (true) {
      if (!tape_.holds(at)) {
        const u32 shift = tape_.wind(at);
        at += shift;
        state.from += shift;
      }
      const u32 end_of_group = walk_usual(state, at, own_block, own);
      index = (state.block - first_block) / kBlockBytes;
      const BlockRows block = BlockRows::at(state.block);
      if (index == count) {
        return end_of_group + tape_.origin() - block.earlier;
      }
      --slow_symbols_left_;
      if (const u32 ended = take_any(block, state); ended > 0) {
        run_left_ = ended - 1;
        --slow_symbols_left_;  // Leaving this loop takes as long again.
        ++index;
        return state.from + tape_.origin() - block.earlier;
      }
      at = address_of(state, block);
    }
  }

  static __device__ __forceinline__ u32 address_of(const State& state, const BlockRows& block) {
    const u32 passed = gpu::load_shared_32(min(state.row, block.head_end)) & 255;
    return state.from + (state.row < block.head_end ? passed * kPlacesPerBit : block.corrections);
  }

  // A step of 0 changes nothing, so the test for it waits until the next loads are under way.
  static __device__ __forceinline__ void walk_head(State& state, u32 head_end, u32& entry,
                                                   uint2 counts) {
    using namespace tape_entry;  // NOLINT(google-build-using-namespace)
    while (true) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const bool stops = (entry & kLongestStep) == 0;
        state.row = gpu::dot_bytes(entry, kRowBytes * kStep, state.row);
        state.from = gpu::dot_bytes(entry, kPlacesPerBit * kStepBits, state.from);
        entry = gpu::load_shared_now<u32>(
            gpu::dot_bytes(gpu::pick_byte(counts, entry), kPlacesPerBit, state.from));
        counts = gpu::load_shared_now<uint2>(state.row);
        if (stops || state.row >= head_end) {
          return;
        }
      }
    }
  }

  // The decoder's slowest loop: it goes on for as long as the tape's entries will do. Returns where
  // the block that stopped it starts.
  __device__ __forceinline__ u32 walk_usual(State& state, u32 at, u32 own_block, u32& own) const {
    using namespace tape_entry;  // NOLINT(google-build-using-namespace)
    const u32 to_own = tape_.origin() + 1;
    u32 start = at;
    BlockRows block = BlockRows::at(state.block);
    u32 entry = gpu::load_shared_now<u32>(at);
    uint2 counts{block.corrections / kPlacesPerBit, 0};
    if (state.row < block.head_end) {
      counts = gpu::load_shared_now<uint2>(state.row);
    } else {
      entry = 0;  // Already in the tail, so the step through the head only loads it again.
    }
    while (true) {
      walk_head(state, block.head_end, entry, counts);
      // Within the head, a jump will do only if it is just the end of the block.
      const u32 limit = state.row < block.head_end ? state.row + 1 : block.end;
      const BlockRows next = BlockRows::at(state.block + kBlockBytes);
      counts = gpu::load_shared_now<uint2>(block.head_end);
      while (true) {
        const u32 reach = gpu::dot_bytes(entry, kRowBytes * kJump, state.row);
        const u32 after =
            gpu::dot_bytes(entry, kPlacesPerBit * kJumpBits, state.from + block.corrections);
        const bool is_open = (entry & kOpen * kJump) != 0;
        entry = gpu::load_shared_now<u32>(after);
        if (reach < limit) {
          start = after;
          break;
        }
        const u32 row = reach - kOpen * kRowBytes;
        if (!is_open || row == state.row || row >= limit) {
          return start;
        }
        state.row = row;
        state.from = after - block.corrections;
      }
      state = {state.block + kBlockBytes, block.head_end, start};
      own = state.block == own_block ? start + to_own : own;
      block = next;
    }
  }

  // One symbol of any kind, unless the tape has run out. Returns how many blocks it has ended.
  __device__ __forceinline__ u32 take_any(const BlockRows& block, State& state) const {
    const u32 at = address_of(state, block);
    if (state.row >= block.end || !tape_.holds(at)) {
      return state.row >= block.end ? 1 : 0;
    }
    const u32 window = tape_.window(at);
    const Symbol symbol = read_symbol(memory_.tape.symbols, window);
    state.from += symbol.length() * kPlacesPerBit;
    state.row += (symbol.run() + 1) * kRowBytes;
    if (symbol.ends_block()) {
      return max(symbol.blocks_ended(window), 1U);  // The replay reports what is invalid.
    }
    return state.row >= block.end ? 1 : 0;
  }

  const Job& job_;
  const Scan& scan_;
  Band band_;
  const u64* masks_;
  StageMemory& memory_;
  Tape tape_;
  int slow_symbols_left_;
  Segment segment_{};
  u32 segment_end_block_ = 0;
  u32 place_ = 0;     // Where the next group starts.
  u32 run_left_ = 0;  // The blocks to come that a symbol has ended.
};

// One lane for each block. Shared masks are being added to in other bands too.
template <bool kAreShared>
__device__ __forceinline__ void add_to_masks(const Job& job, const Scan& scan,
                                             const SymbolTable& table, u64* masks, u32 first,
                                             u32 end) {
  const Band band = scan.band;
  const u32* words = job[scan.words];
  for (u32 block = first + threadIdx.x % gpu::kWarpSize; block < end; block += gpu::kWarpSize) {
    const u32 start = job[scan.starts][block];
    const u64 before = masks[block];
    if ((start & kHasSymbols) != 0) {
      BlockMask mask{before};
      ScanBits bits{words, &table, start & ~kHasSymbols};
      refine_band(bits, band, true, mask);
      if (!kAreShared) {
        masks[block] = mask.nonzero;
      } else if (mask.nonzero != before) {
        gpu::add_atomically(masks + block, mask.nonzero - before);
      }
    }
  }
}

// Takes the `index`th walk through as many of a component's refinements, from `first_step` on, as
// the thread block has stages.
template <u32 kOwnStages>
__device__ __forceinline__ void walk_steps(const Job& job, const Component& component,
                                           u32 first_step, u32 index) {
  const u32 warp = gpu::own_warp();
  StageMemory& memory = gpu::shared<Stages<kOwnStages>>().of[warp / 2];
  u64* masks = job[component.masks];
  const u32 end_step = component.steps.end;
  const u32 step = first_step + warp / 2;
  const bool walks = warp % 2 == 0 && step < end_step;
  const bool adds = warp % 2 == 1 && step + 1 < end_step;
  const Scan& scan = job[job.scans][job[job.shares][min(step, end_step - 1)].scan];
  const u32 first = index * scan.blocks_per_walk;
  const u32 end = min(first + scan.blocks_per_walk, scan.mcus);
  const u32 rounds = divide_up(end - first, kRoundBlocks);
  Walk walk(job, scan, masks, memory, component.max_slow_symbols);
  if (walks) {
    walk.begin();
  }
  for (u32 turn = 0; turn < rounds + 2 * kOwnStages - 1; ++turn) {
    const u32 round = min(turn - warp, rounds);
    const u32 from = min(first + round * kRoundBlocks, end);
    const u32 to = min(from + kRoundBlocks, end);
    if (walks) {
      walk.run(from, to);
    } else if (adds) {
      add_to_masks<kOwnStages == 1>(job, scan, memory.tape.symbols, masks, from, to);
    }
    __syncthreads();
  }
}

// One block for each component, or for some of its restart segments.
__global__ void __launch_bounds__(kStages* kStageThreads) walk_components(Job job) {
  const gpu::Task task = job[job.refinements.tasks][blockIdx.x];
  const Component& component = job[job.components][task.item];
  for (u32 step = component.steps.first_refinement; step < component.steps.end; step += kStages) {
    walk_steps<kStages>(job, component, step, task.index);
  }
}

// One block for each of the scans of one shift, or for some of its restart segments.
__global__ void __launch_bounds__(kStageThreads) walk_bands(Job job, gpu::TaskList steps) {
  const gpu::Task task = job[steps.tasks][blockIdx.x];
  const Scan& scan = job[job.scans][job[job.shares][task.item].scan];
  walk_steps<1>(job, job[job.components][scan.component], task.item, task.index);
}

}  // namespace walk_refinements_kernel

void walk_refinements(const Job& job, Stream stream) {
  using namespace walk_refinements_kernel;
  gpu::launch(walk_components, {job.refinements.count, kStages * kStageThreads}, stream, job);
  for (u32 shift = kRefinedShifts; shift-- > 0;) {
    const gpu::TaskList steps = job.refinement_steps[shift];
    gpu::launch(walk_bands, {steps.count, kStageThreads}, stream, job, steps);
  }
}

}  // namespace pixrush::jpeg
