// Devices, engines, kinds of memory and streams.
#pragma once

#include <string>
#include <string_view>

#include "pixrush/export.h"

struct CUstream_st;

namespace pixrush {

/// Where pixels live: host memory, or one GPU.
class PIXRUSH_API Device {
 public:
  static constexpr Device cpu() { return {false, kNoIndex}; }
  /// Names the calling thread's current GPU or, in a call's options, the context's GPU.
  static constexpr Device cuda() { return {true, kNoIndex}; }
  static constexpr Device cuda(int index) { return {true, index}; }
  /// Reads "cpu", "cuda" or "cuda:N", and throws `invalid_argument` for anything else.
  static Device parse(std::string_view text);

  [[nodiscard]] constexpr bool is_cuda() const { return is_cuda_; }
  /// Returns CUDA's index of the GPU, or -1 if no particular GPU is named.
  [[nodiscard]] constexpr int index() const { return index_; }
  constexpr bool operator==(const Device&) const = default;

 private:
  static constexpr int kNoIndex = -1;
  constexpr Device(bool is_cuda, int index) : is_cuda_(is_cuda), index_(index) {}

  bool is_cuda_;
  int index_;
};

/// The implementation that runs a call. A named engine does the work or reports that it cannot.
enum class Engine {
  automatic,  ///< The engine that is expected to finish first, or several side by side.
  cpu,        ///< libjpeg-turbo and libpng, threaded over the batch.
  cuda,       ///< pixrush's kernels.
  hardware,   ///< The GPU's JPEG units, through nvJPEG. They only decode, and are not exact.
};

enum class MemoryKind { pageable, pinned, device };

/// A `cudaStream_t`. Null is CUDA's legacy default stream.
using Stream = CUstream_st*;

struct GpuCensus {
  int count = 0;  ///< The number of GPUs that pixrush can use.
  /// If the machine has a GPU that pixrush cannot use, this says what is wrong and what to install.
  std::string problem;
};

/// Asks the driver for the GPUs, which starts CUDA. A missing driver throws nothing.
PIXRUSH_API GpuCensus find_gpus();

PIXRUSH_API std::string to_string(Device device);
PIXRUSH_API std::string_view to_string(Engine engine);
PIXRUSH_API std::string_view to_string(MemoryKind memory);

}  // namespace pixrush
