// Small calls that threads make at the same time share one set of launches.
//
// A server's threads each decode one image. The driver takes their dozen calls one at a time, and
// that, not the GPU, would bound the rate.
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
using pipeline::Item;

class SubmitQueue {
 public:
  // Decodes items once the events have passed.
  using Drive = std::function<void(std::span<Item* const>, std::span<const gpu::Event* const>)>;

  // Returns when `drive` has done the items, on this thread or with another's. If it throws, so do
  // all whose items it had. Up to a few calls at a time go alone, and at once.
  void ride(std::span<Item* const> items, const gpu::Fence& fence, const Drive& drive);

 private:
  struct Rider {
    std::span<Item* const> items;
    const gpu::Fence* fence;
    bool fence_passed = false;
    bool picked_up = false;
    bool arrived = false;
    std::exception_ptr thrown{};
    std::condition_variable woken{};
  };

  // The driver, and those who can go with it without waiting for a stream other than their own.
  std::vector<Rider*> pick_up(Rider& driver);

  std::mutex mutex_;
  std::vector<Rider*> waiting_;
  int drivers_ = 0;
};

}  // namespace pixrush
