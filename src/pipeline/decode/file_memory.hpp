// The host memory into which a call reads its files.
#pragma once

#include <memory>
#include <mutex>

#include "gpu/memory/resources.hpp"
#include "gpu/transfer/staging.hpp"
#include "pipeline/decode/open_files.hpp"

namespace pixrush::pipeline {

// Several files share a buffer, since the threads that read them would queue on the pool's lock.
// This class is thread-safe.
class FileMemory {
 public:
  // `gpu` is the result of Resources::device_for(). Without a GPU, the memory is pageable.
  FileMemory(gpu::Resources& resources, int gpu, size_t max_files)
      : pool_(&resources.pinned_on(gpu)), gpu_(gpu), files_left_(max_files) {}

  // Returns memory that lives as long as `owner`.
  ReadTarget allocate(size_t bytes, std::shared_ptr<gpu::HostBuffer>& owner) {
    constexpr size_t kMaxSharedBytes = 2 * kMiB;
    constexpr size_t kAlignment = 64;
    bytes = round_up(std::max<size_t>(bytes, 1), kAlignment);
    const std::lock_guard lock(mutex_);
    if (bytes > bytes_left_) {
      const gpu::DeviceScope scope(gpu_);
      const size_t files =
          std::clamp<size_t>(kMaxSharedBytes / bytes, 1, std::max<size_t>(files_left_, 1));
      buffer_ = std::make_shared<gpu::HostBuffer>(*pool_, files * bytes);
      next_ = buffer_->data();
      bytes_left_ = files * bytes;
    }
    files_left_ -= std::min<size_t>(files_left_, 1);
    bytes_left_ -= bytes;
    owner = buffer_;
    return {std::exchange(next_, next_ + bytes), owner->is_pinned()};
  }

  OpenFiles open_files;

 private:
  gpu::Pool* pool_;
  int gpu_;
  std::mutex mutex_;
  size_t files_left_;
  std::shared_ptr<gpu::HostBuffer> buffer_;
  u8* next_ = nullptr;
  size_t bytes_left_ = 0;
};

}  // namespace pixrush::pipeline
