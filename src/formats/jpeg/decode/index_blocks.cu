// Finds the DC coefficient and the first AC bit of each block of a sequential or first DC scan.
#include "formats/jpeg/decode/block_starts.cuh"
#include "formats/jpeg/decode/dc_sums.cuh"
#include "formats/jpeg/decode/report.cuh"
#include "formats/jpeg/decode/stage.cuh"
#include "formats/jpeg/decode/symbol.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg {
namespace index_blocks_kernel {

// Fills an MCU's records as if all DC predictions were zero before it.
__device__ DcSums index_mcu(const Job& job, const Scan& scan, u32 mcu, BlockRecord* records) {
  const Segment segment = Segment::of(job, scan, mcu / scan.mcus_per_segment);
  const u32 mcu_in_segment = mcu % scan.mcus_per_segment;
  const u32 end = segment.end;
  const bool has_ac = scan.coding == Coding::sequential;
  BlockStarts starts(job, scan, segment, mcu_in_segment * scan.blocks_per_mcu);
  const u32* words = job[scan.words];

  DcSums sums{0, mcu_in_segment == 0 ? 1U : 0U};
  u32 flags = 0;
  for (u32 block = 0; block < scan.blocks_per_mcu;) {
    const u32 slot = scan.slot_of(block);
    const SymbolTable& table = job[job.symbol_tables][scan.plain_table(block) - (has_ac ? 1 : 0)];
    u16 dc = 0;
    for (; block < scan.blocks_per_mcu && scan.slot_of(block) == slot; ++block) {
      const u32 bit = starts.next();
      if (bit >= end) {
        flags |= Report::kDataEnds;
        records[block] = {0, 0, BlockRecord::kMissing};
        continue;
      }
      const u32 window = window_at(words, bit);
      const Symbol symbol = read_symbol(table, window);
      flags |= symbol.run() != 0 ? Report::kInvalidCode : 0;
      flags |= bit + symbol.length() > end ? Report::kDataEnds : 0;
      dc += symbol.value(window);
      const u32 first_ac_bit = min(bit + symbol.length(), end);
      records[block] = {first_ac_bit, dc,
                        static_cast<u16>(min(end - first_ac_bit, u32{BlockRecord::kBitsLeftMask}))};
    }
    sums.packed |= u64{dc} << 16 * slot;
  }
  if (mcu_in_segment + 1 == scan.mcus_per_segment || mcu + 1 == scan.mcus) {
    BlockRecord& last = records[scan.blocks_per_mcu - 1];
    last.bits_left_and_flags |= BlockRecord::kEndsSegment;
    flags |= has_ac ? 0 : segment.flags_at_end(last.first_ac_bit);
  }
  report_at(job, scan, flags, mcu);
  return sums;
}

struct GroupRecords {
  BlockRecord of[kGroupMcus * kMaxBlocksPerMcu];
};

// One thread for each MCU.
__global__ void __launch_bounds__(kGroupMcus) index_groups(gpu::DependentLaunch launch, Job job) {
  const gpu::Task task = job[job.groups.tasks][blockIdx.x];
  launch.wait();
  const Scan scan = job[job.scans][task.item];
  const u32 first_mcu = task.index * kGroupMcus;
  const u32 mcus = min(scan.mcus - first_mcu, kGroupMcus);
  BlockRecord* staged = gpu::shared<GroupRecords>().of;
  BlockRecord* mcu_records = staged + threadIdx.x * scan.blocks_per_mcu;

  const DcSums sums =
      threadIdx.x < mcus ? index_mcu(job, scan, first_mcu + threadIdx.x, mcu_records) : DcSums{};
  const auto [before, total] = gpu::block_scan<kGroupMcus>(sums, DcSums{}, SegmentedSum{});
  if (threadIdx.x < mcus && sums.restarted == 0) {
#pragma unroll 1
    for (u32 block = 0; block < scan.blocks_per_mcu; ++block) {
      BlockRecord record = mcu_records[block];
      record.dc += static_cast<u16>(before.packed >> 16 * scan.slot_of(block));
      record.bits_left_and_flags |= before.restarted == 0 ? BlockRecord::kNeedsCarry : 0;
      mcu_records[block] = record;
    }
  }
  if (threadIdx.x == 0) {
    job[scan.carries][task.index] = total;
  }
  __syncthreads();
  BlockRecord* records = job[scan.records] + first_mcu * scan.blocks_per_mcu;
#pragma unroll 2
  for (u32 i = threadIdx.x; i < mcus * scan.blocks_per_mcu; i += kGroupMcus) {
    records[i] = staged[i];
  }
  if (gpu::is_last_to_arrive(&job[job.scans][task.item].groups_summed, scan.group_count())) {
    gpu::warp_scan_in_place(job[scan.carries], scan.group_count(), DcSums{}, SegmentedSum{});
  }
}

}  // namespace index_blocks_kernel

void index_blocks(const Job& job, Stream stream) {
  using namespace index_blocks_kernel;
  launch_stage(index_groups, {job.groups.count, kGroupMcus}, stream, job);
}

}  // namespace pixrush::jpeg
