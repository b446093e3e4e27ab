// Writes the zeros that the inflate kernels need after each zlib stream.
#include "formats/tiff/decode/job.hpp"
#include "gpu/device/kernel.cuh"

namespace pixrush::tiff {
namespace pad_streams_kernel {

constexpr u32 kThreads = 256;

// One thread for each byte.
__global__ void __launch_bounds__(kThreads) write_padding(Job job) {
  const u32 index = blockIdx.x * kThreads + threadIdx.x;
  if (const u32 stream = index / flate::kStreamPaddingBytes; stream < job.streams.count) {
    const ChunkJob& chunk = job[job.chunks][job[job.streams.tasks][stream].item];
    job[chunk.data][chunk.data_bytes + index % flate::kStreamPaddingBytes] = 0;
  }
}

}  // namespace pad_streams_kernel

void pad_streams(const Job& job, Stream stream) {
  using namespace pad_streams_kernel;
  gpu::launch(write_padding,
              {divide_up(job.streams.count * flate::kStreamPaddingBytes, kThreads), kThreads},
              stream, job);
}

}  // namespace pixrush::tiff
