#pragma once

#include <atomic>
#include <memory>

#include "gpu/resources.hpp"
#include "pixrush/image.hpp"

namespace pixrush::detail {

// The one allocation behind a batch's images, or behind some of its files.
class Storage {
 public:
  // For images in the caller's memory.
  explicit Storage(std::shared_ptr<gpu::Resources> resources) : resources_(std::move(resources)) {}
  // On the GPU, the user is taken to work on the stream of `fence`.
  Storage(std::shared_ptr<gpu::Resources> resources, Device device, size_t bytes,
          const gpu::Fence& fence);
  // GPU memory that only work on `stream` will write.
  Storage(std::shared_ptr<gpu::Resources> resources, size_t bytes, Stream stream, u64 stream_id);
  // For files that the GPU hands back: pinned if the pool can spare it.
  Storage(std::shared_ptr<gpu::Resources> resources, size_t bytes);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  void share_across_streams() { on_any_stream_ = true; }
  // Lets the image be dropped while that stream still reads it.
  static void note_reader(const Image& image, u64 stream_id);

  static bool is_shared(const Image& a, const Image& b) { return a.storage_ == b.storage_; }
  // For a result that is put together in place.
  static Image::Facts& facts_of(Image& image) { return image.facts_; }
  static void give(Image& image, std::shared_ptr<Storage> storage) {
    image.storage_ = std::move(storage);
  }

  [[nodiscard]] u8* data() const { return block_.get(); }
  [[nodiscard]] const std::shared_ptr<gpu::Resources>& resources() const { return resources_; }

 private:
  std::shared_ptr<gpu::Resources> resources_;
  gpu::Block block_;
  bool on_gpu_ = false;
  u64 stream_id_ = 0;
  std::atomic<bool> on_any_stream_ = false;
};

// Gives "cuda" its index. Throws if it is not the context's GPU.
Device resolve(Device device, const gpu::Resources& resources);

}  // namespace pixrush::detail
