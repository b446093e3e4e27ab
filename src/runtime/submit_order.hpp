// The calls that one thread submits reach the GPU in that order.
//
// Left to race, they interleave and so finish together. Their caller, who waits for the oldest,
// then submits the next ones all at once, and the GPU idles while the host prepares them.
#pragma once

#include <chrono>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "core/cancel_token.hpp"
#include "gpu/driver/stream.hpp"

namespace pixrush {

class SubmitOrder {
 public:
  explicit SubmitOrder(std::shared_future<void> earlier) : earlier_(std::move(earlier)) {}

  [[nodiscard]] bool is_next() const { return is_released(earlier_); }
  void wait(CancelToken& cancel) const {
    while (earlier_.valid() &&
           earlier_.wait_for(CancelToken::kPeriod) != std::future_status::ready) {
      cancel.check();
    }
  }
  // Lets the next call go ahead. The destructor does so too.
  void release() { released_ = {}; }

 private:
  friend class SubmitOrders;

  static bool is_released(const std::shared_future<void>& order) {
    return !order.valid() || order.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  std::shared_future<void> earlier_;
  std::promise<void> released_;  // Destroying the promise makes its future ready.
};

// A blocking call has no order.
inline gpu::Wait wait_for(const std::shared_ptr<SubmitOrder>& order) {
  return order ? gpu::Wait::sleeping : gpu::Wait::polling;
}

class SubmitOrders {
 public:
  // Returns the position after the last one that the calling thread took.
  std::shared_ptr<SubmitOrder> take() {
    const std::lock_guard lock(mutex_);
    std::erase_if(last_, [](const auto& entry) { return SubmitOrder::is_released(entry.second); });
    std::shared_future<void>& last = last_[std::this_thread::get_id()];
    auto order = std::make_shared<SubmitOrder>(last);
    last = order->released_.get_future();
    return order;
  }

 private:
  std::mutex mutex_;
  std::map<std::thread::id, std::shared_future<void>> last_;
};

}  // namespace pixrush
