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
};

// These two return when the pixels are in place.
void decode_on_cpu(const Runtime& runtime, std::span<Item* const> items, const Call& call,
                   const DecodeOptions& options, CancelToken& cancel);
void decode_on_hardware(const Runtime& runtime, std::span<Item* const> items, const Call& call,
                        CancelToken& cancel);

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
  void finish();

 private:
  class SubBatch;

  void prepare_in_sub_batches(std::span<Item* const> items);
  void prepare(std::span<Item* const> items);
  [[nodiscard]] bool is_next_in_order() const { return !call_->order || call_->order->is_next(); }
  void start_oldest();
  void finish_oldest();

  gpu::Resources* resources_;
  const Call* call_;
  std::span<const gpu::Event* const> events_;
  CancelToken* cancel_;
  std::vector<Item*> items_;  // The items, grouped by format.
  // The most workspace that a sub-batch of several files may take.
  size_t max_sub_batch_bytes_;
  TaskGroup task_group_;
  std::deque<std::unique_ptr<SubBatch>> prepared_;
  std::deque<std::unique_ptr<SubBatch>> in_flight_;
};

}  // namespace pixrush::pipeline
