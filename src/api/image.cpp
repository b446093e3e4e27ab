#include "pixrush/image.hpp"

#include "gpu/staging.hpp"
#include "pipeline/storage.hpp"

namespace pixrush {

Image Image::copy(std::optional<Device> device, Stream stream) const {
  gpu::Resources& resources = *storage_->resources();
  Facts facts = facts_;
  facts.device = detail::resolve(device.value_or(facts_.device), resources);
  const bool uses_gpu = facts.device.is_cuda() || facts_.device.is_cuda();
  const gpu::DeviceScope scope(uses_gpu ? resources.device : -1);
  const gpu::Fence fence = uses_gpu ? resources.device_outputs.place_fence(stream) : gpu::Fence{};
  auto storage = std::make_shared<detail::Storage>(storage_->resources(), facts.device,
                                                   view().packed_bytes(), fence);
  facts.view = gpu::packed_at(storage->data(), view());
  if (uses_gpu) {
    gpu::ImageTransfer transfer;
    transfer.add(facts.view, view());
    transfer.run(*resources.lanes.borrow(), *fence.event);
  } else {
    std::vector<gpu::Copy> copies;
    gpu::add_pixel_copies(facts.view, view(), copies);
    ThreadPool this_thread(0);
    gpu::copy_on_host(copies, this_thread);
  }
  return {std::move(facts), std::move(storage)};
}

}  // namespace pixrush
