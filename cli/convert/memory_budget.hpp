#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>

namespace pixrush::cli {

// Bytes of memory that threads share.
class Budget {
  struct GiveBack {
    std::size_t bytes;
    void operator()(Budget* budget) const {
      const std::lock_guard lock(budget->mutex_);
      budget->taken_bytes_ -= bytes;
      budget->given_back_.notify_all();
    }
  };

 public:
  using Share = std::unique_ptr<Budget, GiveBack>;

  explicit Budget(std::size_t bytes) : max_bytes_(bytes) {}

  // Waits until there is room, or for more than there ever is, until it would be the only share. So
  // a thread must not have one already.
  [[nodiscard]] Share take(std::size_t bytes) {
    std::unique_lock lock(mutex_);
    given_back_.wait(lock, [&] { return taken_bytes_ == 0 || taken_bytes_ + bytes <= max_bytes_; });
    taken_bytes_ += bytes;
    return {this, GiveBack{bytes}};
  }

 private:
  std::size_t max_bytes_;
  std::size_t taken_bytes_ = 0;
  std::mutex mutex_;
  std::condition_variable given_back_;
};

}  // namespace pixrush::cli
