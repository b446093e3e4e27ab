// Copying and inspecting whole images on the host and the GPU, whatever their sizes and strides.
#pragma once

#include <span>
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

// Returns the bitwise OR of each view's samples. If that is `enough` or more, the result may be any
// value from `enough` on. All views have pixels, of `uint8` or `uint16`, and are all on the GPU or
// all on the host.
std::vector<u32> used_bits(Resources& resources, std::span<const ImageView> views, bool on_gpu,
                           u32 enough, CancelToken& cancel);

}  // namespace pixrush::gpu
