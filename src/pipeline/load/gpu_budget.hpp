// Bounds the GPU memory of the batches that a loader has under way.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>

#include "core/base.hpp"
#include "core/cancel_token.hpp"

namespace pixrush::pipeline {

// Batches get their memory in order, once they have read their files. The two oldest always get it,
// so that the GPU works on one while the other is delivered.
class GpuBudget : public std::enable_shared_from_this<GpuBudget> {
 private:
  struct Use {
    bool has_had_turn = false;
    size_t result_bytes = 0;
    size_t scratch_bytes = 0;
  };

 public:
  // One batch's place in the order. Destroying it returns the batch's memory.
  class Share {
   public:
    explicit Share(std::shared_ptr<GpuBudget> budget) : budget_(std::move(budget)) {
      budget_->change([this] { use_ = budget_->uses_.emplace(budget_->uses_.end()); });
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      budget_->change([this] { budget_->uses_.erase(use_); });
    }

    // Waits until the batch fits.
    void take(size_t result_bytes, size_t scratch_bytes, CancelToken& cancel) {
      std::unique_lock lock(budget_->mutex_);
      while (!budget_->changed_.wait_for(lock, CancelToken::kPeriod,
                                         [&] { return fits(result_bytes + scratch_bytes); })) {
        cancel.check();
      }
      *use_ = {true, result_bytes, scratch_bytes};
      budget_->changed_.notify_all();
    }

    // Call this when the batch is loaded, even if it took nothing.
    void keep_only_result() {
      budget_->change([this] { *use_ = {true, use_->result_bytes, 0}; });
    }

   private:
    [[nodiscard]] bool fits(size_t bytes) const {
      std::list<Use>& uses = budget_->uses_;
      for (const Use& use : uses) {
        bytes += use.result_bytes + use.scratch_bytes;
      }
      return std::distance(uses.begin(), use_) < 2 ||
             (std::prev(use_)->has_had_turn && bytes <= budget_->max_bytes_);
    }

    std::shared_ptr<GpuBudget> budget_;
    std::list<Use>::iterator use_;
  };

  explicit GpuBudget(size_t max_bytes) : max_bytes_(max_bytes) {}

  std::shared_ptr<Share> add_batch() { return std::make_shared<Share>(shared_from_this()); }

 private:
  template <class Change>
  void change(const Change& apply) {
    const std::lock_guard lock(mutex_);
    apply();
    changed_.notify_all();
  }

  size_t max_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Use> uses_;
};

}  // namespace pixrush::pipeline
