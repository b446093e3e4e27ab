// What pixrush and NPP are given to filter.
#pragma once

#include <optional>

#include "bench/contest.hpp"

namespace pixrush::bench::filters {

// The border is `replicate`, the only one that NPP has.
struct Work {
  int side;                    // Of the kernel.
  std::vector<float> weights;  // For a separable kernel, those of either direction.
  bool is_separable;
  Batch in;  // On the GPU, and all alike.
  Batch out;
  Image expected;  // On the host, by the CPU engine.

  [[nodiscard]] const ImageView& in_at(size_t turn) const { return in[turn % in.size()].view(); }
  [[nodiscard]] const ImageView& out_at(size_t turn) const { return out[turn % out.size()].view(); }
};

// Spoils the first output, makes the call that writes it, and returns how far it is from what is
// expected, as a share of the samples' range. So many pixels at each edge do not count.
double largest_error(const Work& work, const Enqueue& enqueue, int margin);

// The fastest of NPP's ways that gives the right picture.
std::unique_ptr<Contender> make_npp(const Work& work);

}  // namespace pixrush::bench::filters
