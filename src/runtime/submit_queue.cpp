#include "runtime/submit_queue.hpp"

#include <algorithm>
#include <chrono>

#include "pixrush/error.hpp"

namespace pixrush {
namespace {

// With four leaders, 16 threads decode a quarter less. With sixteen they decode a fifth more, but
// each image costs a third more CPU time.
constexpr int kMaxLeaders = 8;
// The leaders may be held up by their own streams, which must not hold up other threads.
constexpr std::chrono::milliseconds kMaxWait{1};

}  // namespace

void SubmitQueue::submit(Job& job, const gpu::Fence& fence) {
  Request self{&job, &fence, fence.event == nullptr};
  std::unique_lock lock(mutex_);
  if (leaders_ >= kMaxLeaders && !self.fence_passed) {
    lock.unlock();
    self.fence_passed = fence.event->done();
    lock.lock();
  }
  waiting_.push_back(&self);
  self.woken.wait_for(lock, kMaxWait, [&] { return self.is_batched || leaders_ < kMaxLeaders; });
  if (self.is_batched) {
    self.woken.wait(lock, [&] { return self.is_done; });
  } else {
    const std::vector<Request*> batch = take_batch(self);
    ++leaders_;
    lock.unlock();
    std::optional<Error> failure;
    std::exception_ptr thrown;
    try {
      std::vector<Job*> jobs;
      std::vector<const gpu::Event*> events;
      for (const Request* request : batch) {
        jobs.push_back(request->job);
        if (!request->fence_passed) {
          events.push_back(request->fence->event.get());
        }
      }
      CancelToken none;  // Cancelling would stop the other threads' jobs too.
      job.run(jobs, events, none);
    } catch (const Error& error) {
      failure = error;  // Each thread throws a copy of its own.
    } catch (...) {
      thrown = std::current_exception();
    }
    lock.lock();
    --leaders_;
    if (!waiting_.empty()) {
      waiting_.front()->woken.notify_one();
    }
    for (Request* request : batch) {
      request->is_done = true;
      request->thrown = failure ? std::make_exception_ptr(*failure) : thrown;
      request->woken.notify_one();
    }
  }
  if (self.thrown) {
    std::rethrow_exception(self.thrown);
  }
}

std::vector<SubmitQueue::Request*> SubmitQueue::take_batch(Request& leader) {
  const auto on_leaders_stream = [&](const Request* request) {
    return request->fence->event && leader.fence->event &&
           request->fence->stream_id == leader.fence->stream_id;
  };
  const bool by_stream = !leader.fence_passed || std::ranges::all_of(waiting_, on_leaders_stream);
  std::vector<Request*> batch;
  for (Request* request : waiting_) {
    if (request == &leader || ((by_stream ? on_leaders_stream(request) : request->fence_passed) &&
                               leader.job->admits(*request->job))) {
      request->is_batched = true;
      batch.push_back(request);
    }
  }
  std::erase_if(waiting_, [](const Request* request) { return request->is_batched; });
  if (!waiting_.empty() && leaders_ + 1 < kMaxLeaders) {
    waiting_.front()->woken.notify_one();
  }
  return batch;
}

}  // namespace pixrush
