#include "runtime/submit_queue.hpp"

#include <algorithm>
#include <chrono>
#include <exception>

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
  CancelToken none;  // Cancelling would stop the other threads' jobs too.
  if (self.is_batched) {
    self.woken.wait(lock, [&] { return self.is_done; });
  } else {
    lead(self, lock, none);
  }
  lock.unlock();
  if (self.batch_failed) {
    job.run_alone(fence, none);
  }
}

void SubmitQueue::lead(Request& leader, std::unique_lock<std::mutex>& lock, CancelToken& cancel) {
  const std::vector<Request*> batch = take_batch(leader);
  ++leaders_;
  lock.unlock();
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
    leader.job->run(jobs, events, cancel);
  } catch (...) {
    thrown = std::current_exception();
  }
  lock.lock();
  --leaders_;
  if (!waiting_.empty()) {
    waiting_.front()->woken.notify_one();
  }
  if (thrown && batch.size() == 1) {
    std::rethrow_exception(thrown);
  }
  for (Request* request : batch) {
    request->is_done = true;
    request->batch_failed = thrown != nullptr;
    request->woken.notify_one();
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
