// What a Context holds, for the files that define its calls.
#pragma once

#include "pixrush/context.hpp"
#include "runtime/runtime.hpp"
#include "runtime/submit_order.hpp"

namespace pixrush {

// Without the attribute, a member of an exported class would be exported with it.
struct [[gnu::visibility("hidden")]] Context::State {
  // Each submitted call has a thread, which sleeps while the GPU works. Further calls queue.
  static constexpr int kMaxCallsInFlight = 8;

  explicit State(const ContextOptions& options);

  // Runs work() on a thread of its own, unless it is withdrawn first.
  template <class Work>
  auto submit(Work work) {
    using Result = decltype(work());
    auto promise = std::make_shared<std::promise<Result>>();
    auto claimed = std::make_shared<std::atomic<bool>>(false);
    std::future<Result> result = promise->get_future();
    calls.post([promise, claimed, work = std::move(work)]() mutable {
      if (claimed->exchange(true)) {
        return;
      }
      try {
        promise->set_value(work());
      } catch (...) {
        promise->set_exception(std::current_exception());
      }
    });
    return Pending<Result>(std::move(result), std::move(claimed));
  }

  std::chrono::steady_clock::time_point created_at = std::chrono::steady_clock::now();
  std::chrono::duration<double> creation_time{};  // Finding the GPU is part of CUDA's start-up.
  std::string gpu_problem;
  int threads;
  Runtime runtime;
  SubmitOrders submit_orders;
  // The pool is the last member, so that its calls end before the rest is destroyed.
  ThreadPool calls{kMaxCallsInFlight};
};

}  // namespace pixrush
