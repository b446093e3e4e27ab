#include "runtime/copy.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "gpu/transfer/transfer.hpp"
#include "pixel/plane_views.hpp"
#include "runtime/placing.hpp"

namespace pixrush {

std::vector<std::optional<Image>> copy_images(const std::shared_ptr<gpu::Resources>& resources,
                                              std::span<const std::optional<Image>> images,
                                              Device device, const TransferOptions& options) {
  const int gpu = resources->device_for(device.is_cuda());
  const gpu::DeviceScope scope(gpu);
  std::vector<gpu::MemoryKind> to =
      locate_outputs(*resources, options.out, images.size(), device.is_cuda());
  to.resize(images.size(), device.is_cuda() ? gpu::MemoryKind::device : gpu::MemoryKind::pageable);
  std::vector<gpu::MemoryKind> from(images.size());
  std::vector<Image::Facts> copies(images.size());
  std::vector<ImageView*> to_place;
  std::vector<ImageView> inputs;
  ViewLocator locate(*resources);
  for (size_t i = 0; i < images.size(); ++i) {
    const std::optional<Image>& image = images[i];
    if (!image) {
      continue;
    }
    from[i] = locate(*image, i);
    copies[i] = image->facts();
    copies[i].device = device;
    if (options.out.empty()) {
      to_place.push_back(&copies[i].view);
    } else if (const auto mismatch = failure_of([&] {
                 check_output_shape(image->view(), options.out[i]);
                 pixel::check_plane_strides(options.out[i], image->mode());
               })) {
      throw Error(*mismatch, i, concat("image ", i));
    } else {
      copies[i].view = options.out[i];
      inputs.push_back(image->view());
    }
  }
  check_disjoint(inputs, options.out);

  // A copy from pageable memory into new memory need not wait for any stream.
  const bool follows_stream =
      !options.out.empty() ||
      std::ranges::count(from, gpu::MemoryKind::pageable) < std::ssize(from);
  gpu::Fence fence;
  if (gpu >= 0) {
    fence = follows_stream ? resources->device_outputs.place_fence(options.stream)
                           : resources->device_outputs.fence_pending_frees(options.stream);
  }
  const auto storage = place_together(resources, to_place, device, fence);
  gpu::Transfer transfer;
  std::vector<std::optional<Image>> results(images.size());
  for (size_t i = 0; i < images.size(); ++i) {
    if (const std::optional<Image>& image = images[i]) {
      transfer.add({copies[i].view, image->view()}, to[i], from[i]);
      results[i].emplace(std::move(copies[i]), storage);
    }
  }
  CancelToken::watch(options.poll, [&](CancelToken& cancel) {
    transfer.run(*resources, fence.event.get(), cancel);
  });
  return results;
}

}  // namespace pixrush
