#include "pipeline/operate/own_scratch.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "pixrush/operators.hpp"

namespace pixrush {

u8* detail::OwnScratch::take(Use use, size_t bytes,
                             const std::shared_ptr<gpu::Resources>& resources, bool capturing) {
  const std::lock_guard lock(mutex_);
  if (!all_.empty() && all_.front()->resources()->device != resources->device) {
    fail(ErrorKind::invalid_argument,
         "the workspace is on cuda:", all_.front()->resources()->device,
         ", and this context serves cuda:", resources->device);
  }
  Stretch& stretch = stretches_.at(static_cast<size_t>(use));
  if (bytes > stretch.bytes) {
    if (capturing) {
      fail(ErrorKind::invalid_argument, "the call needs ", bytes,
           " bytes of the workspace, which cannot grow during a capture; run it once before");
    }
    // By half at least, so that what was outgrown stays in proportion.
    const size_t roomy = std::max(bytes, stretch.bytes + stretch.bytes / 2);
    Storage& storage = *all_.emplace_back(
        std::make_unique<Storage>(resources, Device::cuda(resources->device), roomy, gpu::Fence{}));
    storage.share_across_streams();
    stretch = {storage.data(), roomy};
    bytes_ += roomy;
  }
  return stretch.memory;
}

size_t detail::OwnScratch::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

Workspace::Workspace() : scratch_(std::make_shared<detail::OwnScratch>()) {}

std::size_t Workspace::bytes() const { return scratch_->bytes(); }

}  // namespace pixrush
