// An operator's interface to the pipeline, which handles devices, strides, memory and streams.
#pragma once

#include <limits>
#include <ranges>
#include <span>

#include "core/base.hpp"
#include "core/fail.hpp"
#include "gpu/transfer/launch_plan.hpp"
#include "ops/host.hpp"
#include "pixrush/image_list.hpp"
#include "pixrush/operators.hpp"

namespace pixrush::ops {

using detail::Stack;

// The inputs and outputs, in the memory of the engine that runs. Images are interleaved unless the
// operator takes planes, and a missing image is an empty view. A tensor is an image of bytes, with
// one row for each index of its first axis.
struct Operands {
  std::span<const ImageView> in;
  std::span<const ImageView> out;
  std::span<const ImageView> in_tensors;
  std::span<const ImageView> out_tensors;
  // With a count above 1, each input and output is the first image of a stack. Only plan() gets
  // those, and only from a call that is made through pipeline::map_stacks().
  Stack stack{};
};

// The range [first, end) of a call's independent work items, which are usually its images.
struct ItemRange {
  size_t first;
  size_t end;
};

class Operator : public Polymorphic {
 public:
  virtual void run_on_cpu(const Operands& operands, const Host& host) const = 0;
  // Appends the GPU work for a range of items. If the launch plan needs more memory than the
  // workspace has, it is discarded, and each half of the range is planned instead.
  virtual void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const = 0;
  [[nodiscard]] virtual size_t item_count(const Operands& operands) const {
    return operands.in.size();
  }
  // Returns whether plan() takes an input, or an output, that has a plane for each channel.
  [[nodiscard]] virtual bool takes_planes(size_t /*index*/, bool /*is_output*/) const {
    return false;
  }
};

// Returns the indices of the entries that have an image.
inline auto present_indices(const ImageList& images) {
  return std::views::iota(size_t{0}, images.size()) |
         std::views::filter([&images](size_t index) { return images.ok(index); });
}

// Returns the number of thread blocks for one image. Throws `too_large` if the image's threads
// cannot be counted in 32 bits, as the kernels count them.
inline size_t blocks_for(size_t threads, u32 block_threads) {
  if (threads > std::numeric_limits<u32>::max() - block_threads) {
    fail(ErrorKind::too_large, "an image is too large for the cuda engine: it takes ", threads,
         " threads, which are counted in 32 bits");
  }
  return divide_up(threads, block_threads);
}

}  // namespace pixrush::ops
