#include <cstring>

#include "gpu/device/dependent_launch.cuh"
#include "gpu/transfer/launch.hpp"

namespace pixrush::gpu {
namespace upload_by_params_kernel {

// A warp's reads of different parameters are serialised, so many small blocks are the fastest.
constexpr u32 kThreads = kWarpSize;
// A launch takes longer with more bytes of parameters, whether or not they are used. CUDA's limit
// is 32,764 bytes.
constexpr size_t kSmallBytes = 2048;
constexpr size_t kMediumBytes = 12288;
constexpr size_t kLargeBytes = 32512;

template <size_t kBytes>
struct ParamBlock {
  u64 words[kBytes / sizeof(u64)];
};

template <size_t kBytes>
__global__ void __launch_bounds__(kThreads)
    unpack(DependentLaunch start, u64* to, u32 count,
           const __grid_constant__ ParamBlock<kBytes> params) {
  const u32 index = blockIdx.x * kThreads + threadIdx.x;
  const u64 word = index < count ? params.words[index] : 0;
  start.wait();
  if (index < count) {
    to[index] = word;
  }
}

// Uploads up to kBytes, and returns the number of bytes uploaded.
template <size_t kBytes>
size_t send(u8* to, const u8* from, size_t bytes, Stream stream) {
  bytes = bytes < kBytes ? bytes : kBytes;
  ParamBlock<kBytes> params{};
  std::memcpy(params.words, from, bytes);
  const auto count = static_cast<u32>(bytes / sizeof(u64));
  launch_dependent(unpack<kBytes>, user_stream_grid(divide_up(count, kThreads), kThreads), stream,
                   reinterpret_cast<u64*>(to), count, params);
  return bytes;
}

}  // namespace upload_by_params_kernel

void upload_by_params(u8* to, const u8* from, size_t bytes, Stream stream) {
  using namespace upload_by_params_kernel;
  for (size_t sent = 0; sent < bytes;) {
    const size_t left = bytes - sent;
    const auto larger = left <= kMediumBytes ? send<kMediumBytes> : send<kLargeBytes>;
    sent +=
        (left <= kSmallBytes ? send<kSmallBytes> : larger)(to + sent, from + sent, left, stream);
  }
}

}  // namespace pixrush::gpu
