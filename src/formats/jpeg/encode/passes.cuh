// A warp's loop over its run of MCUs, which turns pixels into each block's symbols. Coefficients
// never reach global memory.
#pragma once

#include "formats/jpeg/encode/fdct.cuh"
#include "formats/jpeg/encode/fill_blocks.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg::encoder {

// A lane's words are a warp's width apart, each in the lane's own bank.
constexpr u32 kSlotBytes = gpu::kWarpSize * sizeof(u32);
// A block's bits are written over its tokens. A token is longer than its code, and the leading
// slots hold the excess of the DC code and the ZRL symbols: 27 + 3 x 16 bits, less 6 for each
// token.
constexpr u32 kFirstTokenSlot = 2;
// This sentinel follows a block's tokens. Its index is far beyond any real index.
constexpr u32 kNoToken = 0x7F000000;

// A pass uses this memory first for its blocks' samples, and then for their tokens.
union WarpMemory {
  SampleBlock blocks[gpu::kWarpSize];
  u32 slots[kFirstTokenSlot + kBlockSamples][gpu::kWarpSize];
};

struct TaskMemory {
  Frame frame;
  Reciprocals reciprocals;
  SymbolTables tables;
  WarpMemory warps[kRunsPerTask];
};

// The block of one lane in one pass.
struct Block {
  u32 pass;  // The index among all passes of the image.
  u32 mcu;
  u32 interval;  // The index of the restart interval.
  bool is_coded;
  bool starts_interval;
  bool ends_interval;
  bool ends_pass;
  int dc_difference;
  // Addresses in shared memory.
  u32 table;
  u32 slots;

  // Calls put(address of the table entry, extra bits) for each symbol in order (T.81 F.1.2).
  template <class Put>
  __device__ __forceinline__ void for_each_symbol(const Put& put) const {
    const auto entry = [this](u32 symbol) { return table + symbol * u32{sizeof(u32)}; };
    const auto put_value = [&](u32 first_symbol, int value) {
      const int bits = value + (value >> 31);
      const int top = gpu::highest_bit(bits);
      put(entry(first_symbol + top + 1), bits & ~(~0U << (top + 1)));
    };
    put_value(kFirstDcSymbol, dc_difference);
    u32 previous = Token::zero_at(0).index();
    u32 at = slots + kFirstTokenSlot * kSlotBytes;
    Token token{gpu::load_shared_32(at)};
    // Long runs of zeros are rare, so one test detects both a long run and the end.
    while (true) {
#pragma unroll 1
      for (u32 step = token.index() - previous; step <= 16; step = token.index() - previous) {
        const int value = token.value();
        previous = token.index();
        at += kSlotBytes;
        token = {gpu::load_shared_32(at)};
        put_value(16 * (step - 1), value);
      }
      if (token.bits == kNoToken) {
        break;
      }
      put(entry(kZrl), 0);
      previous += 16;
    }
    if (previous != Token::zero_at(kBlockSamples - 1).index()) {
      put(entry(kEndOfBlock), 0);
    }
  }
};

// Predicts each DC value from the previous block of the same component.
class DcPredictor {
 public:
  __device__ __forceinline__ explicit DcPredictor(u32 component) {
    for (u32 each = 0; each < kMaxComponents; ++each) {
      const u32 lanes = __ballot_sync(gpu::kAllLanes, component == each);
      peers_ = component == each ? lanes : peers_;
    }
  }

  // A dummy block, which only pads its MCU, has no samples and repeats the previous value.
  __device__ __forceinline__ int difference(int dc, bool has_samples, bool restarts) {
    const u32 peers = peers_ & __ballot_sync(gpu::kAllLanes, has_samples);
    const u32 earlier = peers & ~(~0U << threadIdx.x % gpu::kWarpSize);
    const int nearest = gpu::shuffle(dc, 31 - __clz(earlier));
    const int before = earlier != 0 ? nearest : last_;
    last_ = gpu::shuffle(dc, 31 - __clz(peers));
    return has_samples ? dc - (restarts ? 0 : before) : 0;
  }

 private:
  u32 peers_ = 0;
  int last_ = 0;
};

// The caller must synchronise the thread block afterwards.
__device__ __forceinline__ gpu::Task load_task(const Job& job, TaskMemory& memory) {
  const gpu::Task task = job.workspace[job.tasks.tasks][blockIdx.x];
  gpu::block_copy(&memory.reciprocals, job.workspace[job.reciprocals]);
  const Frame& frame = job.workspace[job.frames][task.item];
  gpu::block_copy(&memory.frame, &frame);
  __syncthreads();
  if (threadIdx.x == 0 && frame.samples.data == nullptr) {
    memory.frame.samples.data = job.workspace[frame.samples.staged];
  }
  return task;
}

// The whole warp calls visit(block) once in each pass.
template <bool kHasAlpha, class Visit>
__device__ __forceinline__ void for_each_pass(const Job& job, gpu::Task task, TaskMemory& memory,
                                              const Visit& visit) {
  const Frame& frame = memory.frame;
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  WarpMemory& warp_memory = memory.warps[threadIdx.x / gpu::kWarpSize];
  const u32 run = task.index * kRunsPerTask + threadIdx.x / gpu::kWarpSize;
  const u32 run_start = run * (frame.passes_per_run * frame.mcus_per_pass - 1);
  const u32 first_coded = run == 0 ? 0 : run_start + 1;
  if (first_coded >= frame.mcus) {
    return;
  }
  const u32 slot = lane / frame.blocks_per_mcu;
  const u32 in_mcu = lane % frame.blocks_per_mcu;
  const McuBlock mcu_block = frame.mcu_blocks[in_mcu];
  const u32 component = mcu_block.component;
  const BlockFiller<kHasAlpha> filler(frame, lane);
  DcPredictor predictor(component);

  for (u32 pass = 0; pass < frame.passes_per_run; ++pass) {
    const u32 first_mcu = run_start + pass * frame.mcus_per_pass;
    if (first_mcu >= frame.mcus) {
      break;
    }
    const u32 mcu = first_mcu + slot;
    const bool exists = slot < frame.mcus_per_pass && mcu < frame.mcus;
    const bool is_in_plane = exists && has_samples(frame, mcu, mcu_block);
    if (!frame.samples.is_subsampled) {
      filler.fill(frame, first_mcu, warp_memory.blocks);
    } else if (is_in_plane) {
      read_block(frame, mcu, mcu_block, warp_memory.blocks[lane]);
    }
    __syncwarp();
    const SampleBlock samples = warp_memory.blocks[lane];
    __syncwarp();

    Block block{};
    block.slots = gpu::shared_address(warp_memory.slots) + lane * sizeof(u32);
    const u32 first_token = block.slots + kFirstTokenSlot * kSlotBytes;
    u32 next_token = first_token;
    const int dc = transform_block(
        samples.words, memory.reciprocals.of[frame.quantizer_slots[component]], [&](Token token) {
          gpu::store_shared_32(next_token, token.bits);
          next_token += kSlotBytes;
        });

    block.pass = run * frame.passes_per_run + pass;
    block.mcu = mcu;
    const bool ends_mcu = in_mcu == frame.blocks_per_mcu - 1;
    u32 in_interval = block.mcu;
    if (job.restart_interval != 0) {
      block.interval = block.mcu / job.restart_interval;
      in_interval = block.mcu % job.restart_interval;
    }
    block.is_coded = exists && block.mcu >= first_coded;
    block.starts_interval = in_interval == 0 && in_mcu == 0;
    block.ends_interval =
        ends_mcu && (in_interval + 1 == job.restart_interval || block.mcu + 1 == frame.mcus);
    block.ends_pass = ends_mcu && slot + 1 == frame.mcus_per_pass;
    block.table = gpu::shared_address(&memory.tables) +
                  min(component, frame.table_pairs - 1U) * sizeof(memory.tables.of[0]);
    block.dc_difference = predictor.difference(
        dc, is_in_plane, in_interval == 0 && mcu_block.column == 0 && mcu_block.row == 0);
    gpu::store_shared_32(is_in_plane ? next_token : first_token, kNoToken);
    visit(block);
    __syncwarp();
  }
}

}  // namespace pixrush::jpeg::encoder
