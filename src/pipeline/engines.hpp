// The engines, as a call sees them. Each takes items whose targets have their memory, and leaves in
// each item its warning or its error.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "pipeline/item.hpp"

namespace pixrush::pipeline {

// What the items of one call have in common.
struct Destination {
  bool on_gpu = false;
  gpu::Fence fence;  // Pixels on the GPU are written after it.
};

// Returns when the pixels are in place.
void decode_on_cpu(const Services& services, std::span<Item* const> items, const Destination& destination, bool partial);

// Why the kernels do not take an item, if they do not.
std::optional<Error> cuda_refusal(const Item& item);

// Works through items in parts, each on a stream of its own, so that one part's upload overlaps
// another's kernels. The destructor waits for what is still in flight.
class CudaEngine {
 public:
  CudaEngine(const Services& services, const Destination& destination);
  CudaEngine(const CudaEngine&) = delete;
  CudaEngine& operator=(const CudaEngine&) = delete;
  ~CudaEngine();

  // Waits only as far as the workspace is short. `items` must live until finish().
  void enqueue(std::span<Item* const> items);
  void finish();

 private:
  class Part;

  void enqueue_part(std::span<Item* const> items);
  gpu::Block lease_workspace(size_t bytes);
  void finish_oldest();

  const Services* services_;
  const Destination* destination_;
  std::deque<std::unique_ptr<Part>> in_flight_;
};

}  // namespace pixrush::pipeline
