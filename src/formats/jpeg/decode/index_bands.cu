// Finds where each block of a first AC scan starts, and which coefficients its symbols set.
//
// A start in the bitmap may stand for a whole EOB run, so the blocks are numbered again.
#include "formats/jpeg/decode/band.hpp"
#include "formats/jpeg/decode/block_starts.cuh"
#include "formats/jpeg/decode/report.cuh"
#include "formats/jpeg/decode/symbol.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg {
namespace index_bands_kernel {

constexpr u32 kThreads = 512;

// This flag makes a number of blocks absolute: counted from the start of the scan.
constexpr u32 kAbsolute = 1U << 31;
constexpr u32 kMaxBlocks = 1U << 30;

struct AddBlocks {
  __device__ __forceinline__ u32 operator()(u32 earlier, u32 later) const {
    if ((later & kAbsolute) != 0) {
      return later;
    }
    return (earlier & kAbsolute) | min((earlier & ~kAbsolute) + later, kMaxBlocks);
  }
};

// Returns the first segment that ends after `bit`, or `segments_found` if none does.
__device__ __forceinline__ u32 segment_at(const Job& job, const Scan& scan, u32 bit) {
  u32 low = 0;
  for (u32 high = scan.segments_found; low < high;) {
    const u32 middle = (low + high) / 2;
    if (job[scan.segment_ends][middle] > bit) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// Reports and returns whether the scan has far more starts than blocks. Padding adds up to seven
// starts to a segment. Far more come from extraneous bytes, which the CPU engine skips.
__device__ __forceinline__ bool has_excess_starts(const Job& job, const Scan& scan) {
  constexpr u32 kMaxExcessStarts = 1 << 14;
  const bool is_excessive = scan.block_starts > scan.mcus + 7 * scan.segments + kMaxExcessStarts;
  if (is_excessive && threadIdx.x == 0) {
    report(job, scan, Report::kTooSlow);
  }
  return is_excessive;
}

// One thread for each start in the bitmap. `masks` is null if no later scan needs them.
__device__ void index_scan(const Job& job, const Scan& scan, u64* masks) {
  auto& table = gpu::shared<SymbolTable>();
  gpu::block_copy(&table, job[job.symbol_tables] + scan.plain_table());
  u32* starts = job[scan.starts];
  for (u32 block = threadIdx.x; block < scan.mcus; block += kThreads) {
    starts[block] = 0;
  }
  __syncthreads();

  if (has_excess_starts(job, scan)) {
    return;
  }

  u32 carry = 0;
  u32 covered = 0;
  for (u32 first = 0; first < scan.block_starts; first += kThreads) {
    const u32 start = BlockStarts(job, scan, {0, scan.bits}, first + threadIdx.x).next();
    const u32 index = segment_at(job, scan, start);
    const Segment segment = Segment::of(job, scan, index);
    const bool is_present = start < segment.end;
    BitReader bits{job[scan.words], &table, start};
    BlockMask mask{};
    const u32 blocks = is_present ? read_band(bits, scan.band, mask) : 0;

    const u32 segment_block = index * scan.mcus_per_segment;
    const bool restarts = is_present && start == segment.begin;
    const auto [before, total] = gpu::block_scan<kThreads>(
        restarts ? kAbsolute | (segment_block + blocks) : blocks, 0U, AddBlocks{});
    const u32 block = restarts ? segment_block : AddBlocks{}(carry, before) & ~kAbsolute;
    carry = AddBlocks{}(carry, total);
    const u32 end_block = min(segment_block + scan.mcus_per_segment, scan.mcus);
    if (!is_present || block >= end_block) {  // This start lies in padding.
      continue;
    }
    if (blocks == 0) {
      report_at(job, scan, bits.bit > segment.end ? Report::kDataEnds : Report::kInvalidCode,
                block);
      continue;
    }
    starts[block] = start | kHasSymbols;
    if (masks != nullptr && mask.nonzero != 0) {
      masks[block] |= mask.nonzero;
    }
    covered += min(blocks, end_block - block);
    if (block + blocks >= end_block || bits.bit > segment.end) {
      report_at(job, scan, segment.flags_at_end(bits.bit), block);
    }
  }
  covered = gpu::block_prefix_sum<kThreads>(covered).total;
  if (threadIdx.x == 0 && covered < scan.mcus) {
    report_at(job, scan, Report::kBlocksMissing, covered);
  }
}

// A DC refinement has a bit for each block, and needs no index.
__device__ void check_length(const Job& job, const Scan& scan) {
  for (u32 index = threadIdx.x; index < scan.segments; index += kThreads) {
    const Segment segment = Segment::of(job, scan, index);
    const u32 first = index * scan.mcus_per_segment;
    const u32 mcus = min(scan.mcus - first, scan.mcus_per_segment);
    report_at(job, scan, segment.flags_at_end(segment.begin + mcus * scan.blocks_per_mcu),
              first + (segment.end - segment.begin) / scan.blocks_per_mcu);
  }
}

// One thread block for each component. Its scans run one after another, since they share the masks.
__global__ void __launch_bounds__(kThreads) index_components(Job job) {
  const Component& component = job[job.components][job[job.bands.tasks][blockIdx.x].item];
  const Steps steps = component.steps;
  u64* masks = steps.first_refinement < steps.end ? job[component.masks] : nullptr;
  const u32 blocks = masks != nullptr ? component.blocks_across * component.blocks_down : 0;
  for (u32 block = threadIdx.x; block < blocks; block += kThreads) {
    masks[block] = 0;
  }
  for (u32 step = steps.begin; step < steps.first_refinement; ++step) {
    const Scan scan = job[job.scans][job[job.component_scans][step].scan];
    if (step < steps.first_ac) {
      check_length(job, scan);
    } else {
      index_scan(job, scan, masks);
    }
  }
}

}  // namespace index_bands_kernel

void index_bands(const Job& job, Stream stream) {
  using namespace index_bands_kernel;
  gpu::launch(index_components, {job.bands.count, kThreads}, stream, job);
}

}  // namespace pixrush::jpeg
