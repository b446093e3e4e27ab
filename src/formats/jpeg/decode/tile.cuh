// Decodes a block's samples from its bits. Coefficients never reach global memory.
#pragma once

#include <utility>

#include "formats/jpeg/decode/idct.hpp"
#include "formats/jpeg/decode/report.cuh"
#include "formats/jpeg/decode/stage.cuh"
#include "formats/jpeg/decode/symbol.cuh"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::jpeg {

constexpr u32 kTileThreads = kTileWarps * gpu::kWarpSize;

// The tables in shared memory that all warps of a thread block use.
struct TileTables {
  Quantizer quantizer;
  Component component;
  CoefficientTable ac;

  static __device__ __forceinline__ const TileTables& load(const Job& job, u32 index) {
    auto& tables = gpu::shared<TileTables>();
    const Component* component = job[job.components] + index;
    gpu::block_copy(&tables.component, component);
    gpu::block_copy(&tables.quantizer, job[job.quantizers] + component->quantizer);
    gpu::block_copy(&tables.ac, job[job.coefficient_tables] + component->pair);
    __syncthreads();
    return tables;
  }
};

// A warp's coefficients in zig-zag order. Registers cannot be indexed by a run's length.
struct alignas(16) TileCoefficients {
  i16 of[kBlockSamples][gpu::kWarpSize];
  // The last run of a damaged block may land here.
  i16 overrun[coefficient_entry::kMaxStep][gpu::kWarpSize];
};

struct BlockSamples {
  uint2 rows[kBlockSide];
};

// Calls visit(x, y) with the lane's block in each of its warp's tiles, even outside the component.
template <class Visit>
__device__ __forceinline__ void for_each_tile(const Job& job, const Component& component, u32 task,
                                              Visit visit) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 per_task = job.tuning.tiles_per_warp * kTileWarps;
  const u32 end = min((task + 1) * per_task, component.tiles);
#pragma unroll 1
  for (u32 tile = task * per_task + threadIdx.x / gpu::kWarpSize; tile < end; tile += kTileWarps) {
    const u32 row = __umulhi(2 * tile, component.reciprocal_tiles_across);
    visit((tile - row * component.tiles_across) * kTileBlocksAcross + lane % kTileBlocksAcross,
          row * kTileBlocksDown + lane / kTileBlocksAcross);
  }
}

inline void launch_tiles(void (*kernel)(gpu::DependentLaunch, Job, Offset<gpu::Task>),
                         const Job& job, gpu::TaskList list, Stream stream) {
  launch_stage(kernel, {list.count, kTileThreads, 0, gpu::Priority::low}, stream, job, list.tasks);
}

namespace tile {

// libjpeg-turbo's C and SIMD paths agree while samples stay in -512..511 before the level shift. No
// coefficient adds more than a quarter of its magnitude to any sample, so the sum of magnitudes
// decides most blocks. Up to the first bound the samples are surely in range. Past the second they
// are surely out of range (by Parseval's theorem), and below it the IDCT cannot overflow.
constexpr u32 kSurelyInRange = 4 * 508;
constexpr u32 kSurelyOutOfRange = 32767;

struct AcResult {
  u32 flags;
  u32 magnitude;  // The sum of the coefficients' magnitudes.
};

// Returns the flags for a sequential block whose AC coefficients end at `bit`.
__device__ __forceinline__ u32 flags_of(BlockRecord record, u32 bit, bool valid) {
  const u32 used = bit - record.first_ac_bit;
  const u32 bits_left = record.bits_left_and_flags & BlockRecord::kBitsLeftMask;
  if (used > bits_left) {
    return Report::kDataEnds;
  }
  if (!valid) {
    return Report::kInvalidCode;
  }
  const bool extraneous =
      (record.bits_left_and_flags & BlockRecord::kEndsSegment) != 0 && bits_left - used >= 8;
  return extraneous ? Report::kExtraneousBytes : 0;
}

// The constants that the innermost loop keeps in registers.
struct LoopConstants {
  u32 table = 0;
  u32 to_bits = gpu::keep_in_register(coefficient_entry::kCodeBits + coefficient_entry::kValueBits);
  u32 to_quantizer = gpu::keep_in_register(coefficient_entry::kAdvance * sizeof(u32));
  u32 to_store = gpu::keep_in_register(coefficient_entry::kStep * sizeof(TileCoefficients::of[0]));
};

// The decoder's innermost loop. `stored_at` is the shared address of the lane's first coefficient.
// Past the end of a block the loop reads beyond the quantisation table, which is harmless.
__device__ __forceinline__ AcResult read_ac(const TileTables& tables, LoopConstants constants,
                                            const u32* words, BlockRecord record, u32 stored_at) {
  namespace field = coefficient_entry;
  const u32 table = constants.table;
  const u32 last_quantizer =
      gpu::shared_address(tables.quantizer.divisors) + (kBlockSamples - 1) * sizeof(u32);
  u32 quantizer = last_quantizer - (kBlockSamples - 1) * sizeof(u32);
  u32 ahead_index = record.first_ac_bit / 32 + 2;
  u32 word = words[ahead_index - 2];
  u32 next_word = words[ahead_index - 1];
  u32 ahead = words[ahead_index];
  u32 bit = record.first_ac_bit % 32;
  u32 magnitude = 0;
  u32 entry = 0;
  do {
    const u32 window = __funnelshift_l(next_word, word, bit);
    entry = gpu::load_shared_32(table + __funnelshift_l(window, 0, kLookupBits) * sizeof(u32));
    if (static_cast<int>(entry) < 0) {
      const u32 index = __funnelshift_r(window, 0, entry) + (static_cast<int>(entry) >> 8);
      entry = gpu::load_shared_32(table + (index + field::kLinkBias) * sizeof(u32));
    }
    bit = gpu::dot_bytes(entry, constants.to_bits, bit);
    quantizer = gpu::dot_bytes(entry, constants.to_quantizer, quantizer);
    stored_at = gpu::dot_bytes(entry, constants.to_store, stored_at);
    const auto value = static_cast<int>(extend(__funnelshift_l(0, window, entry), entry >> 8) *
                                        gpu::load_shared_32(quantizer));
    gpu::store_shared_16(stored_at, value);
    magnitude = __sad(value, 0, magnitude);
    const bool word_ends = bit >= 32;
    if (word_ends) {
      bit -= 32;
      word = next_word;
      next_word = ahead;
      ++ahead_index;
    }
    gpu::load_if(word_ends, ahead, words + ahead_index);
  } while (quantizer < last_quantizer);

  const bool valid = quantizer == last_quantizer || entry / field::kAdvance == field::kEndOfBlock;
  const u32 flags = flags_of(record, 32 * (ahead_index - 2) + bit, valid);
  return {flags, flags < Report::kDataEnds ? magnitude : 0};
}

template <class Visit, int... kZigzag>
__device__ __forceinline__ void for_each_coefficient(
    Visit visit, std::integer_sequence<int, kZigzag...> /*all*/) {
  (visit(kZigzag, std::integral_constant<int, natural_index(kZigzag)>::value), ...);
}

// Calls visit(zigzag, natural) with constants, so that they can index registers.
template <class Visit>
__device__ __forceinline__ void for_each_coefficient(Visit visit) {
  for_each_coefficient(visit, std::make_integer_sequence<int, kBlockSamples>());
}

// Transforms dequantised coefficients in natural order, with `dc` in place of the first. Returns
// whether a sample is out of range. `ac_magnitude` is the sum of the AC magnitudes.
__device__ __forceinline__ bool inverse_dct(int (&values)[kBlockSamples], int dc, u32 ac_magnitude,
                                            BlockSamples& samples) {
  constexpr int kLevelShift = 128;
  const u32 dc_magnitude = __sad(dc, 0, 0);
  values[0] = dc + kLevelShift * kBlockSide;  // Both passes carry this through without rounding.
#pragma unroll
  for (int x = 0; x < kBlockSide; ++x) {
    idct::transform<kBlockSide, idct::kColumnShift>(values + x);
  }
#pragma unroll
  for (int y = 0; y < kBlockSide; ++y) {
    idct::transform<1, idct::kRowShift>(values + y * kBlockSide);
  }
  u32 spread = 0;
  if (ac_magnitude + dc_magnitude / 2 > kSurelyInRange) {
#pragma unroll
    for (const int value : values) {
      spread |= static_cast<u32>(value - kLevelShift + 512);
    }
  }
#pragma unroll
  for (int y = 0; y < kBlockSide; ++y) {
    const int* row = values + y * kBlockSide;
    samples.rows[y] = {gpu::pack_saturated(row[0], row[1], row[2], row[3]),
                       gpu::pack_saturated(row[4], row[5], row[6], row[7])};
  }
  return spread >= 1024 || ac_magnitude + dc_magnitude > kSurelyOutOfRange;
}

// The result of index_blocks for one block.
struct IndexedBlock {
  BlockRecord record;
  u32 carry;
  u32 mcu;

  static __device__ __forceinline__ IndexedBlock of(const Job& job, const Component& component,
                                                    u32 x, u32 y) {
    const u32 mcu_x = x * component.reciprocal_across >> 16;
    const u32 mcu_y = y * component.reciprocal_down >> 16;
    const u32 mcu = mcu_y * component.mcus_across + mcu_x;
    if (x >= component.blocks_across || y >= component.blocks_down) {
      return {{0, 0, BlockRecord::kMissing}, 0, mcu};
    }
    const u32 in_mcu =
        (y - mcu_y * component.down) * component.across + x - mcu_x * component.across;
    return {
        job[component.records][mcu * component.blocks_per_mcu + component.first_block + in_mcu],
        static_cast<u32>(job[component.carries][mcu / kGroupMcus].packed >> 16 * component.slot),
        mcu};
  }

  [[nodiscard]] __device__ __forceinline__ bool is_present() const {
    return (record.bits_left_and_flags & BlockRecord::kMissing) == 0;
  }
  // Returns the DC coefficient in the low 16 bits.
  [[nodiscard]] __device__ __forceinline__ u32 dc() const {
    return record.dc + ((record.bits_left_and_flags & BlockRecord::kNeedsCarry) != 0 ? carry : 0);
  }
};

// The whole warp calls this. Returns the address of the lane's first coefficient.
__device__ __forceinline__ i16* clear(TileCoefficients& scratch) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
#pragma unroll
  for (u32 i = 0; i < sizeof scratch.of / sizeof(uint4); i += gpu::kWarpSize) {
    reinterpret_cast<uint4*>(&scratch)[i + lane] = {};
  }
  __syncwarp();
  return &scratch.of[0][0] + lane;
}

}  // namespace tile

// The whole warp calls this, each lane for its block. `scratch` must be free, and is free again
// afterwards. Blocks that only pad an MCU are decoded too, so that damage in them is detected.
__device__ __forceinline__ BlockSamples decode_block(const Job& job, const TileTables& tables,
                                                     TileCoefficients& scratch, u32 x, u32 y) {
  const Component& component = tables.component;
  const tile::IndexedBlock block = tile::IndexedBlock::of(job, component, x, y);
  const i16* coefficients = tile::clear(scratch);
  tile::AcResult ac{};
  const tile::LoopConstants constants{
      gpu::keep_in_register(gpu::shared_address(tables.ac.entries))};
  if (block.is_present()) {
    ac = tile::read_ac(tables, constants, job[component.words], block.record,
                       gpu::shared_address(&scratch) + threadIdx.x % gpu::kWarpSize * sizeof(i16));
  }
  __syncwarp();

  int values[kBlockSamples];
  tile::for_each_coefficient(
      [&](int zigzag, int natural) { values[natural] = coefficients[zigzag * gpu::kWarpSize]; });
  const int dc = static_cast<i16>(block.dc()) * static_cast<int>(tables.quantizer.divisors[0]);
  BlockSamples samples;
  ac.flags |= tile::inverse_dct(values, dc, ac.magnitude, samples) ? Report::kOutOfRange : 0;
  report_at(job, job[job.scans][component.scan], ac.flags, block.mcu);
  __syncwarp();
  return samples;
}

}  // namespace pixrush::jpeg
