// Decodes a block's samples from any number of scans, for progressive and 12-bit files.
#pragma once

#include "formats/jpeg/decode/band.hpp"
#include "formats/jpeg/decode/block_starts.cuh"
#include "formats/jpeg/decode/tile.cuh"

namespace pixrush::jpeg {

// The tables in shared memory that all warps of a thread block use.
struct MultiScanTables {
  // libjpeg-turbo's script has four AC scans for luma. Further tables stay in global memory.
  static constexpr u32 kAcTables = 4;

  Quantizer quantizer;
  Component component;
  SymbolTable ac[kAcTables];

  static __device__ __forceinline__ const MultiScanTables& load(const Job& job, u32 index) {
    auto& tables = gpu::shared<MultiScanTables>();
    const Component* component = job[job.components] + index;
    gpu::block_copy(&tables.component, component);
    gpu::block_copy(&tables.quantizer, job[job.quantizers] + component->quantizer);
    const Steps steps = component->steps;
    for (u32 i = 0; i < min(steps.end - steps.first_ac, kAcTables); ++i) {
      const ComponentScan component_scan = job[job.component_scans][steps.first_ac + i];
      gpu::block_copy(tables.ac + i,
                      job[job.symbol_tables] + job[job.scans][component_scan.scan].plain_table(
                                                   component_scan.first_block));
    }
    __syncthreads();
    return tables;
  }
};

namespace multi_scan {

__device__ __forceinline__ u32 dc_bit(const Job& job, ComponentScan component_scan, u32 x, u32 y) {
  const Scan& scan = job[job.scans][component_scan.scan];
  const u32 mcu = y / component_scan.down * scan.mcus_across + x / component_scan.across;
  const u32 index = scan.segments > 1 ? mcu / scan.mcus_per_segment : 0;
  const Segment segment = Segment::of(job, scan, index);
  const u32 bit = segment.begin + (mcu - index * scan.mcus_per_segment) * scan.blocks_per_mcu +
                  component_scan.first_block + y % component_scan.down * component_scan.across +
                  x % component_scan.across;
  return bit < segment.end ? job[scan.words][bit / 32] << bit % 32 >> 31 << scan.band.shift : 0;
}

// Stores the block's quantised AC coefficients, and returns its DC coefficient.
__device__ __forceinline__ int read_scans(const Job& job, const MultiScanTables& tables,
                                          const tile::IndexedBlock& indexed, u32 x, u32 y,
                                          i16* coefficients) {
  const Component& component = tables.component;
  const Steps steps = component.steps;
  u32 dc = indexed.dc() << component.dc_shift;
  for (u32 step = steps.begin; step < steps.first_ac; ++step) {
    dc |= dc_bit(job, job[job.component_scans][step], x, y);
  }
  BlockValues<gpu::kWarpSize> block{coefficients, 0};
  const u32 index = y * component.blocks_across + x;
  for (u32 step = steps.first_ac; step < steps.end; ++step) {
    const Scan& scan = job[job.scans][job[job.component_scans][step].scan];
    const bool sequential = scan.coding == Coding::sequential;
    const u32 start = sequential ? indexed.record.first_ac_bit : job[scan.starts][index];
    const bool has_symbols = sequential || (start & kHasSymbols) != 0;
    BitReader bits{job[scan.words],
                   step - steps.first_ac < MultiScanTables::kAcTables
                       ? tables.ac + (step - steps.first_ac)
                       : job[job.symbol_tables] + scan.plain_table(),
                   sequential ? start : start & ~kHasSymbols};
    if (step >= steps.first_refinement) {
      if (refine_band(bits, scan.band, has_symbols, block) == 0) {
        report_at(job, scan, Report::kInvalidCode, index);
      }
    } else if (has_symbols) {
      const bool valid = read_band(bits, scan.band, block) > 0;
      if (sequential) {  // index_bands has checked the progressive scans.
        report_at(job, scan, tile::flags_of(indexed.record, bits.bit, valid), indexed.mcu);
      }
    }
  }
  return static_cast<i16>(dc);
}

// The whole warp calls this, each lane for its block. Stores the dequantised coefficients in
// natural order.
__device__ __forceinline__ void read_block(const Job& job, const MultiScanTables& tables,
                                           const tile::IndexedBlock& indexed,
                                           TileCoefficients& scratch, u32 x, u32 y,
                                           int (&values)[kBlockSamples]) {
  i16* coefficients = tile::clear(scratch);
  if (indexed.is_present()) {
    coefficients[0] = static_cast<i16>(read_scans(job, tables, indexed, x, y, coefficients));
  }
  __syncwarp();
  tile::for_each_coefficient([&](int zigzag, int natural) {
    values[natural] =
        coefficients[zigzag * gpu::kWarpSize] * static_cast<int>(tables.quantizer.divisors[zigzag]);
  });
  __syncwarp();
}

}  // namespace multi_scan

// The counterpart of the sequential decode_block() in tile.cuh.
__device__ __forceinline__ BlockSamples decode_block(const Job& job, const MultiScanTables& tables,
                                                     TileCoefficients& scratch, u32 x, u32 y) {
  const tile::IndexedBlock indexed = tile::IndexedBlock::of(job, tables.component, x, y);
  int values[kBlockSamples];
  multi_scan::read_block(job, tables, indexed, scratch, x, y, values);
  u32 magnitude = 0;
#pragma unroll
  for (int i = 1; i < kBlockSamples; ++i) {
    magnitude = __sad(values[i], 0, magnitude);
    if (i % kBlockSide == kBlockSide - 1) {  // The magnitudes of more than one row could overflow.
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
