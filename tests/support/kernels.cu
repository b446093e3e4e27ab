#include "gpu/device/async_copy.cuh"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"
#include "gpu/device/store_row.cuh"
#include "gpu/device/tensor_cores.cuh"
#include "support/kernels.hpp"

namespace pixrush::test {
namespace {

__global__ void intrinsics(IntrinsicCase* cases) {
  IntrinsicCase& item = cases[blockIdx.x * blockDim.x + threadIdx.x];
  const int* in = item.in;
  item.packed[0] = gpu::pack_saturated(in[0], in[1], in[2], in[3]);
  item.packed[1] = gpu::plain::pack_saturated(in[0], in[1], in[2], in[3]);
  item.dotted[0] = gpu::dot_bytes(in[0], in[1], in[2]);
  item.dotted[1] = gpu::plain::dot_bytes(in[0], in[1], in[2]);
  item.highest_bits[0] = gpu::highest_bit(in[0]);
  item.highest_bits[1] = gpu::plain::highest_bit(in[0]);
  const uint2 bytes{static_cast<u32>(in[0]), static_cast<u32>(in[1])};
  item.picked[0] = gpu::pick_byte(bytes, in[3] & ~8) & 255;
  item.picked[1] = gpu::plain::pick_byte(bytes, in[3] & ~8);
  item.paired[0][0] = gpu::dot_pair<i16, 0>(in[0], in[1], in[2]);
  item.paired[0][1] = gpu::dot_pair<i16, 1>(in[0], in[1], in[2]);
  item.paired[0][2] = gpu::dot_pair<u16, 0>(in[0], in[1], in[2]);
  item.paired[0][3] = gpu::dot_pair<u16, 1>(in[0], in[1], in[2]);
  item.paired[1][0] = gpu::plain::dot_pair<i16, 0>(in[0], in[1], in[2]);
  item.paired[1][1] = gpu::plain::dot_pair<i16, 1>(in[0], in[1], in[2]);
  item.paired[1][2] = gpu::plain::dot_pair<u16, 0>(in[0], in[1], in[2]);
  item.paired[1][3] = gpu::plain::dot_pair<u16, 1>(in[0], in[1], in[2]);
  item.sign_mask = gpu::sign_mask(static_cast<int>(in[0]));
  item.low_bits[0] = gpu::low_bits(in[0], in[1]);
  item.low_bits[1] = gpu::plain::low_bits(in[0], in[1]);
  constexpr u32 kSmallHalves = 0x83FF83FF;
  const u32 a = in[0] & kSmallHalves;
  const u32 b = in[1] & kSmallHalves;
  item.halves[0][0] = gpu::add_halves(a, b);
  item.halves[0][1] = gpu::subtract_halves(a, b);
  item.halves[0][2] = gpu::abs_less_equal_halves(a, b);
  item.halves[1][0] = gpu::plain::add_halves(a, b);
  item.halves[1][1] = gpu::plain::add_halves(a, b ^ gpu::plain::kHalfSigns);
  item.halves[1][2] = gpu::plain::abs_less_equal_halves(a, b);
}

template <bool kIsSigned>
__device__ void multiply_bytes(u32 (&sums)[2][4], gpu::FragmentA left, gpu::FragmentB right) {
  gpu::multiply_accumulate_bytes<kIsSigned>(sums[0], left, right);
  for (int half = 0; half < 2; ++half) {
    gpu::multiply_accumulate_bytes<kIsSigned>(
        sums[1], uint2{left.words[2 * half], left.words[2 * half + 1]}, right.words[half]);
  }
}

__global__ void lanes(LaneCase* cases) {
  LaneCase& item = cases[threadIdx.x];
  const gpu::FragmentA left{{item.left[0], item.left[1], item.left[2], item.left[3]}};
  const gpu::FragmentB right{{item.right[0], item.right[1]}};
  gpu::multiply_accumulate(item.byte_sums, left, right);
  gpu::multiply_accumulate(item.half_sums, left, right);
  multiply_bytes<false>(item.word_sums[0], left, right);
  multiply_bytes<true>(item.word_sums[1], left, right);
  item.total = gpu::warp_reduce_sum(static_cast<int>(item.right[0] >> 8));
  item.signed_dot = gpu::dot_signed_bytes(item.left[0], item.right[0], -5);
  item.rounded_halves = gpu::round_to_halves(item.values[0], item.values[1]);
  item.rounded_bytes =
      gpu::round_to_bytes(item.values[0], item.values[1], item.values[2], item.values[3]);
  item.quotient = gpu::divide_moderate(item.values[0], item.values[1]);
}

struct Chunks {
  uint4 of[gpu::kWarpSize];
};

__global__ void copy_chunks(uint4* chunks) {
  uint4& item = gpu::shared<Chunks>().of[threadIdx.x];
  item = {~0U, ~0U, ~0U, ~0U};
  gpu::copy_chunk_async(reinterpret_cast<u8*>(&item),
                        reinterpret_cast<size_t>(chunks + threadIdx.x),
                        threadIdx.x % (gpu::kChunkBytes + 1));
  gpu::commit_copies();
  gpu::wait_for_copies<0>();
  chunks[threadIdx.x] = item;
}

__global__ void scan(Affine* values) {
  const auto scanned = gpu::block_scan<kScanThreads>(values[threadIdx.x], Affine{1, 0},
                                                     [](Affine a, Affine b) { return a.then(b); });
  values[threadIdx.x] = scanned.before;
  if (threadIdx.x == 0) {
    values[blockDim.x] = scanned.total;
  }
}

struct alignas(16) Row {
  u8 bytes[512 + gpu::kRowSlackBytes];
};

__global__ void store(u8* to, u32 first, u32 count) {
  auto& row = gpu::shared<Row>();
  for (u32 i = threadIdx.x; i < sizeof row; i += blockDim.x) {
    row.bytes[i] = static_cast<u8>(i);
  }
  __syncthreads();
  if (threadIdx.x < gpu::kRowLanes) {
    gpu::store_row<512>(to, row.bytes, first, count, threadIdx.x);
  }
}

}  // namespace

void run_intrinsics(IntrinsicCase* cases, u32 count, Stream stream) {
  gpu::launch(intrinsics, {count / gpu::kWarpSize, gpu::kWarpSize}, stream, cases);
}

void run_lanes(LaneCase* cases, Stream stream) {
  gpu::launch(lanes, {1, gpu::kWarpSize}, stream, cases);
}

void run_copy_chunks(u8* chunks, Stream stream) {
  gpu::launch(copy_chunks, {1, gpu::kWarpSize}, stream, reinterpret_cast<uint4*>(chunks));
}

void run_block_scan(Affine* values, Stream stream) {
  gpu::launch(scan, {1, kScanThreads}, stream, values);
}

void run_store_row(u8* to, u32 first, u32 count, Stream stream) {
  gpu::launch(store, {1, gpu::kWarpSize}, stream, to, first, count);
}

}  // namespace pixrush::test
