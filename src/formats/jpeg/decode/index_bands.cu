// For each block of a first AC scan, where its symbols start, and which coefficients they set.
//
// What the walks have marked as a block there may end a run of them, so the blocks are numbered
// again.
#include "formats/jpeg/decode/band.hpp"
#include "formats/jpeg/decode/block_starts.cuh"
#include "formats/jpeg/decode/report.cuh"
#include "formats/jpeg/decode/symbol.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg {
namespace index_bands_kernel {

constexpr u32 kThreads = 512;

// A count of blocks; with the flag, from the scan's start.
constexpr u32 kFromStart = 1U << 31;
constexpr u32 kMaxBlocks = 1U << 30;

struct AddBlocks {
  __device__ __forceinline__ u32 operator()(u32 earlier, u32 later) const {
    if ((later & kFromStart) != 0) {
      return later;
    }
    return (earlier & kFromStart) | min((earlier & ~kFromStart) + later, kMaxBlocks);
  }
};

// The first that ends after `bit`, or `segments_found` if none does.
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

// Reports it too. Padding passes for up to seven more blocks in a segment. Far more are spare
// bytes, which the CPU skips.
__device__ __forceinline__ bool has_much_to_spare(const Job& job, const Scan& scan) {
  constexpr u32 kMaxSpareStarts = 1 << 14;
  const bool is_much = scan.block_starts > scan.mcus + 7 * scan.segments + kMaxSpareStarts;
  if (is_much && threadIdx.x == 0) {
    report(job, scan, Report::kTooSlow);
  }
  return is_much;
}

// One thread for each marked block. `masks` is null if no later scan needs them.
__device__ void index_scan(const Job& job, const Scan& scan, u64* masks) {
  auto& table = gpu::shared<SymbolTable>();
  gpu::block_copy(&table, job[job.symbol_tables] + scan.plain_table());
  u32* starts = job[scan.starts];
  for (u32 block = threadIdx.x; block < scan.mcus; block += kThreads) {
    starts[block] = 0;
  }
  __syncthreads();

  if (has_much_to_spare(job, scan)) {
    return;
  }

  u32 carried = 0;
  u32 covered = 0;
  for (u32 first = 0; first < scan.block_starts; first += kThreads) {
    const u32 start = BlockStarts(job, scan, {0, scan.bits}, first + threadIdx.x).next();
    const u32 index = segment_at(job, scan, start);
    const Segment segment = Segment::of(job, scan, index);
    const bool is_there = start < segment.end;
    ScanBits bits{job[scan.words], &table, start};
    BlockMask mask{};
    const u32 blocks = is_there ? read_band(bits, scan.band, mask) : 0;

    const u32 segment_block = index * scan.mcus_per_segment;
    const bool restarts = is_there && start == segment.begin;
    const auto [before, total] = gpu::block_scan<kThreads>(
        restarts ? kFromStart | (segment_block + blocks) : blocks, 0U, AddBlocks{});
    const u32 block = restarts ? segment_block : AddBlocks{}(carried, before) & ~kFromStart;
    carried = AddBlocks{}(carried, total);
    const u32 end_block = min(segment_block + scan.mcus_per_segment, scan.mcus);
    if (!is_there || block >= end_block) {  // Padding.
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
      report_at(job, scan, segment.findings_at_end(bits.bit), block);
    }
  }
  covered = gpu::block_sum<kThreads>(covered).total;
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
    report_at(job, scan, segment.findings_at_end(segment.begin + mcus * scan.blocks_per_mcu),
              first + (segment.end - segment.begin) / scan.blocks_per_mcu);
  }
}

// One block for each component. Its scans take turns, since they share the masks.
__global__ void __launch_bounds__(kThreads) index_components(Job job) {
  const Component& component = job[job.components][job[job.bands.tasks][blockIdx.x].item];
  const Steps steps = component.steps;
  u64* masks = steps.first_refinement < steps.end ? job[component.masks] : nullptr;
  const u32 blocks = masks != nullptr ? component.blocks_across * component.blocks_down : 0;
  for (u32 block = threadIdx.x; block < blocks; block += kThreads) {
    masks[block] = 0;
  }
  for (u32 step = steps.begin; step < steps.first_refinement; ++step) {
    const Scan scan = job[job.scans][job[job.shares][step].scan];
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
