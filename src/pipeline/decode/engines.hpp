// The engines, as a call sees them. Each takes items whose targets have their memory, and leaves in
// each item its warning or its error.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "pipeline/decode/item.hpp"
#include "runtime/submit_order.hpp"

namespace pixrush::pipeline {

// What the items of one call have in common.
struct Call {
  bool on_gpu = false;                     // Whether the pixels are to be there.
  std::vector<gpu::MemoryKind> out_kinds;  // Of the caller's memory, if it gave any.
  gpu::Fence fence;  // They are written after its event. New memory needs none.
  std::shared_ptr<SubmitOrder>
      order;  // If the call was submitted. Otherwise its caller is waiting.
  formats::Decoders decoders{};
};

// These two return when the pixels are in place.
void decode_on_cpu(const Runtime& runtime, std::span<Item* const> items, const Call& call,
                   const DecodeOptions& options, CancelToken& cancel);
void decode_on_hardware(const Runtime& runtime, std::span<Item* const> items, const Call& call,
                        CancelToken& cancel);

// Works through items in parts, each on a stream of its own, so that one part's upload overlaps
// another's kernels. The destructor waits for what is still in flight.
class CudaEngine {
 public:
  // Pixels on the GPU are written after `events`, which must outlive the engine.
  CudaEngine(const Runtime& runtime, const Call& call, std::span<const gpu::Event* const> events,
             CancelToken& cancel);
  CudaEngine(const CudaEngine&) = delete;
  CudaEngine& operator=(const CudaEngine&) = delete;
  ~CudaEngine();

  // Called once. Waits only for its own staging, and as far as the workspace is short. The items
  // must live until finish().
  void enqueue(std::span<Item* const> items);
  void finish();

 private:
  class Part;

  void prepare_in_parts(std::span<Item* const> items);
  void prepare(std::span<Item* const> items);
  [[nodiscard]] bool turn_has_come() const { return !call_->order || call_->order->has_come(); }
  void start_oldest();
  void finish_oldest();

  gpu::Resources* resources_;
  const Call* call_;
  std::span<const gpu::Event* const> events_;
  CancelToken* cancel_;
  std::vector<Item*> items_;  // Those of one format are together.
  size_t max_part_bytes_;     // Of the workspace, for a part of several files.
  TaskGroup task_group_;
  std::deque<std::unique_ptr<Part>> prepared_;
  std::deque<std::unique_ptr<Part>> in_flight_;
};

}  // namespace pixrush::pipeline
