// Copying whole images to, from and within the GPU, whatever their sizes and strides.
#pragma once

#include <vector>

#include "core/cancel_token.hpp"
#include "core/views.hpp"
#include "gpu/memory/resources.hpp"

namespace pixrush::gpu {

// The copies must not depend on each other. The driver's calls grow with their bytes, and not with
// their number.
class Transfer {
 public:
  void add(const PixelCopy& copy, MemoryKind to, MemoryKind from);
  // Touches nothing on the GPU or in pinned memory before `fence`, if there is one. Returns when
  // all is copied.
  void run(Resources& resources, const Event* fence, CancelToken& cancel) const;

 private:
  std::vector<Copy> direct_;  // The copy engine takes these as they are.
  // All others are in bands.
  std::vector<PixelCopy> on_host_;
  std::vector<PixelCopy> up_;
  std::vector<PixelCopy> down_;
  std::vector<PixelCopy> on_gpu_;
  bool host_touches_pinned_ = false;
};

}  // namespace pixrush::gpu
