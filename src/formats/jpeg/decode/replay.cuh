// From a block's bits in any number of scans to its samples, for progressive and 12-bit files.
#pragma once

#include "formats/jpeg/decode/band.hpp"
#include "formats/jpeg/decode/block_starts.cuh"
#include "formats/jpeg/decode/tile.cuh"

namespace pixrush::jpeg {

// What all the warps of a thread block work from, in shared memory.
struct ReplayTables {
  // As many as libjpeg-turbo's script has for luma. Those of further scans stay in global memory.
  static constexpr u32 kAcTables = 4;

  Component component;
  SymbolTable ac[kAcTables];

  static __device__ __forceinline__ const ReplayTables& load(const Job& job, u32 index) {
    auto& tables = gpu::shared<ReplayTables>();
    const Component* component = job[job.components] + index;
    gpu::block_copy(&tables.component, component);
    const Steps steps = component->steps;
    for (u32 i = 0; i < min(steps.end - steps.first_ac, kAcTables); ++i) {
      const Share share = job[job.shares][steps.first_ac + i];
      gpu::block_copy(tables.ac + i, job[job.symbol_tables] +
                                         job[job.scans][share.scan].plain_table(share.first_block));
    }
    __syncthreads();
    return tables;
  }
};

namespace replay {

__device__ __forceinline__ u32 dc_bit(const Job& job, Share share, u32 x, u32 y) {
  const Scan& scan = job[job.scans][share.scan];
  const u32 mcu = y / share.down * scan.mcus_across + x / share.across;
  const u32 index = scan.segments > 1 ? mcu / scan.mcus_per_segment : 0;
  const Segment segment = Segment::of(job, scan, index);
  const u32 bit = segment.begin + (mcu - index * scan.mcus_per_segment) * scan.blocks_per_mcu +
                  share.first_block + y % share.down * share.across + x % share.across;
  return bit < segment.end ? job[scan.words][bit / 32] << bit % 32 >> 31 << scan.band.shift : 0;
}

// Leaves the block's AC coefficients as the file has them, and returns its DC.
__device__ __forceinline__ int read_scans(const Job& job, const ReplayTables& tables,
                                          const tile::Indexed& indexed, u32 x, u32 y,
                                          i16* coefficients) {
  const Component& component = tables.component;
  const Steps steps = component.steps;
  u32 dc = indexed.dc() << component.dc_shift;
  for (u32 step = steps.begin; step < steps.first_ac; ++step) {
    dc |= dc_bit(job, job[job.shares][step], x, y);
  }
  BlockValues<gpu::kWarpSize> block{coefficients, 0};
  const u32 index = y * component.blocks_across + x;
  for (u32 step = steps.first_ac; step < steps.end; ++step) {
    const Scan& scan = job[job.scans][job[job.shares][step].scan];
    const bool sequential = scan.coding == Coding::sequential;
    const u32 start = sequential ? indexed.record.first_ac_bit : job[scan.starts][index];
    const bool has_symbols = sequential || (start & kHasSymbols) != 0;
    ScanBits bits{job[scan.words],
                  step - steps.first_ac < ReplayTables::kAcTables
                      ? tables.ac + (step - steps.first_ac)
                      : job[job.symbol_tables] + scan.plain_table(),
                  sequential ? start : start & ~kHasSymbols};
    if (step >= steps.first_refinement) {
      if (refine_band(bits, scan.band, has_symbols, block) == 0) {
        report_at(job, scan, Report::kInvalidCode, index);
      }
    } else if (has_symbols) {
      const bool valid = read_band(bits, scan.band, block) > 0;
      if (sequential) {  // index_bands has checked the others.
        report_at(job, scan, tile::findings_of(indexed.record, bits.bit, valid), indexed.mcu);
      }
    }
  }
  return static_cast<i16>(dc);
}

// The whole warp calls this, each lane for its block. Gives the dequantised coefficients in their
// natural order.
__device__ __forceinline__ void read_block(const Job& job, const ReplayTables& tables,
                                           const tile::Indexed& indexed, TileCoefficients& scratch,
                                           u32 x, u32 y, int (&values)[kBlockSamples]) {
  i16* coefficients = tile::clear(scratch);
  if (indexed.is_there()) {
    coefficients[0] = static_cast<i16>(read_scans(job, tables, indexed, x, y, coefficients));
  }
  __syncwarp();
  tile::for_each_coefficient([&](int zigzag, int natural) {
    values[natural] = coefficients[zigzag * gpu::kWarpSize] *
                      static_cast<int>(tables.component.quantizer[zigzag]);
  });
  __syncwarp();
}

}  // namespace replay

// As for sequential files.
__device__ __forceinline__ BlockSamples decode_block(const Job& job, const ReplayTables& tables,
                                                     TileCoefficients& scratch, u32 x, u32 y) {
  const tile::Indexed indexed = tile::Indexed::of(job, tables.component, x, y);
  int values[kBlockSamples];
  replay::read_block(job, tables, indexed, scratch, x, y, values);
  u32 magnitude = 0;
#pragma unroll
  for (int i = 1; i < kBlockSamples; ++i) {
    magnitude = __sad(values[i], 0, magnitude);
    if (i % kBlockSide == kBlockSide - 1) {  // More than a row's sizes could overflow.
      magnitude = min(magnitude, tile::kSurelyOutOfRange + 1);
    }
  }
  BlockSamples samples;
  if (tile::inverse_dct(values, values[0], magnitude, samples)) {
    report_at(job, job[job.scans][tables.component.scan], Report::kOutOfRange, indexed.mcu);
  }
  return samples;
}

}  // namespace pixrush::jpeg
