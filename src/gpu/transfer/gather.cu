#include "gpu/device/store_row.cuh"
#include "gpu/transfer/launch.hpp"

namespace pixrush::gpu {
namespace gather_kernel {

constexpr u32 kThreads = 256;
// Sixteen blocks saturate PCIe. Many more would only take SMs from other streams' kernels.
constexpr u32 kMaxBlocks = 32;
constexpr u32 kVector = sizeof(uint4);
constexpr u32 kVectorsPerThread = kGatherSliceBytes / kVector / kThreads;
constexpr u32 kRowBytes = kGatherSliceBytes / (kThreads / kRowLanes);

struct alignas(16) Buffer {
  GatherSlice slice;
  alignas(16) u8 bytes[kGatherSliceBytes + kRowSlackBytes];
};

// A block copies one slice at a time. Reads are aligned to the source, and writes to the workspace.
__global__ void __launch_bounds__(kThreads)
    gather_slices(const GatherSlice* slices, u32 count, Workspace workspace) {
  auto& buffer = shared<Buffer>();
  for (u32 index = blockIdx.x; index < count; index += gridDim.x) {
    if (threadIdx.x == 0) {
      buffer.slice = slices[index];
    }
    __syncthreads();
    const GatherSlice slice = buffer.slice;
    const u32 begin = reinterpret_cast<size_t>(slice.from) % kGatherSliceBytes;
    const u32 end = begin + slice.bytes;
    const auto source = [&](u32 at) { return slice.from + (at - begin); };

    // No byte outside the source may be read, so its unaligned ends are read byte by byte.
    uint4 vectors[kVectorsPerThread] = {};
#pragma unroll
    for (u32 i = 0; i < kVectorsPerThread; ++i) {
      const u32 at = (i * kThreads + threadIdx.x) * kVector;
      if (at >= begin && at + kVector <= end) {
        vectors[i] = *reinterpret_cast<const uint4*>(source(at));
      }
    }
    const u32 edge =
        (threadIdx.x < kVector ? begin : end) / kVector * kVector + threadIdx.x % kVector;
    const bool has_edge =
        threadIdx.x < 2 * kVector && edge >= begin && edge < end &&
        (threadIdx.x < kVector ? begin % kVector != 0 : end / kVector * kVector >= begin);
    const u8 edge_byte = has_edge ? *source(edge) : 0;
#pragma unroll
    for (u32 i = 0; i < kVectorsPerThread; ++i) {
      reinterpret_cast<uint4*>(buffer.bytes)[i * kThreads + threadIdx.x] = vectors[i];
    }
    __syncthreads();
    if (has_edge) {
      buffer.bytes[edge] = edge_byte;
    }
    __syncthreads();

    const u32 done = threadIdx.x / kRowLanes * kRowBytes;
    if (done < slice.bytes) {
      store_row<kRowBytes>(workspace[slice.to] + done, buffer.bytes, begin + done,
                           min(slice.bytes - done, kRowBytes), threadIdx.x % kRowLanes);
    }
  }
}

}  // namespace gather_kernel

void gather(const GatherSlice* slices, u32 count, Workspace workspace, Stream stream) {
  using namespace gather_kernel;
  launch(gather_slices, {count < kMaxBlocks ? count : kMaxBlocks, kThreads}, stream, slices, count,
         workspace);
}

}  // namespace pixrush::gpu
