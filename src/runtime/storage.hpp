#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "gpu/memory/resources.hpp"
#include "pixrush/image.hpp"
#include "pixrush/tensor.hpp"

namespace pixrush::detail {

// The one allocation behind a batch's images, or behind some of its files.
class Storage {
 public:
  // Allocates nothing, for images in the caller's memory.
  explicit Storage(std::shared_ptr<gpu::Resources> resources) : resources_(std::move(resources)) {}
  // Allocates on `device`. On the GPU, the user is assumed to work on the stream of `fence`.
  Storage(std::shared_ptr<gpu::Resources> resources, Device device, size_t bytes,
          const gpu::Fence& fence);
  // Allocates GPU memory that only work on `stream` will write.
  Storage(std::shared_ptr<gpu::Resources> resources, size_t bytes, Stream stream, u64 stream_id);
  // Allocates host memory for files that the GPU has encoded. It is pinned if the pool can spare
  // it.
  Storage(std::shared_ptr<gpu::Resources> resources, size_t bytes);
  ~Storage();

  void share_across_streams() { on_any_stream_ = true; }
  // Declares that a result is complete, and that its holder reports every later use through
  // note_reads() or share_across_streams(). Its memory then need not wait for its call's stream.
  void note_idle() { on_own_stream_ = false; }
  static void note_idle(const Image& image);
  static void note_idle(const Tensor& tensor) { note_idle(tensor.rows_); }
  // Lets the images be dropped while the work that is on the stream so far still reads them.
  static void note_reads(std::span<const Image* const> images, Stream stream,
                         u64 stream_id) noexcept;

  static bool is_shared(const Image& a, const Image& b) { return a.storage_ == b.storage_; }
  // These two let a call fill in a result in place.
  static Image::Facts& facts_of(Image& image) { return image.facts_; }
  static void give(Image& image, std::shared_ptr<Storage> storage) {
    image.storage_ = std::move(storage);
  }

  [[nodiscard]] u8* data() const { return block_.get(); }
  [[nodiscard]] bool is_pinned() const {
    return block_.get_deleter().pool == &resources_->pinned_outputs;
  }
  [[nodiscard]] const std::shared_ptr<gpu::Resources>& resources() const { return resources_; }

  // Returns the same memory as a tensor of another shape with the same first axis.
  static Tensor reshaped(Tensor tensor, std::vector<std::int64_t> shape) {
    tensor.view_.shape = std::move(shape);
    return tensor;
  }

 private:
  void add_reader(const gpu::Fence& fence);

  std::shared_ptr<gpu::Resources> resources_;
  gpu::Block block_;
  bool on_gpu_ = false;
  u64 stream_id_ = 0;
  std::atomic<bool> on_own_stream_ = true;
  std::atomic<bool> on_any_stream_ = false;
  std::mutex mutex_;
  std::vector<gpu::Fence> other_readers_;  // The last read on each other stream.
  int fenced_reads_ = 0;
};

// Gives "cuda" its index. Throws if it is not the context's GPU.
Device resolve(Device device, const gpu::Resources& resources);

}  // namespace pixrush::detail
