// Where results live, who makes them, and in which order.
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
  /// The calling thread's current GPU, or in a call the context's.
  static constexpr Device cuda() { return {true, kNoIndex}; }
  static constexpr Device cuda(int index) { return {true, index}; }
  /// Reads "cpu", "cuda" or "cuda:N", and throws `invalid_argument` for anything else.
  static Device parse(std::string_view text);

  [[nodiscard]] constexpr bool is_cuda() const { return is_cuda_; }
  /// CUDA's number for the GPU, or -1 if none is named.
  [[nodiscard]] constexpr int index() const { return index_; }
  constexpr bool operator==(const Device&) const = default;

 private:
  static constexpr int kNoIndex = -1;
  constexpr Device(bool is_cuda, int index) : is_cuda_(is_cuda), index_(index) {}

  bool is_cuda_;
  int index_;
};

/// Who does the work. A named engine does it or reports that it cannot.
enum class Engine {
  automatic,  ///< Whichever is expected to be done first, or several side by side.
  cpu,        ///< libjpeg-turbo and libpng, threaded over the batch.
  cuda,       ///< pixrush's kernels.
  hardware,   ///< The GPU's JPEG units, through nvJPEG. It only decodes, and is not exact.
};

enum class MemoryKind { pageable, pinned, device };

/// A `cudaStream_t`. Null is CUDA's legacy default stream.
using Stream = CUstream_st*;

struct GpuCensus {
  int count = 0;  ///< GPUs that pixrush can use.
  /// If the machine has a GPU that pixrush cannot use: what is wrong and what to install.
  std::string problem;
};

/// Asks the driver what there is, which starts CUDA. It does not throw where there is no driver.
PIXRUSH_API GpuCensus find_gpus();

PIXRUSH_API std::string to_string(Device device);
PIXRUSH_API std::string_view to_string(Engine engine);
PIXRUSH_API std::string_view to_string(MemoryKind memory);

}  // namespace pixrush
