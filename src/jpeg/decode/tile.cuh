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
  CoefficientTable ac;

  static __device__ __forceinline__ const TileTables& load(const Job& job, u32 index) {
    auto& tables = gpu::shared<TileTables>();
    const Component* component = job[job.components] + index;
    gpu::block_copy(&tables.component, component);
    gpu::block_copy(&tables.ac, job[job.coefficient_tables] + component->pair);
    __syncthreads();
    return tables;
  }
};

// A warp's dequantised coefficients in zig-zag order. Registers cannot be indexed by a run's
// length.
struct alignas(16) TileCoefficients {
  i16 of[kBlockSamples][gpu::kWarpSize];
  i16 overrun[coefficient_entry::kLongestStep]
             [gpu::kWarpSize];  // For the last run of a damaged block.
};

struct BlockSamples {
  uint2 rows[kBlockSide];
};

// Calls visit(x, y) with the lane's block in each of its warp's tiles. The block may lie outside.
template <class Visit>
__device__ __forceinline__ void for_each_tile(const Job& job, const Component& component, u32 task,
                                              Visit visit) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 per_task = job.tuning.tiles_per_warp * kTileWarps;
  const u32 end = min((task + 1) * per_task, component.tiles);
#pragma unroll 1
  for (u32 tile = task * per_task + threadIdx.x / gpu::kWarpSize; tile < end; tile += kTileWarps) {
    const u32 row = __umulhi(2 * tile, component.over_tiles_across);
    visit((tile - row * component.tiles_across) * kTileBlocksAcross + lane % kTileBlocksAcross,
          row * kTileBlocksDown + lane / kTileBlocksAcross);
  }
}

namespace tile {

// libjpeg-turbo's C and SIMD paths agree while samples stay in -512..511 before the level shift. No
// coefficient adds more than a quarter of its size to any sample, so the sum of their sizes settles
// most blocks: up to the first bound they are surely inside. Past the second they are surely
// outside (by Parseval's theorem), and short of it nothing overflows on the way to finding out.
constexpr u32 kSurelyInRange = 4 * 508;
constexpr u32 kSurelyOutOfRange = 32767;

struct AcResult {
  u32 findings;
  u32 magnitude;  // The sum of the coefficients' sizes.
};

// What the innermost loop needs at each turn.
struct LoopConstants {
  u32 table = 0;
  u32 to_bits = gpu::keep_in_register(coefficient_entry::kCodeBits + coefficient_entry::kValueBits);
  u32 to_quantizer = gpu::keep_in_register(coefficient_entry::kAdvance * sizeof(u32));
  u32 to_store = gpu::keep_in_register(coefficient_entry::kStep * sizeof(TileCoefficients::of[0]));
};

// The decoder's innermost loop. `stored_at` is the shared address of the lane's first coefficient.
// Past a block's end it reads on from the quantiser into whatever follows, to no effect.
__device__ __forceinline__ AcResult read_ac(const TileTables& tables, LoopConstants constants,
                                            const u32* words, BlockRecord record, u32 stored_at) {
  namespace field = coefficient_entry;
  const u32 table = constants.table;
  const u32 last_quantizer =
      gpu::shared_address(tables.component.quantizer) + (kBlockSamples - 1) * sizeof(u32);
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

  const u32 used = 32 * (ahead_index - 2) + bit - record.first_ac_bit;
  const u32 room = record.room_and_flags & BlockRecord::kRoomMask;
  if (used > room) {
    return {Report::kDataEnds, 0};
  }
  if (quantizer != last_quantizer && entry / field::kAdvance != field::kEndOfBlock) {
    return {Report::kInvalidCode, 0};
  }
  const bool spare = (record.room_and_flags & BlockRecord::kEndsSegment) != 0 && room - used >= 8;
  return {spare ? Report::kSpareBytes : 0, magnitude};
}

template <int... kZigzag>
__device__ __forceinline__ void gather(const i16* coefficients, int (&values)[kBlockSamples],
                                       std::integer_sequence<int, kZigzag...> /*all*/) {
  ((values[std::integral_constant<int, natural_index(kZigzag)>::value] =
        coefficients[kZigzag * gpu::kWarpSize]),
   ...);
}

// Returns whether a sample is out of range, which it tests only if `in_doubt`.
__device__ __forceinline__ bool inverse_dct(const i16* coefficients, int dc, bool in_doubt,
                                            BlockSamples& samples) {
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

// The whole warp calls this, each lane for its block. `scratch` must be free, and is again
// afterwards. Blocks that only pad an MCU are decoded too, since damage in them must not pass
// unseen.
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
    const u32 in_mcu =
        (y - mcu_y * component.down) * component.across + x - mcu_x * component.across;
    record =
        job[component.records][mcu * component.blocks_per_mcu + component.first_block + in_mcu];
    carry =
        static_cast<u32>(job[component.carries][mcu / kGroupMcus].packed >> 16 * component.slot);
  }

#pragma unroll
  for (u32 i = 0; i < sizeof scratch.of / sizeof(uint4); i += gpu::kWarpSize) {
    reinterpret_cast<uint4*>(&scratch)[i + lane] = {};
  }
  __syncwarp();
  i16* coefficients = &scratch.of[0][0] + lane;
  tile::AcResult ac{};
  const tile::LoopConstants constants{
      gpu::keep_in_register(gpu::shared_address(tables.ac.entries))};
  if ((record.room_and_flags & BlockRecord::kMissing) == 0) {
    ac = tile::read_ac(tables, constants, job[component.words], record,
                       gpu::shared_address(&scratch) + lane * sizeof(i16));
  }
  __syncwarp();

  const u32 predicted =
      record.dc + ((record.room_and_flags & BlockRecord::kNeedsCarry) != 0 ? carry : 0);
  const int dc = static_cast<i16>(predicted) * static_cast<int>(component.quantizer[0]);
  const u32 dc_magnitude = __sad(dc, 0, 0);
  BlockSamples samples;
  const bool in_doubt = ac.magnitude + dc_magnitude / 2 > tile::kSurelyInRange;
  if (tile::inverse_dct(coefficients, dc, in_doubt, samples) ||
      ac.magnitude + dc_magnitude > tile::kSurelyOutOfRange) {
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
