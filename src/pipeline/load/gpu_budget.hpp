// Bounds the GPU memory of the batches that a loader has under way.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "core/base.hpp"
#include "core/cancel_token.hpp"

namespace pixrush::pipeline {

// Batches get one kind of memory in order. The two oldest always get it, so that the GPU works on
// one while the other is delivered.
class GpuBudget : public std::enable_shared_from_this<GpuBudget> {
 public:
  // One batch's place in the order. Destroying it returns the batch's memory.
  class Share {
   public:
    explicit Share(std::shared_ptr<GpuBudget> budget) : budget_(std::move(budget)) {
      const std::lock_guard lock(budget_->mutex_);
      bytes_ = budget_->uses_.emplace(budget_->uses_.end());
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      const std::lock_guard lock(budget_->mutex_);
      budget_->uses_.erase(bytes_);
      budget_->changed_.notify_all();
    }

    [[nodiscard]] size_t max_bytes() const { return budget_->max_bytes_; }

    // Waits until the batch fits.
    void take(size_t bytes, CancelToken& cancel) {
      std::unique_lock lock(budget_->mutex_);
      while (!budget_->changed_.wait_for(lock, CancelToken::kPeriod, [&] { return fits(bytes); })) {
        cancel.check();
      }
      *bytes_ = bytes;
      budget_->changed_.notify_all();
    }

   private:
    [[nodiscard]] bool fits(size_t bytes) const {
      Uses& uses = budget_->uses_;
      for (const std::optional<size_t>& use : uses) {
        bytes += use.value_or(0);
      }
      return std::distance(uses.begin(), bytes_) < 2 ||
             (std::prev(bytes_)->has_value() && bytes <= budget_->max_bytes_);
    }

    using Uses = std::list<std::optional<size_t>>;
    std::shared_ptr<GpuBudget> budget_;
    Uses::iterator bytes_;
  };

  explicit GpuBudget(size_t max_bytes) : max_bytes_(max_bytes) {}

  std::shared_ptr<Share> add_batch() { return std::make_shared<Share>(shared_from_this()); }

 private:
  size_t max_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // The bytes of each batch, oldest first. A batch that has not had its turn has no value.
  std::list<std::optional<size_t>> uses_;
};

// What one batch of a loader may hold. It takes each kind of memory as late as it can: the pixels
// once its files are read, the workspace as its kernels start, and the result when it is resized.
struct BatchBudget {
  std::shared_ptr<GpuBudget::Share> pixels;
  std::optional<size_t> workspace_bytes;  // This is for all batches together.
  std::shared_ptr<GpuBudget::Share> result;
};

}  // namespace pixrush::pipeline
