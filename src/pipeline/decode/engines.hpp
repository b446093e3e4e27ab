// The engines that decode. Each takes items whose targets have their memory, and leaves a warning
// or an error in each item.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "pipeline/decode/item.hpp"
#include "runtime/submit_order.hpp"

namespace pixrush::pipeline {

// The state that the items of one call share.
struct Call {
  bool on_gpu = false;                // Whether the pixels must end on the GPU.
  std::vector<MemoryKind> out_kinds;  // Where the caller's outputs are, if any.
  // The caller's outputs are written after this fence's event. New memory needs no event.
  gpu::Fence fence;
  std::shared_ptr<SubmitOrder> order;  // A blocking call has no order.
  formats::Decoders decoders{};
  // Sub-batches of the calls that have this limit start only while their workspaces stay within it.
  std::optional<size_t> max_running_bytes{};
};

// Whether the items may join other threads' calls in the SubmitQueue.
inline bool is_mergeable(std::span<Item* const> items, const Call& call) {
  return call.on_gpu && !call.order && !items.empty() &&
         weight_of(items) + items.size() * SubmitQueue::kPlanningWeight <= SubmitQueue::kMaxWeight;
}

// These two return when the pixels are in place.
void decode_on_cpu(const Runtime& runtime, std::span<Item* const> items, const Call& call,
                   const DecodeOptions& options, CancelToken& cancel);
void decode_on_hardware(const Runtime& runtime, std::span<Item* const> items, const Call& call,
                        CancelToken& cancel);

// Host memory in which the CPU engine decodes items whose targets are on the GPU. The targets need
// no memory until the upload.
class StagedPixels {
 public:
  static size_t bytes_for(std::span<Item* const> items);

  StagedPixels(const Runtime& runtime, std::span<Item* const> items);

  [[nodiscard]] std::span<const ImageView> views() const { return views_; }
  [[nodiscard]] MemoryKind memory() const {
    return buffer_.is_pinned() ? MemoryKind::pinned : MemoryKind::pageable;
  }

  void decode(const DecodeOptions& options, CancelToken& cancel);
  // Copies those decoded items that are wanted to their targets, and returns when they are there.
  void upload(const std::function<bool(Item*)>& wanted, const gpu::Event* fence,
              CancelToken& cancel) const;

 private:
  const Runtime* runtime_;
  std::vector<Item*> items_;
  gpu::HostBuffer buffer_;
  std::vector<ImageView> views_;
};

// Decodes items in sub-batches, each on its own stream, so that one's upload overlaps another's
// kernels. The destructor waits for the work that is still in flight.
class CudaEngine {
 public:
  // Pixels on the GPU are written after `events`, which must outlive the engine.
  CudaEngine(const Runtime& runtime, const Call& call, std::span<const gpu::Event* const> events,
             CancelToken& cancel);
  CudaEngine(const CudaEngine&) = delete;
  CudaEngine& operator=(const CudaEngine&) = delete;
  ~CudaEngine();

  // Call this once. It waits only for its own staging, and for the workspace if that is full. The
  // items must live until finish().
  void enqueue(std::span<Item* const> items);
  // Makes the later work on `stream` wait for the enqueued pixels. If those take long, this thread
  // waits for them instead.
  void precede(Stream stream);
  void finish();

 private:
  class SubBatch;

  int share_of_multiprocessors(std::span<Item* const> items);
  void prepare_next();
  void split_or_fail(std::span<Item* const> items, const Error& error);
  void start_oldest();
  void finish_oldest();

  gpu::Resources* resources_;
  const Call* call_;
  std::span<const gpu::Event* const> events_;
  CancelToken* cancel_;
  // The most workspace that a sub-batch of several files may take.
  size_t max_sub_batch_bytes_;
  TaskGroup task_group_;
  size_t planned_ = 0;
  size_t weight_ = 0;
  size_t weight_planned_ = 0;
  std::deque<std::vector<Item*>>
      waiting_;  // The items of the sub-batches that are not yet planned.
  std::deque<std::unique_ptr<SubBatch>> prepared_;
  std::deque<std::unique_ptr<SubBatch>> in_flight_;
};

}  // namespace pixrush::pipeline
