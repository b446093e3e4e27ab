// Finds where each block of an AC refinement scan starts.
//
// This is the only serial stage. The bits after a symbol depend on which coefficients of that block
// are already nonzero, so speculative decoding never synchronises. A warp parses a scan with all
// lanes in the same state, and between chunks the lanes build the tables that keep the steps short.
//
// Within a block the state is the number of zeros that symbols have consumed. A block's prefix is
// the part before its last nonzero coefficient. There, a table gives the number of correction bits
// before each zero. The suffix has no correction bits, and usually takes one jump.
#include "formats/jpeg/decode/band.hpp"
#include "formats/jpeg/decode/block_starts.cuh"
#include "formats/jpeg/decode/predecode_table.cuh"
#include "formats/jpeg/decode/report.cuh"

namespace pixrush::jpeg {
namespace index_refinements_kernel {

// The number of a component's refinements that are pipelined. libjpeg-turbo's script has two for
// luma. Each stage has a warp that parses and a warp that then adds the new coefficients to the
// masks, and each warp is one round behind the previous warp.
constexpr u32 kStages = 2;
constexpr u32 kStageThreads = 2 * gpu::kWarpSize;
constexpr u32 kRoundBlocks = 128;
// These rows are nearly always enough for the prefixes of 32 blocks.
constexpr u32 kRows = 640;
constexpr u32 kRowBytes = sizeof(uint2);

// A block's addresses in the table of rows. The state is such an address too, and starts at the
// previous block's `prefix_end`.
struct BlockRows {
  u32 prefix_end;
  u32 end;          // The row at which the block is full.
  u32 corrections;  // The number of correction bits, as an offset.
  u32 earlier;      // The sum of `corrections` over the group's earlier blocks.

  static __device__ __forceinline__ BlockRows at(u32 address) {
    const auto words = gpu::load_shared_volatile<uint4>(address);
    return {words.x, words.y, words.z, words.w};
  }
};

constexpr u32 kBlockBytes = sizeof(BlockRows);

struct alignas(16) StageMemory {
  PredecodeTable::Memory predecoded;
  // Each state of a prefix has a row. Byte n of the row counts the correction bits that have been
  // read once n more zeros are consumed.
  uint2 rows[kRows + kBlockSamples];  // The extra rows are for speculative loads.
  // The group's blocks, after an entry that gives the first row, and before two sentinels.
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

class RefinementParser {
 public:
  __device__ RefinementParser(const Job& job, const Scan& scan, const u64* masks,
                              StageMemory& memory, u32 max_slow_symbols)
      : job_(job),
        scan_(scan),
        band_(scan.band),
        masks_(masks),
        memory_(memory),
        table_(memory.predecoded),
        slow_symbols_left_(static_cast<int>(max_slow_symbols)) {}

  __device__ void begin() { table_.load(job_, scan_); }

  // The first call's `block` starts a restart segment, and later calls continue in order.
  __device__ __forceinline__ void run(u32 block, u32 end) {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
    if (slow_symbols_left_ < 0) {
      give_up(block, end);
      return;
    }
    u64 prefetched = block + lane < end ? masks_[block + lane] : 0;
    while (block < end) {
      if (block >= segment_end_block_) {
        restart(block);
      }
      const u32 max_count = min(min(end, segment_end_block_) - block, gpu::kWarpSize);
      const u32 count = build_rows((prefetched & band_.mask()) >> band_.first, max_count);
      if (block + count + lane < end) {
        prefetched = masks_[block + count + lane];
      }
      const u32 offset = parse_group(count);
      const u32 bit = min(offset / kEntryBytes, segment_.end);
      const bool has_symbols = offset % kEntryBytes != 0;
      if (lane < count) {
        job_[scan_.starts][block + lane] = bit | (has_symbols ? kHasSymbols : 0);
      }
      block += count;
      check_end(block);
    }
  }

 private:
  // The later stages still read where these blocks start.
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
    offset_ = segment_.begin * kEntryBytes;
    eob_run_ = 0;
  }

  __device__ __forceinline__ void check_end(u32 block) {
    const u32 bit = offset_ / kEntryBytes;
    if (bit > segment_.end || block == segment_end_block_) {
      if (threadIdx.x % gpu::kWarpSize == 0) {
        report_at(job_, scan_, segment_.flags_at_end(bit), block - 1);
      }
      offset_ = segment_.end * kEntryBytes;
    }
  }

  // Builds the rows. Each lane has a block's mask, from the band's first coefficient on. Returns
  // the number of blocks whose rows fit.
  __device__ __forceinline__ u32 build_rows(u64 mask, u32 max_count) {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
    const u32 nonzeros = __popcll(mask);
    const u64 zeros = mask == 0 ? 0 : ~mask & ~u64{0} >> __clzll(static_cast<long long>(mask));
    const u32 prefix = lane < eob_run_ ? 0 : __popcll(zeros) + 1;
    const auto [before, total] = gpu::warp_prefix_sum(prefix | nonzeros << 16);
    const u32 first_row = before & 0xFFFF;
    const u32 count =
        __popc(__ballot_sync(gpu::kAllLanes, lane < max_count && first_row + prefix <= kRows));
    if (lane < count && prefix > 0) {
      write_rows(memory_.rows + first_row, zeros, prefix, nonzeros);
    }
    // A block that has nonzero coefficients after its last zero has one more symbol.
    const u32 states = band_.count() - nonzeros + static_cast<u32>(mask >> (band_.count() - 1));
    const u32 rows = gpu::shared_address(memory_.rows);
    const u32 first = rows + first_row * kRowBytes;
    const u32 earlier = (before >> 16) * kEntryBytes;
    memory_.blocks[1 + lane] =
        lane < count ? BlockRows{first + prefix * kRowBytes, first + states * kRowBytes,
                                 nonzeros * kEntryBytes, earlier}
                     : BlockRows{rows, 0, 0, earlier};
    if (lane < 3) {
      memory_.blocks[lane == 0 ? 0 : gpu::kWarpSize + lane] = {rows, 0, 0,
                                                               (total >> 16) * kEntryBytes};
    }
    __syncwarp();
    return count;
  }

  // Returns the offset at which the lane's block starts, plus 1 if the block has symbols.
  __device__ __forceinline__ u32 parse_group(u32 count) {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
    const u32 lane_earlier = memory_.blocks[1 + lane].earlier;
    u32 lane_start = 0;
    // The offset without the correction bits of this group.
    u32 base = offset_;
    u32 index = 0;
    while (true) {
      const u32 skipped = min(eob_run_, count - index);
      lane_start = lane - index < skipped ? base + lane_earlier : lane_start;
      eob_run_ -= skipped;
      index += skipped;
      if (index == count) {
        break;
      }
      base = parse_blocks(index, count, base, lane_start);
    }
    offset_ = base + memory_.blocks[1 + count].earlier;
    __syncwarp();
    return lane_start;
  }

  struct State {
    u32 block;  // The address of the block's BlockRows.
    u32 row;
    u32 from;  // The address in the predecode table, without this block's correction bits.
  };

  // Parses to the end of the group, or of a block that ends on the slow path.
  __device__ __forceinline__ u32 parse_blocks(u32& index, u32 count, u32 base, u32& lane_start) {
    const u32 first_block = gpu::shared_address(memory_.blocks) + sizeof(BlockRows);
    const u32 lane_block = first_block + threadIdx.x % gpu::kWarpSize * sizeof(BlockRows);
    const u32 start = base + memory_.blocks[1 + index].earlier;
    State state{first_block + index * kBlockBytes, memory_.blocks[index].prefix_end,
                start - table_.origin()};
    lane_start = state.block == lane_block ? start + 1 : lane_start;
    u32 at = state.from;
    while (true) {
      if (!table_.contains(at)) {
        const u32 shift = table_.advance_to(at);
        at += shift;
        state.from += shift;
      }
      const u32 end_of_group = parse_fast(state, at, lane_block, lane_start);
      index = (state.block - first_block) / kBlockBytes;
      const BlockRows block = BlockRows::at(state.block);
      if (index == count) {
        return end_of_group + table_.origin() - block.earlier;
      }
      --slow_symbols_left_;
      if (const u32 ended = parse_slow(block, state); ended > 0) {
        eob_run_ = ended - 1;
        --slow_symbols_left_;  // Leaving this loop takes as long again.
        ++index;
        return state.from + table_.origin() - block.earlier;
      }
      at = address_of(state, block);
    }
  }

  static __device__ __forceinline__ u32 address_of(const State& state, const BlockRows& block) {
    const u32 passed = gpu::load_shared_32(min(state.row, block.prefix_end)) & 255;
    return state.from + (state.row < block.prefix_end ? passed * kEntryBytes : block.corrections);
  }

  // A step of 0 changes nothing, so the test for it waits until the next loads are under way.
  static __device__ __forceinline__ void parse_prefix(State& state, u32 prefix_end, u32& entry,
                                                      uint2 counts) {
    using namespace predecode_entry;  // NOLINT(google-build-using-namespace)
    while (true) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const bool stops = (entry & kMaxStep) == 0;
        state.row = gpu::dot_bytes(entry, kRowBytes * kStep, state.row);
        state.from = gpu::dot_bytes(entry, kEntryBytes * kStepBits, state.from);
        entry = gpu::load_shared_volatile<u32>(
            gpu::dot_bytes(gpu::pick_byte(counts, entry), kEntryBytes, state.from));
        counts = gpu::load_shared_volatile<uint2>(state.row);
        if (stops || state.row >= prefix_end) {
          return;
        }
      }
    }
  }

  // The loop that takes most of the time. It runs while the predecoded entries suffice. Returns
  // where the block that stopped it starts.
  __device__ __forceinline__ u32 parse_fast(State& state, u32 at, u32 lane_block,
                                            u32& lane_start) const {
    using namespace predecode_entry;  // NOLINT(google-build-using-namespace)
    const u32 to_offset = table_.origin() + 1;
    u32 start = at;
    BlockRows block = BlockRows::at(state.block);
    u32 entry = gpu::load_shared_volatile<u32>(at);
    uint2 counts{block.corrections / kEntryBytes, 0};
    if (state.row < block.prefix_end) {
      counts = gpu::load_shared_volatile<uint2>(state.row);
    } else {
      entry = 0;  // The state is already in the suffix, so parse_prefix() only reloads the entry.
    }
    while (true) {
      parse_prefix(state, block.prefix_end, entry, counts);
      // Within the prefix, a jump is valid only if it is a lone EOB.
      const u32 limit = state.row < block.prefix_end ? state.row + 1 : block.end;
      const BlockRows next = BlockRows::at(state.block + kBlockBytes);
      counts = gpu::load_shared_volatile<uint2>(block.prefix_end);
      while (true) {
        const u32 reach = gpu::dot_bytes(entry, kRowBytes * kJump, state.row);
        const u32 after =
            gpu::dot_bytes(entry, kEntryBytes * kJumpBits, state.from + block.corrections);
        const bool is_open = (entry & kOpen * kJump) != 0;
        entry = gpu::load_shared_volatile<u32>(after);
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
      state = {state.block + kBlockBytes, block.prefix_end, start};
      lane_start = state.block == lane_block ? start + to_offset : lane_start;
      block = next;
    }
  }

  // Reads any symbol that lies within the predecode table. Returns the number of ended blocks.
  __device__ __forceinline__ u32 parse_slow(const BlockRows& block, State& state) const {
    const u32 at = address_of(state, block);
    if (state.row >= block.end || !table_.contains(at)) {
      return state.row >= block.end ? 1 : 0;
    }
    const u32 window = table_.window(at);
    const Symbol symbol = read_symbol(memory_.predecoded.symbols, window);
    state.from += symbol.length() * kEntryBytes;
    state.row += (symbol.run() + 1) * kRowBytes;
    if (symbol.ends_block()) {
      return max(symbol.blocks_ended(window), 1U);  // refine_band() reports invalid codes later.
    }
    return state.row >= block.end ? 1 : 0;
  }

  const Job& job_;
  const Scan& scan_;
  Band band_;
  const u64* masks_;
  StageMemory& memory_;
  PredecodeTable table_;
  int slow_symbols_left_;
  Segment segment_{};
  u32 segment_end_block_ = 0;
  u32 offset_ = 0;   // The offset at which the next group starts.
  u32 eob_run_ = 0;  // The blocks that remain of the current EOB run.
};

// One lane for each block. With kAreShared, other bands are being added to the masks concurrently.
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
      BitReader bits{words, &table, start & ~kHasSymbols};
      refine_band(bits, band, true, mask);
      if (!kAreShared) {
        masks[block] = mask.nonzero;
      } else if (mask.nonzero != before) {
        gpu::atomic_add(masks + block, mask.nonzero - before);
      }
    }
  }
}

// Runs task `index` of a component's refinements from `first_step` on, with a stage for each.
template <u32 kNumStages>
__device__ __forceinline__ void run_pipeline(const Job& job, const Component& component,
                                             u32 first_step, u32 index) {
  const u32 warp = gpu::uniform_warp_index();
  StageMemory& memory = gpu::shared<Stages<kNumStages>>().of[warp / 2];
  u64* masks = job[component.masks];
  const u32 end_step = component.steps.end;
  const u32 step = first_step + warp / 2;
  const bool parses = warp % 2 == 0 && step < end_step;
  const bool adds = warp % 2 == 1 && step + 1 < end_step;
  const Scan& scan = job[job.scans][job[job.component_scans][min(step, end_step - 1)].scan];
  const u32 first = index * scan.blocks_per_task;
  const u32 end = min(first + scan.blocks_per_task, scan.mcus);
  const u32 rounds = divide_up(end - first, kRoundBlocks);
  RefinementParser parser(job, scan, masks, memory, component.max_slow_symbols);
  if (parses) {
    parser.begin();
  }
  for (u32 tick = 0; tick < rounds + 2 * kNumStages - 1; ++tick) {
    const u32 round = min(tick - warp, rounds);
    const u32 from = min(first + round * kRoundBlocks, end);
    const u32 to = min(from + kRoundBlocks, end);
    if (parses) {
      parser.run(from, to);
    } else if (adds) {
      add_to_masks<kNumStages == 1>(job, scan, memory.predecoded.symbols, masks, from, to);
    }
    __syncthreads();
  }
}

// One thread block for each component, or for some of its restart segments.
__global__ void __launch_bounds__(kStages* kStageThreads) index_pipelined(Job job) {
  const gpu::Task task = job[job.refinements.tasks][blockIdx.x];
  const Component& component = job[job.components][task.item];
  for (u32 step = component.steps.first_refinement; step < component.steps.end; step += kStages) {
    run_pipeline<kStages>(job, component, step, task.index);
  }
}

// One thread block for each scan of one shift, or for some of its restart segments.
__global__ void __launch_bounds__(kStageThreads) index_one_shift(Job job, gpu::TaskList steps) {
  const gpu::Task task = job[steps.tasks][blockIdx.x];
  const Scan& scan = job[job.scans][job[job.component_scans][task.item].scan];
  run_pipeline<1>(job, job[job.components][scan.component], task.item, task.index);
}

}  // namespace index_refinements_kernel

void index_refinements(const Job& job, Stream stream) {
  using namespace index_refinements_kernel;
  gpu::launch(index_pipelined, {job.refinements.count, kStages * kStageThreads}, stream, job);
  for (u32 shift = kRefinedShifts; shift-- > 0;) {
    const gpu::TaskList steps = job.refinement_steps[shift];
    gpu::launch(index_one_shift, {steps.count, kStageThreads}, stream, job, steps);
  }
}

}  // namespace pixrush::jpeg
