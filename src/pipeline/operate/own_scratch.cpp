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
  Buffer& buffer = buffers_.at(static_cast<size_t>(use));
  if (bytes > buffer.bytes) {
    if (capturing) {
      fail(ErrorKind::invalid_argument, "the call needs ", bytes,
           " bytes of the workspace, which cannot grow during a capture; run it once before");
    }
    // The buffer grows by at least half, so that the outgrown ones stay in proportion.
    const size_t grown = std::max(bytes, buffer.bytes + buffer.bytes / 2);
    Storage& storage = *all_.emplace_back(
        std::make_unique<Storage>(resources, Device::cuda(resources->device), grown, gpu::Fence{}));
    storage.share_across_streams();
    buffer = {storage.data(), grown};
    bytes_ += grown;
  }
  return buffer.memory;
}

size_t detail::OwnScratch::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

Workspace::Workspace() : scratch_(std::make_shared<detail::OwnScratch>()) {}

std::size_t Workspace::bytes() const { return scratch_->bytes(); }

}  // namespace pixrush
