// Runs the kernels of `blend` as a naive port would, with a wait after each kernel.
#pragma once

#include <algorithm>

#include "gpu/memory/pool.hpp"
#include "ops/blend/blender.hpp"

namespace pixrush::ops::blend {

// All images must be on the current GPU.
class ForcedBlending {
 public:
  // Buffers are either kept between calls, or each is allocated from the driver and freed in every
  // call.
  enum class Buffers { kept, allocated };

  explicit ForcedBlending(Buffers buffers) : buffers_(buffers) {}

  void run(const ImageList& images, const BlendOptions& options, const ImageView& out,
           Stream stream) {
    std::vector<ImageView> in;
    for (const ImageList* list : {&images, &options.masks}) {
      for (size_t i = 0; i < list->size(); ++i) {
        in.push_back(list->at(i).view());
      }
    }
    const Blender blender(images, options);
    const Operands operands{in, {&out, 1}, {}, {}};
    Plan plan = blender.plan_of(operands, {0, blender.item_count(operands)});
    std::vector<gpu::Allocation> allocations;
    float* lowest = buffers_ == Buffers::allocated ? allocate_each(plan, allocations) : nullptr;
    gpu::LaunchPlan launches(multiprocessors_);
    Blender::add_launches(std::move(plan), launches, lowest);
    launches.after_each_step(gpu::driver::synchronize_device);
    if (buffers_ == Buffers::allocated) {
      launches.run(gpu::allocate(gpu::MemoryKind::device, launches.bytes()).get(), stream);
      return;
    }
    if (launches.bytes() > kept_bytes_) {
      kept_ = gpu::allocate(gpu::MemoryKind::device, launches.bytes());
      kept_bytes_ = launches.bytes();
    }
    launches.run(kept_.get(), stream);
  }

 private:
  // Allocates each buffer separately, and returns the lowest address. The kernels address all
  // buffers from one base, so the plan gets the buffers' offsets from that address.
  static float* allocate_each(Plan& plan, std::vector<gpu::Allocation>& allocations) {
    plan.for_each_buffer([&](size_t& /*first*/, size_t floats) {
      allocations.push_back(gpu::allocate(gpu::MemoryKind::device, floats * sizeof(float)));
    });
    u8* lowest = allocations.empty() ? nullptr : std::ranges::min_element(allocations)->get();
    const auto address = [](const u8* memory) { return reinterpret_cast<std::uintptr_t>(memory); };
    size_t next = 0;
    plan.for_each_buffer([&](size_t& first, size_t /*floats*/) {
      first = (address(allocations[next++].get()) - address(lowest)) / sizeof(float);
    });
    return reinterpret_cast<float*>(lowest);
  }

  Buffers buffers_;
  int multiprocessors_ = gpu::driver::describe(gpu::driver::current_device()).multiprocessors;
  gpu::Allocation kept_;
  size_t kept_bytes_ = 0;
};

}  // namespace pixrush::ops::blend
