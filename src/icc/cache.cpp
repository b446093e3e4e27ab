// Preparing a profile takes longer than converting a picture, and most files share a few profiles.
#include <pthread.h>

#include <algorithm>
#include <list>

#include "icc/transform.hpp"

namespace pixrush::icc {
namespace {

class Cache {
 public:
  // Returns the profile's Transform, which may not have been prepared yet.
  std::shared_ptr<Transform> find_or_add(Bytes icc) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(recent_, [&](const auto& transform) {
      return as_text(transform->profile()) == as_text(icc);
    });
    if (found != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, found);
      return recent_.front();
    }
    recent_.push_front(std::make_shared<Transform>(icc));
    profile_bytes_ += icc.size();
    while (recent_.size() > kMaxProfiles || (profile_bytes_ > kMaxBytes && recent_.size() > 1)) {
      profile_bytes_ -= recent_.back()->profile().size();
      recent_.pop_back();
    }
    return recent_.front();
  }

 private:
  static constexpr size_t kMaxProfiles = 32;
  static constexpr size_t kMaxBytes = 16 * kMiB;

  std::mutex mutex_;
  std::list<std::shared_ptr<Transform>> recent_;  // The latest comes first.
  size_t profile_bytes_ = 0;
};

// The cache is never destroyed, since threads may decode while the process exits. The child of a
// fork starts a new one, since a thread of its parent may have been changing the old one.
Cache& cache_of_process() {
  alignas(Cache) static std::byte memory[sizeof(Cache)];
  static Cache* const cache = [] {
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(reinterpret_cast<Cache*>(memory)); });
    return std::construct_at(reinterpret_cast<Cache*>(memory));
  }();
  return *cache;
}

}  // namespace

std::shared_ptr<const Transform> Transform::of(Bytes icc) {
  std::shared_ptr<Transform> transform = cache_of_process().find_or_add(icc);
  std::call_once(transform->is_prepared_, [&] { transform->prepare(); });
  return transform;
}

}  // namespace pixrush::icc
