// Decodes a lossless scan's differences into planes.
#include "gpu/block.cuh"
#include "jpeg/decode/block_starts.cuh"
#include "jpeg/decode/report.cuh"
#include "jpeg/decode/symbol.cuh"

namespace pixrush::jpeg {
namespace {

static_assert(kRunPixels * sizeof(u16) == sizeof(uint4));

template <u32 kComponents>
__device__ __forceinline__ void decode_run(const Job& job, const Scan& scan, u32 run, u32 y) {
  const u32 pixels = min(scan.mcus_across - run * kRunPixels, kRunPixels);
  const u32 mcu = y * scan.mcus_across + run * kRunPixels;
  const u32 index = scan.segments > 1 ? mcu / scan.mcus_per_segment : 0;
  const u32 place = mcu - index * scan.mcus_per_segment;
  const Segment segment = Segment::of(job, scan, index);
  u32 bit = min(BlockStarts(job, scan, segment, place * kComponents).next(), segment.end);

  const u32* words = job[scan.words];
  const SymbolTable* tables[kComponents];
#pragma unroll
  for (u32 c = 0; c < kComponents; ++c) {
    tables[c] = job[job.symbol_tables] + scan.plain_table(c);
  }
  u32 packed[kComponents][kRunPixels / 2] = {};
  bool invalid = false;
#pragma unroll
  for (u32 x = 0; x < kRunPixels; ++x) {
#pragma unroll
    for (u32 c = 0; c < kComponents && x < pixels; ++c) {
      const u32 window = window_at(words, bit);
      const Symbol symbol = read_symbol(*tables[c], window);
      invalid |= symbol.ends_block();
      packed[c][x / 2] |= symbol.difference(window) << 16 * (x % 2);
      bit += symbol.length();
    }
  }
  u32 findings = invalid ? Report::kInvalidCode : 0;
  if (bit > segment.end || place + pixels == scan.mcus_per_segment || mcu + pixels == scan.mcus) {
    findings |= segment.findings_at_end(bit);
  }
  report_at(job, scan, findings, mcu);

#pragma unroll
  for (u32 c = 0; c < kComponents; ++c) {
    const Plane& plane = job[job.pictures][scan.picture].planes.of[scan.component_of(c)];
    plane.row<uint4>(job.workspace, static_cast<int>(y))[run] = {packed[c][0], packed[c][1],
                                                                 packed[c][2], packed[c][3]};
  }
}

// One thread for each run of pixels.
__global__ void __launch_bounds__(kRunsPerBlock) decode_runs(Job job) {
  const gpu::Task task = job[job.differences.tasks][blockIdx.x];
  const Scan scan = job[job.scans][task.item];
  const u32 runs_across = divide_up(scan.mcus_across, kRunPixels);
  const u32 y = (task.index * kRunsPerBlock + threadIdx.x) / runs_across;
  const u32 run = (task.index * kRunsPerBlock + threadIdx.x) % runs_across;
  if (y * scan.mcus_across >= scan.mcus) {
    return;
  }
  switch (scan.blocks_per_mcu) {
    case 1:
      decode_run<1>(job, scan, run, y);
      break;
    case 2:
      decode_run<2>(job, scan, run, y);
      break;
    case 3:
      decode_run<3>(job, scan, run, y);
      break;
    default:
      decode_run<4>(job, scan, run, y);
  }
}

}  // namespace

void decode_differences(const Job& job, Stream stream) {
  gpu::launch(decode_runs, {job.differences.count, kRunsPerBlock, 0, gpu::Priority::low}, stream,
              job);
}

}  // namespace pixrush::jpeg
