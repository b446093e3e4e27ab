// Copying whole images to, from and within the GPU, whatever their sizes and strides.
#pragma once

#include <vector>

#include "core/cancel_token.hpp"
#include "core/views.hpp"
#include "gpu/memory/resources.hpp"

namespace pixrush::gpu {

// A batch of copies, which must not depend on each other. The number of driver calls grows with the
// bytes, and not with the number of copies.
class Transfer {
 public:
  void add(const PixelCopy& copy, MemoryKind to, MemoryKind from);
  // Makes all copies, and returns when they are complete. If there is a fence, nothing on the GPU
  // or in pinned memory is touched before the fence completes.
  void run(Resources& resources, const Event* fence, CancelToken& cancel) const;

 private:
  std::vector<Copy> direct_;  // The copy engine takes these copies as they are.
  // All other copies are cut into bands.
  std::vector<PixelCopy> on_host_;
  std::vector<PixelCopy> up_;
  std::vector<PixelCopy> down_;
  std::vector<PixelCopy> on_gpu_;
  bool host_touches_pinned_ = false;
};

}  // namespace pixrush::gpu
