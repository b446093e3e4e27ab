// Decodes a lossless scan's differences into planes. With predictor 1 it also sums them, down the
// first column and then along each row, and so gives the samples.
#include "formats/jpeg/decode/block_starts.cuh"
#include "formats/jpeg/decode/dc_sums.cuh"
#include "formats/jpeg/decode/report.cuh"
#include "formats/jpeg/decode/symbol.cuh"
#include "formats/jpeg/prediction.hpp"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg {
namespace decode_differences_kernel {

constexpr u32 kColumnThreads = 512;

// Reads a lossless scan from a given pixel on.
struct PixelReader {
  __device__ PixelReader(const Job& job, const Scan& scan, u32 mcu) {
    const u32 index = scan.segments > 1 ? mcu / scan.mcus_per_segment : 0;
    mcu_in_segment = mcu - index * scan.mcus_per_segment;
    segment = Segment::of(job, scan, index);
    bit = min(BlockStarts(job, scan, segment, mcu_in_segment * scan.blocks_per_mcu).next(),
              segment.end);
  }

  __device__ __forceinline__ u32 next(const u32* words, const SymbolTable& table) {
    const u32 window = window_at(words, bit);
    const Symbol symbol = read_symbol(table, window);
    highest = max(highest, symbol.bits);
    bit += symbol.length();
    return symbol.difference(window);
  }

  // Returns whether the segment ends within this byte with padding other than ones (T.81 F.1.2.3).
  [[nodiscard]] __device__ __forceinline__ bool has_nonstandard_padding(const u32* words) const {
    return bit < segment.end && segment.end - bit < 8 &&
           ~window_at(words, bit) >> (32 - (segment.end - bit)) != 0;
  }

  Segment segment;
  u32 mcu_in_segment;  // The index of the first pixel within the segment.
  u32 bit;
  // The highest symbol so far. An invalid symbol compares highest, and category 16 next.
  u32 highest = 0;
};

// One thread block for each scan, and one thread for a row at a time.
__global__ void __launch_bounds__(kColumnThreads) sum_first_columns(Job job) {
  const Scan scan = job[job.scans][job[job.first_columns.tasks][blockIdx.x].item];
  const u32 height = scan.mcus / scan.mcus_across;
  const u64 middles = u64{0x0001'0001'0001'0001} *
                      first_prediction(job[job.frames][scan.frame].planes.bits, scan.band.shift);
  DcSums carry{};
  for (u32 y = threadIdx.x; y < round_up(height, kColumnThreads); y += kColumnThreads) {
    DcSums row_sums{};
    if (y < height) {
      PixelReader reader(job, scan, y * scan.mcus_across);
      row_sums.restarted = reader.mcu_in_segment == 0 ? 1 : 0;
      for (u32 c = 0; c < scan.blocks_per_mcu; ++c) {
        row_sums.packed |=
            u64{reader.next(job[scan.words], job[job.symbol_tables][scan.plain_table(c)])}
            << 16 * c;
      }
    }
    const auto [before, total] =
        gpu::block_scan<kColumnThreads>(row_sums, DcSums{}, SegmentedSum{});
    if (y < height) {
      const u64 above = row_sums.restarted != 0 ? 0 : SegmentedSum{}(carry, before).packed;
      job[scan.carries][y].packed = add_packed(above, middles);
    }
    carry = SegmentedSum{}(carry, total);
  }
}

// Few runs have category 16, so those are read again, which keeps this check out of the main loop.
__device__ u32 flags_of_category_16(const Job& job, const Scan& scan, u32 mcu, u32 pixels) {
  u32 flags = Report::kCategory16;
  u32 bit = PixelReader(job, scan, mcu).bit;
#pragma unroll 1
  for (u32 i = 0; i < pixels * scan.blocks_per_mcu; ++i) {
    const u32 window = window_at(job[scan.words], bit);
    const Symbol symbol =
        read_symbol(job[job.symbol_tables][scan.plain_table(i % scan.blocks_per_mcu)], window);
    if (symbol.is_category_16() && symbol.cornell_difference(window) == 0x8000) {
      flags |= Report::kExtra32768;
    }
    bit += symbol.length();
  }
  return flags;
}

template <u32 kComponents>
__device__ __forceinline__ void read_run(const Job& job, const Scan& scan, u32 x, u32 y,
                                         u32 (&values)[kComponents][kRunPixels]) {
  const u32 pixels = min(scan.mcus_across - x, kRunPixels);
  const u32 mcu = y * scan.mcus_across + x;
  PixelReader reader(job, scan, mcu);
  const auto read_pixel = [&](u32 i) {
#pragma unroll
    for (u32 c = 0; c < kComponents; ++c) {
      values[c][i] = reader.next(job[scan.words], job[job.symbol_tables][scan.plain_table(c)]);
    }
  };
#pragma unroll
  for (u32 i = 0; i < kRunPixels; ++i) {
    if (i >= pixels) {
      break;
    }
    read_pixel(i);
  }
  u32 flags = Symbol{reader.highest}.is_invalid() ? Report::kInvalidCode : 0;
  if (Symbol{reader.highest}.is_category_16()) {
    flags |= flags_of_category_16(job, scan, mcu, pixels);
  }
  if (reader.bit > reader.segment.end || reader.mcu_in_segment + pixels == scan.mcus_per_segment ||
      mcu + pixels == scan.mcus) {
    flags |= reader.segment.flags_at_end(reader.bit);
    flags |= reader.has_nonstandard_padding(job[scan.words]) ? Report::kNonstandardPadding : 0;
  }
  report_at(job, scan, flags, mcu);
}

// Computes the prefix sums of a whole warp's runs from `carry` on, and updates `carry`.
__device__ __forceinline__ void sum_runs(u32 (&values)[kRunPixels], u32& carry) {
#pragma unroll
  for (u32 i = 1; i < kRunPixels; ++i) {
    values[i] += values[i - 1];
  }
  const auto [before, total] = gpu::warp_prefix_sum(values[kRunPixels - 1]);
#pragma unroll
  for (u32& value : values) {
    value += carry + before;
  }
  carry += total;
}

template <u32 kComponents>
__device__ __forceinline__ void decode_row(const Job& job, const Scan& scan, u32 y) {
  const Frame& frame = job[job.frames][scan.frame];
  const bool sums = scan.predictor == 1;
  u32 carry[kComponents];
  uint4* rows[kComponents];
#pragma unroll
  for (u32 c = 0; c < kComponents; ++c) {
    carry[c] = sums ? static_cast<u32>(job[scan.carries][y].packed >> 16 * c) : 0;
    rows[c] = frame.planes.of[scan.component_of(c)].row<uint4>(job.planes_memory(frame),
                                                               static_cast<int>(y));
  }
  for (u32 first = 0; first * kRunPixels < scan.mcus_across; first += gpu::kWarpSize) {
    const u32 run = first + threadIdx.x % gpu::kWarpSize;
    const bool is_present = run * kRunPixels < scan.mcus_across;
    u32 values[kComponents][kRunPixels] = {};
    if (is_present) {
      read_run(job, scan, run * kRunPixels, y, values);
    }
#pragma unroll
    for (u32 c = 0; c < kComponents; ++c) {
      if (sums) {
        sum_runs(values[c], carry[c]);
      }
      const auto pair = [&](u32 i) { return __byte_perm(values[c][i], values[c][i + 1], 0x5410); };
      if (is_present) {
        rows[c][run] = {pair(0), pair(2), pair(4), pair(6)};
      }
    }
  }
}

// One warp for each row, and one thread for a run of its pixels at a time.
__global__ void __launch_bounds__(kRowsPerBlock* gpu::kWarpSize) decode_rows(Job job) {
  static_assert(kRunPixels * sizeof(u16) == sizeof(uint4));
  const gpu::Task task = job[job.differences.tasks][blockIdx.x];
  const Scan scan = job[job.scans][task.item];
  const u32 y = task.index * kRowsPerBlock + threadIdx.x / gpu::kWarpSize;
  if (y * scan.mcus_across >= scan.mcus) {
    return;
  }
  switch (scan.blocks_per_mcu) {
    case 1:
      decode_row<1>(job, scan, y);
      break;
    case 2:
      decode_row<2>(job, scan, y);
      break;
    case 3:
      decode_row<3>(job, scan, y);
      break;
    default:
      decode_row<4>(job, scan, y);
  }
}

}  // namespace decode_differences_kernel

void decode_differences(const Job& job, Stream stream) {
  using namespace decode_differences_kernel;
  gpu::launch(sum_first_columns, {job.first_columns.count, kColumnThreads}, stream, job);
  gpu::launch(decode_rows,
              {job.differences.count, kRowsPerBlock * gpu::kWarpSize, 0, gpu::Priority::low},
              stream, job);
}

}  // namespace pixrush::jpeg
