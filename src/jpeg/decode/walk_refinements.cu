// For each block of an AC refinement scan, where its bits start.
//
// This is the one serial stage. The bits that follow a symbol depend on which coefficients of that
// very block are already not zero, so a walk from a guess never falls into step. A warp walks a
// scan, all lanes alike, and between stretches they prepare the tables that make its steps short.
//
// Within a block the state is the zeros that symbols have taken so far. Its head is the part before
// its last coefficient that is not zero; there, a table says how many correction bits come before
// each zero. Its tail has none, and usually takes one jump.
#include "jpeg/decode/band.hpp"
#include "jpeg/decode/block_starts.cuh"
#include "jpeg/decode/report.cuh"
#include "jpeg/decode/tape.cuh"

namespace pixrush::jpeg {
namespace {

// A component's next refinement runs a round behind. libjpeg-turbo's script has two for luma.
constexpr u32 kStages = 2;
constexpr u32 kRoundBlocks = 128;
// Nearly always enough for the heads of 32 blocks.
constexpr u32 kRows = 640;
constexpr u32 kRowBytes = sizeof(uint2);

// Addresses in the table of rows. The state is one too.
struct alignas(16) BlockRows {
  u32 first;
  u32 head_end;
  u32 end;          // Here the block is full.
  u32 corrections;  // In places, of this block and those before it in the group.
};

struct alignas(16) StageMemory {
  Tape::Memory tape;
  // A row for each state of a head. Its byte n counts the correction bits that have come when n
  // more zeros are taken.
  uint2 rows[kRows + tape_entry::kLongestStep + 1];
  BlockRows blocks[gpu::kWarpSize + 2];  // After one for the corrections before the first.
};

struct Stages {
  StageMemory of[kStages];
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
  __device__ Walk(const Job& job, const Scan& scan, u64* masks, bool updates_masks,
                  StageMemory& memory)
      : job_(job),
        scan_(scan),
        band_(scan.band),
        masks_(masks),
        updates_masks_(updates_masks),
        memory_(memory),
        tape_(memory.tape) {}

  __device__ void begin() { tape_.load(job_, scan_); }

  // The first call's `block` starts a restart segment, and each goes on from the last.
  __device__ __forceinline__ void run(u32 block, u32 end) {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
    while (block < end) {
      if (block >= segment_end_block_) {
        restart(block);
      }
      const u32 most = min(min(end, segment_end_block_) - block, gpu::kWarpSize);
      const u64 mask = lane < most ? masks_[block + lane] : 0;
      gpu::prefetch(masks_ + min(block + gpu::kWarpSize + lane, end - 1));
      const u32 count = tabulate((mask & band_.mask()) >> band_.first, most);
      const u32 place = walk_group(count);
      const u32 bit = min(place / kPlacesPerBit, segment_.end);
      const bool has_symbols = place % kPlacesPerBit != 0;
      if (lane < count) {
        job_[scan_.starts][block + lane] = bit | (has_symbols ? kHasSymbols : 0);
      }
      if (updates_masks_ && lane < count && has_symbols) {
        ScanBits bits = tape_.bits_at(bit);
        BlockMask refined{mask};
        refine_band(bits, band_, true, refined);
        masks_[block + lane] = refined.nonzero;
      }
      block += count;
      check_end(block);
    }
  }

 private:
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
    const u32 head = mask == 0 || lane < run_left_ ? 0 : __popcll(zeros) + 1;
    const u32 before = gpu::warp_sum(head | nonzeros << 16).before;
    const u32 first_row = before & 0xFFFF;
    const u32 count =
        __popc(__ballot_sync(gpu::kAllLanes, lane < most && first_row + head <= kRows));
    if (lane < count && head > 0) {
      write_rows(memory_.rows + first_row, zeros, head, nonzeros);
    }
    // After its last zero, a block with other coefficients to come has a symbol more.
    const u32 states = band_.count() - nonzeros + static_cast<u32>(mask >> (band_.count() - 1));
    const u32 first = gpu::shared_address(memory_.rows) + min(first_row, kRows) * kRowBytes;
    memory_.blocks[1 + lane] = {first, first + head * kRowBytes, first + states * kRowBytes,
                                ((before >> 16) + nonzeros) * kPlacesPerBit};
    if (lane < 2) {
      memory_.blocks[lane * (gpu::kWarpSize + 1)] = {first, 0, 0, 0};
    }
    __syncwarp();
    return count;
  }

  // Returns the place at which the lane's block starts, plus 1 if it has symbols.
  __device__ __forceinline__ u32 walk_group(u32 count) {
    const u32 lane = threadIdx.x % gpu::kWarpSize;
    const BlockRows* blocks = memory_.blocks + 1;
    const u32 own_corrections = memory_.blocks[lane].corrections;
    u32 own = 0;
    // The place without the correction bits of this group.
    u32 spent = place_;
    u32 index = 0;
    while (true) {
      const u32 skipped = min(run_left_, count - index);
      own = lane - index < skipped ? spent + own_corrections : own;
      run_left_ -= skipped;
      index += skipped;
      if (index == count) {
        break;
      }
      spent = walk_blocks(blocks, index, count, spent, own);
    }
    place_ = spent + memory_.blocks[count].corrections;
    __syncwarp();
    return own;
  }

  // To the group's end, or to a run of ended blocks.
  __device__ __forceinline__ u32 walk_blocks(const BlockRows* blocks, u32& index, u32 count,
                                             u32 spent, u32& own) {
    using namespace tape_entry;  // NOLINT(google-build-using-namespace)
    const u32 lane = threadIdx.x % gpu::kWarpSize;
    BlockRows block = blocks[index];
    u32 earlier = (blocks - 1)[index].corrections;
    own = lane == index ? spent + earlier + 1 : own;
    u32 at = spent + earlier - tape_.origin();
    u32 from = at;  // The same, without this block's correction bits.
    u32 row = block.first;
    while (true) {
      if (!tape_.holds(at)) {
        const u32 shift = tape_.wind(at);
        at += shift;
        from += shift;
      }
      u32 entry = gpu::load_shared_32(at);
      uint2 counts = gpu::load_shared_64(min(row, block.head_end));

      // Blocks with nothing unusual in them. A step of 0 changes nothing, so the test for it can
      // wait until the next loads are under way.
      while (true) {
        const BlockRows next = blocks[index + 1];
        for (u32 step = 1; step != 0 && row < block.head_end;) {
          step = entry & kLongestStep;
          from = gpu::dot_bytes(entry, kPlacesPerBit * kStepBits, from);
          at = gpu::dot_bytes(gpu::pick_byte(counts, entry), kPlacesPerBit, from);
          row += step * kRowBytes;
          entry = gpu::load_shared_32(at);
          counts = gpu::load_shared_64(row);
        }
        const u32 after =
            gpu::dot_bytes(entry, kPlacesPerBit * kJumpBits, from + (block.corrections - earlier));
        const u32 reach = gpu::dot_bytes(entry, kRowBytes * kJump, row);
        const u32 next_entry = gpu::load_shared_32(after);
        counts = gpu::load_shared_64(next.first);
        if (reach >= (row < block.head_end ? row + 1 : block.end)) {
          break;
        }
        if (++index == count) {
          return after + tape_.origin() - block.corrections;
        }
        own = lane == index ? after + tape_.origin() + 1 : own;
        at = from = after;
        entry = next_entry;
        earlier = block.corrections;
        block = next;
        row = block.first;
      }

      const u32 ended =
          tape_.holds(at) || row >= block.end ? take_any(block, entry, at, from, row) : 0;
      if (ended > 0) {
        run_left_ = ended - 1;
        ++index;
        return from + tape_.origin() - earlier;
      }
      at = from + (row < block.head_end ? (gpu::load_shared_32(row) & 255) * kPlacesPerBit
                                        : block.corrections - earlier);
    }
  }

  // One step of any kind. Returns how many blocks it has ended.
  __device__ __forceinline__ u32 take_any(const BlockRows& block, u32 entry, u32 at, u32& from,
                                          u32& row) const {
    using namespace tape_entry;  // NOLINT(google-build-using-namespace)
    if (row >= block.end) {
      return 1;
    }
    const u32 reach = row + entry / kJump % kOpen * kRowBytes;
    if (row >= block.head_end && reach > row && reach < block.end) {
      from += entry / kJumpBits * kPlacesPerBit;
      row = reach;
    } else if ((entry & kLongestStep) != 0) {
      from = gpu::dot_bytes(entry, kPlacesPerBit * kStepBits, from);
      row = gpu::dot_bytes(entry, kRowBytes * kStep, row);
    } else {
      const u32 window = tape_.window(at);
      const Symbol symbol = read_symbol(memory_.tape.symbols, window);
      from += symbol.length() * kPlacesPerBit;
      row += (symbol.run() + 1) * kRowBytes;
      if (symbol.ends_block()) {
        return max(symbol.blocks_ended(window), 1U);  // The replay reports what is invalid.
      }
    }
    return row >= block.end ? 1 : 0;
  }

  const Job& job_;
  const Scan& scan_;
  Band band_;
  u64* masks_;
  bool updates_masks_;
  StageMemory& memory_;
  Tape tape_;
  Segment segment_{};
  u32 segment_end_block_ = 0;
  u32 place_ = 0;     // Where the next group starts.
  u32 run_left_ = 0;  // The blocks to come that a symbol has ended.
};

// One block for each component, or for some of its restart segments.
__global__ void __launch_bounds__(kStages* gpu::kWarpSize) walk_components(Job job) {
  const gpu::Task task = job[job.refinements.tasks][blockIdx.x];
  const Component& component = job[job.components][task.item];
  const u32 stage = threadIdx.x / gpu::kWarpSize;
  const u32 first = task.index * component.blocks_per_walk;
  const u32 end =
      min(first + component.blocks_per_walk, component.blocks_across * component.blocks_down);
  const u32 rounds = divide_up(end - first, kRoundBlocks);
  const u32 end_step = component.steps.end;

  for (u32 step = component.steps.first_refinement + stage; step - stage < end_step;
       step += kStages) {
    const Scan& scan = job[job.scans][job[job.shares][min(step, end_step - 1)].scan];
    Walk walk(job, scan, job[component.masks], step + 1 < end_step,
              gpu::shared<Stages>().of[stage]);
    if (step < end_step) {
      walk.begin();
    }
    for (u32 round = 0 - stage; round + stage < rounds + kStages - 1; ++round) {
      if (step < end_step && round < rounds) {
        walk.run(first + round * kRoundBlocks, min(first + (round + 1) * kRoundBlocks, end));
      }
      __syncthreads();
    }
  }
}

}  // namespace

void walk_refinements(const Job& job, Stream stream) {
  gpu::launch(walk_components, {job.refinements.count, kStages * gpu::kWarpSize}, stream, job);
}

}  // namespace pixrush::jpeg
