// The inputs and outputs of a filter case, which pixrush and NPP share.
#pragma once

#include "bench/measure/stream_loop.hpp"

namespace pixrush::bench::filters {

// The border mode is `replicate`, the only one that NPP has.
struct FilterWorkload {
  int kernel_size;             // The kernel's width and height.
  std::vector<float> weights;  // A separable kernel uses these in both directions.
  bool is_separable;
  Batch in;  // Copies of one image on the GPU.
  Batch out;
  Image expected;  // The CPU engine's result, on the host.

  [[nodiscard]] const ImageView& in_at(size_t iteration) const {
    return in[iteration % in.size()].view();
  }
  [[nodiscard]] const ImageView& out_at(size_t iteration) const {
    return out[iteration % out.size()].view();
  }
};

// Clears the first output, runs the call that writes it, and returns the largest difference from
// the expected image as a fraction of the samples' range. It ignores `margin` pixels at each edge.
double max_error(const FilterWorkload& workload, const Enqueue& enqueue, int margin);

// Returns the fastest sequence of NPP calls that gives the correct image.
std::unique_ptr<Implementation> make_npp(const FilterWorkload& workload);

}  // namespace pixrush::bench::filters
