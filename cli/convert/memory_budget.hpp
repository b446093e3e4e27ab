#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>

namespace pixrush::cli {

// A counting semaphore for the bytes of memory that threads share.
class MemoryBudget {
  struct Release {
    std::size_t bytes;
    void operator()(MemoryBudget* budget) const {
      const std::lock_guard lock(budget->mutex_);
      budget->reserved_bytes_ -= bytes;
      budget->released_.notify_all();
    }
  };

 public:
  using Reservation = std::unique_ptr<MemoryBudget, Release>;

  explicit MemoryBudget(std::size_t bytes) : max_bytes_(bytes) {}

  // Blocks until the bytes are available. A request that exceeds the whole budget waits until
  // nothing else is reserved, so the calling thread must not hold a reservation.
  [[nodiscard]] Reservation reserve(std::size_t bytes) {
    std::unique_lock lock(mutex_);
    released_.wait(lock,
                   [&] { return reserved_bytes_ == 0 || reserved_bytes_ + bytes <= max_bytes_; });
    reserved_bytes_ += bytes;
    return {this, Release{bytes}};
  }

 private:
  std::size_t max_bytes_;
  std::size_t reserved_bytes_ = 0;
  std::mutex mutex_;
  std::condition_variable released_;
};

}  // namespace pixrush::cli
