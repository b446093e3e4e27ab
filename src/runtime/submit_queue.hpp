// Merges the small calls that threads make at the same time into one set of launches.
//
// A server's threads each decode, load or encode one image. The driver serialises their calls, and
// that, not the GPU, would bound the rate.
#pragma once

#include <condition_variable>
#include <mutex>
#include <span>
#include <vector>

#include "core/cancel_token.hpp"
#include "gpu/memory/output_pool.hpp"

namespace pixrush {

class SubmitQueue {
 public:
  using Events = std::span<const gpu::Event* const>;

  // The GPU work of one call.
  class Job : public Polymorphic {
   public:
    // Whether `other` may be in this job's batch.
    [[nodiscard]] virtual bool admits(const Job& other) const = 0;
    // Does the work of a batch, which includes this job, once the events have passed.
    virtual void run(std::span<Job* const> batch, Events events, CancelToken& cancel) = 0;

    // Runs this job by itself.
    void run_alone(const gpu::Fence& fence, CancelToken& cancel) {
      Job* const self = this;
      const gpu::Event* const event = fence.event.get();
      run({&self, 1}, {&event, event != nullptr ? 1U : 0U}, cancel);
    }
  };

  // A larger call keeps the GPU about as busy as the driver, and gains nothing from being merged.
  // A weight is the size of a compressed file that takes as long.
  static constexpr size_t kMaxWeight = kMiB;
  // Planning an image takes a thread as long as staging this much.
  static constexpr size_t kPlanningWeight = 12 << 10;

  // Returns when the job is done, either on this thread or as part of another thread's batch. If a
  // batch of several jobs throws, each runs again alone, so that only the job at fault fails. A few
  // batches run at once.
  void submit(Job& job, const gpu::Fence& fence);

 private:
  struct Request {
    Job* job;
    const gpu::Fence* fence;
    bool fence_passed = false;
    bool is_batched = false;
    bool is_done = false;
    bool batch_failed = false;
    std::condition_variable woken{};
  };

  // Runs the leader's batch, during which the lock is released.
  void lead(Request& leader, std::unique_lock<std::mutex>& lock, CancelToken& cancel);
  // Takes from the queue the leader's request, and all that can join it without waiting for a
  // stream other than their own.
  std::vector<Request*> take_batch(Request& leader);

  std::mutex mutex_;
  std::vector<Request*> waiting_;
  int leaders_ = 0;  // The threads that are executing a batch.
};

}  // namespace pixrush
