// `track` with a team of the caller's choice, for tests and the benchmark.
#pragma once

#include "gpu/pool.hpp"
#include "ops/features/follower.hpp"

namespace pixrush::ops::features {

// Of one pair, with everything on the current GPU. It serves one stream.
class ForcedFollowing {
 public:
  // `out` is the memory for the three tensors of a Flow.
  void run(const ImageView& before, const ImageView& after, const TensorView& points,
           const TrackOptions& options, Team team, std::span<const TensorView> out, Stream stream) {
    const ImageList first(before);
    const ImageList second(after);
    const ImageView images[] = {before, after};
    const ImageView tensors[] = {{points.data}, {out[0].data}, {out[1].data}, {out[2].data}};
    gpu::Script script(multiprocessors_);
    Follower(first, second, points, options, team)
        .plan({images, {}, std::span(tensors).first(1), std::span(tensors).subspan(1)}, {0, 1},
              script);
    if (script.bytes() > bytes_) {
      gpu::driver::synchronize_device();
      bytes_ = script.bytes();
      memory_ = gpu::allocate(gpu::MemoryKind::device, bytes_);
    }
    script.run(memory_.get(), stream);
  }

 private:
  int multiprocessors_ = gpu::driver::describe(gpu::driver::current_device()).multiprocessors;
  gpu::Allocation memory_;
  size_t bytes_ = 0;
};

}  // namespace pixrush::ops::features
