// From a block's bits to its samples. Coefficients never reach global memory.
#pragma once

#include <utility>

#include "gpu/block.cuh"
#include "gpu/intrinsics.cuh"
#include "jpeg/decode/idct.cuh"
#include "jpeg/decode/report.cuh"
#include "jpeg/decode/symbol.cuh"

namespace pixrush::jpeg {

constexpr u32 kTileThreads = kTileWarps * gpu::kWarpSize;

// What all the warps of a thread block work from, in shared memory.
struct TileTables {
  Component component;
  SymbolTable ac;

  static __device__ __forceinline__ const TileTables& load(const Job& job, u32 index) {
    auto& tables = gpu::shared<TileTables>();
    const Component* component = job[job.components] + index;
    gpu::block_copy(&tables.component, component);
    gpu::block_copy(&tables.ac, job[job.symbol_tables] + component->ac_table);
    __syncthreads();
    return tables;
  }
};

// A warp's dequantised coefficients in zig-zag order. Registers cannot be indexed by a run's length.
struct alignas(16) TileCoefficients {
  i16 of[kBlockSamples][gpu::kWarpSize];
};

struct BlockSamples {
  uint2 rows[kBlockSide];
};

// Calls visit(x, y) with the lane's block in each of its warp's tiles. The block may lie outside.
template <class Visit>
__device__ __forceinline__ void for_each_tile(const Job& job, const Component& component, u32 task, Visit visit) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 across = component.tiles_across();
  const u32 per_task = job.tuning.tiles_per_warp * kTileWarps;
  const u32 end = min((task + 1) * per_task, across * component.tiles_down());
#pragma unroll 1
  for (u32 tile = task * per_task + threadIdx.x / gpu::kWarpSize; tile < end; tile += kTileWarps) {
    visit(tile % across * kTileBlocksAcross + lane % kTileBlocksAcross,
          tile / across * kTileBlocksDown + lane / kTileBlocksAcross);
  }
}

namespace tile {

// libjpeg-turbo's C and SIMD paths agree while samples stay in -512..511 before the level shift. No
// coefficient adds more than a quarter of its size to any sample, so the sum of their sizes settles
// most blocks: up to the first bound they are surely inside. Past the second they are surely outside
// (by Parseval's theorem), and short of it nothing overflows on the way to finding out.
constexpr u32 kSurelyInRange = 4 * 508;
constexpr u32 kSurelyOutOfRange = 32767;

// libjpeg-turbo reads this far ahead, and so says nothing of fewer spare bits.
constexpr u32 kUnnoticedSpareBits = 71;

struct AcResult {
  u32 findings;
  u32 magnitude;  // The sum of the coefficients' sizes.
};

__device__ __forceinline__ AcResult read_ac(const TileTables& tables, const u32* words, BlockRecord record,
                                            i16* coefficients) {
  u32 bit = record.first_ac_bit;
  u32 word = words[bit / 32];
  u32 next_word = words[bit / 32 + 1];
  u32 index = 0;
  u32 magnitude = 0;
  Symbol symbol{};
  do {
    const u32 ahead = words[bit / 32 + 2];
    const u32 window = __funnelshift_l(next_word, word, bit);
    symbol = read_symbol(tables.ac, window);
    index += symbol.run() + 1;
    if (index < kBlockSamples) {
      const int value = symbol.value(window) * static_cast<int>(tables.component.quantizer[index]);
      coefficients[index * gpu::kWarpSize] = static_cast<i16>(value);
      magnitude = __sad(value, 0, magnitude);
    }
    const u32 before = bit;
    bit += symbol.length();
    if (((before ^ bit) & 32) != 0) {
      word = next_word;
      next_word = ahead;
    }
  } while (index < kBlockSamples - 1);

  const u32 used = bit - record.first_ac_bit;
  const u32 room = record.room_and_flags & BlockRecord::kRoomMask;
  if (used > room) {
    return {Report::kDataEnds, magnitude};
  }
  if (index != kBlockSamples - 1 && !symbol.ends_block()) {
    return {Report::kInvalidCode, magnitude};
  }
  const bool spare = (record.room_and_flags & BlockRecord::kEndsSegment) != 0 && room - used > kUnnoticedSpareBits;
  return {spare ? Report::kSpareBytes : 0, magnitude};
}

template <int... kZigzag>
__device__ __forceinline__ void gather(const i16* coefficients, int (&values)[kBlockSamples],
                                       std::integer_sequence<int, kZigzag...> /*all*/) {
  ((values[std::integral_constant<int, natural_index(kZigzag)>::value] = coefficients[kZigzag * gpu::kWarpSize]), ...);
}

// Returns whether a sample is out of range, which it tests only if `in_doubt`.
__device__ __forceinline__ bool inverse_dct(const i16* coefficients, int dc, bool in_doubt, BlockSamples& samples) {
  constexpr int kLevelShift = 128;
  int values[kBlockSamples];
  gather(coefficients, values, std::make_integer_sequence<int, kBlockSamples>());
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
  if (in_doubt) {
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
  return spread >= 1024;
}

}  // namespace tile

// The whole warp calls this, each lane for its block. `scratch` must be free, and is again afterwards.
// Blocks that only pad an MCU are decoded too, since damage in them must not pass unseen.
__device__ __forceinline__ BlockSamples decode_block(const Job& job, const TileTables& tables,
                                                     TileCoefficients& scratch, u32 x, u32 y) {
  const Component& component = tables.component;
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 mcu_x = x * component.over_across >> 16;
  const u32 mcu_y = y * component.over_down >> 16;
  const u32 mcu = mcu_y * component.mcus_across + mcu_x;
  BlockRecord record{0, 0, BlockRecord::kMissing};
  u32 carry = 0;
  if (x < component.blocks_across && y < component.blocks_down) {
    const u32 in_mcu = (y - mcu_y * component.down) * component.across + x - mcu_x * component.across;
    record = job[component.records][mcu * component.blocks_per_mcu + component.first_block + in_mcu];
    carry = static_cast<u32>(job[component.carries][mcu / kGroupMcus].packed >> 16 * component.slot);
  }

#pragma unroll
  for (u32 i = 0; i < sizeof scratch / sizeof(uint4); i += gpu::kWarpSize) {
    reinterpret_cast<uint4*>(&scratch)[i + lane] = {};
  }
  __syncwarp();
  i16* coefficients = &scratch.of[0][0] + lane;
  tile::AcResult ac{};
  if ((record.room_and_flags & BlockRecord::kMissing) == 0) {
    ac = tile::read_ac(tables, job[component.words], record, coefficients);
  }
  __syncwarp();

  const u32 predicted = record.dc + ((record.room_and_flags & BlockRecord::kNeedsCarry) != 0 ? carry : 0);
  const int dc = static_cast<i16>(predicted) * static_cast<int>(component.quantizer[0]);
  const u32 dc_magnitude = __sad(dc, 0, 0);
  BlockSamples samples;
  const bool in_doubt = ac.magnitude + dc_magnitude / 2 > tile::kSurelyInRange;
  if (tile::inverse_dct(coefficients, dc, in_doubt, samples) || ac.magnitude + dc_magnitude > tile::kSurelyOutOfRange) {
    ac.findings |= Report::kOutOfRange;
  }
  if (ac.findings == Report::kSpareBytes) {
    report(job, job[job.scans][component.scan], ac.findings);
  } else if (ac.findings != 0) {
    report_damage(job, job[job.scans][component.scan], ac.findings, mcu);
  }
  __syncwarp();
  return samples;
}

}  // namespace pixrush::jpeg
