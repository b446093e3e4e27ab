// Runs `track` with the kernel that the caller chooses: a warp or one thread for each point.
#pragma once

#include "gpu/memory/pool.hpp"
#include "ops/features/optical_flow.hpp"

namespace pixrush::ops::features {

// Tracks points between one pair of images. All data must be on the current GPU, and an instance
// may be used on only one stream.
class ForcedTracking {
 public:
  // `out` is the memory for the three tensors of a Flow.
  void run(const ImageView& before, const ImageView& after, const TensorView& points,
           const TrackOptions& options, ThreadGroup group, std::span<const TensorView> out,
           Stream stream) {
    const ImageList first(before);
    const ImageList second(after);
    const ImageView images[] = {before, after};
    const ImageView tensors[] = {{points.data}, {out[0].data}, {out[1].data}, {out[2].data}};
    gpu::LaunchPlan launches(multiprocessors_);
    OpticalFlow(first, second, points, options, group)
        .plan({images, {}, std::span(tensors).first(1), std::span(tensors).subspan(1)}, {0, 1},
              launches);
    if (launches.bytes() > bytes_) {
      gpu::driver::synchronize_device();
      bytes_ = launches.bytes();
      memory_ = gpu::allocate(gpu::MemoryKind::device, bytes_);
    }
    launches.run(memory_.get(), stream);
  }

 private:
  int multiprocessors_ = gpu::driver::describe(gpu::driver::current_device()).multiprocessors;
  gpu::Allocation memory_;
  size_t bytes_ = 0;
};

}  // namespace pixrush::ops::features
