#include "runtime/storage.hpp"

#include "core/fail.hpp"
#include "gpu/driver/devices.hpp"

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
  if (!resources_->process.is_current()) {
    leak(std::move(block_));
    leak(std::move(other_readers_));
    leak(std::move(resources_));
  } else if (on_gpu_) {
    if (on_any_stream_) {
      other_readers_.assign(1, {nullptr, gpu::OutputPool::kAnyStream});
    } else if (on_own_stream_) {
      other_readers_.push_back({nullptr, stream_id_});
    }
    resources_->device_outputs.retire(std::move(block_), std::move(other_readers_));
  }
}

void Storage::note_idle(const Image& image) {
  if (image.storage_) {
    image.storage_->note_idle();
  }
}

void Storage::note_reads(std::span<const Image* const> images, Stream stream,
                         u64 stream_id) noexcept {
  const gpu::Resources* fenced_in = nullptr;  // An event must not outlive its pool.
  gpu::Fence fence;
  for (const Image* image : images) {
    Storage* storage = image->storage_.get();
    if (storage == nullptr || !storage->on_gpu_ || storage->on_any_stream_) {
      continue;
    }
    if (storage->stream_id_ == stream_id) {
      storage->on_own_stream_ = true;
      continue;
    }
    const auto note = [&] {
      if (fenced_in != storage->resources_.get()) {
        fence = storage->resources_->device_outputs.place_fence(stream);
        fenced_in = storage->resources_.get();
      }
      storage->add_reader(fence);
    };
    if (failure_of(note)) {
      storage->share_across_streams();
    }
  }
}

void Storage::add_reader(const gpu::Fence& fence) {
  // An event takes about 2 us of its stream's time, and a long-lived image may be read without end.
  constexpr int kMaxFencedReads = 32;
  const std::lock_guard lock(mutex_);
  std::erase_if(other_readers_,
                [&](const gpu::Fence& earlier) { return earlier.stream_id == fence.stream_id; });
  other_readers_.push_back(fence);
  if (++fenced_reads_ > kMaxFencedReads) {
    share_across_streams();
  }
}

Device resolve(Device device, const gpu::Resources& resources) {
  if (!device.is_cuda()) {
    return device;
  }
  if (resources.device < 0) {
    gpu::require_gpu(device);  // If no GPU can be used, this throws the reason.
    fail(ErrorKind::invalid_argument, "this context was made for the CPU alone");
  }
  if (device.index() >= 0 && device.index() != resources.device) {
    fail(ErrorKind::invalid_argument, "this context serves cuda:", resources.device, ", not ",
         to_string(device));
  }
  return Device::cuda(resources.device);
}

}  // namespace pixrush::detail
