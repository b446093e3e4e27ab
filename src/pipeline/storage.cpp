#include "pipeline/storage.hpp"

#include "core/fail.hpp"
#include "gpu/census.hpp"

namespace pixrush::detail {
namespace {

gpu::Block lease_on_host(gpu::Resources& resources, size_t bytes) {
  gpu::Block block = resources.host_outputs.try_lease(bytes);
  if (!block) {
    fail(ErrorKind::out_of_memory, "cannot allocate ", bytes,
         " bytes of host memory for the result");
  }
  return block;
}

}  // namespace

Storage::Storage(std::shared_ptr<gpu::Resources> resources, Device device, size_t bytes,
                 const gpu::Fence& fence)
    : resources_(std::move(resources)),
      block_(device.is_cuda() ? resources_->device_outputs.lease(bytes)
                              : lease_on_host(*resources_, bytes)),
      on_gpu_(device.is_cuda()),
      stream_id_(fence.stream_id) {}

Storage::Storage(std::shared_ptr<gpu::Resources> resources, size_t bytes, Stream stream,
                 u64 stream_id)
    : resources_(std::move(resources)),
      block_(resources_->device_outputs.lease(bytes, stream, stream_id)),
      on_gpu_(true),
      stream_id_(stream_id) {}

Storage::Storage(std::shared_ptr<gpu::Resources> resources, size_t bytes)
    : resources_(std::move(resources)), block_(resources_->pinned_outputs.try_lease(bytes)) {
  if (!block_) {
    block_ = lease_on_host(*resources_, bytes);
  }
}

Storage::~Storage() {
  if (!resources_->process.is_this()) {
    abandon(std::move(block_));
    abandon(std::move(resources_));
  } else if (on_gpu_) {
    resources_->device_outputs.retire(std::move(block_),
                                      on_any_stream_ ? std::nullopt : std::optional(stream_id_));
  }
}

void Storage::note_reader(const Image& image, u64 stream_id) {
  if (image.storage_ && image.storage_->stream_id_ != stream_id) {
    image.storage_->share_across_streams();
  }
}

Device resolve(Device device, const gpu::Resources& resources) {
  if (!device.is_cuda()) {
    return device;
  }
  if (resources.device < 0) {
    gpu::require_gpu(device);  // If there is none to be had, this says why.
    fail(ErrorKind::invalid_argument, "this context was made for the CPU alone");
  }
  if (device.index() >= 0 && device.index() != resources.device) {
    fail(ErrorKind::invalid_argument, "this context serves cuda:", resources.device, ", not ",
         to_string(device));
  }
  return Device::cuda(resources.device);
}

}  // namespace pixrush::detail
