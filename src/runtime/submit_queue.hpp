// Merges the small calls that threads make at the same time into one set of launches.
//
// A server's threads each decode one image. The driver serialises their calls, and that, not the
// GPU, would bound the rate.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "gpu/memory/output_pool.hpp"

namespace pixrush {
namespace pipeline {
struct Item;
}

class SubmitQueue {
 public:
  using Items = std::span<pipeline::Item* const>;
  // Decodes the items once the events have passed.
  using Execute = std::function<void(Items, std::span<const gpu::Event* const>)>;

  // Returns when the items are decoded, either by `execute` on this thread or as part of another
  // thread's batch. If a batch throws, all its callers throw. A few calls at a time run at once.
  void submit(Items items, const gpu::Fence& fence, const Execute& execute);

 private:
  struct Request {
    Items items;
    const gpu::Fence* fence;
    bool fence_passed = false;
    bool is_batched = false;
    bool is_done = false;
    std::exception_ptr thrown{};
    std::condition_variable woken{};
  };

  // Takes from the queue the leader's request, and all that can join it without waiting for a
  // stream other than their own.
  std::vector<Request*> take_batch(Request& leader);

  std::mutex mutex_;
  std::vector<Request*> waiting_;
  int leaders_ = 0;  // The threads that are executing a batch.
};

}  // namespace pixrush
