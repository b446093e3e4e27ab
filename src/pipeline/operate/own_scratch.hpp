// The memory behind a caller's Workspace.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/storage.hpp"

namespace pixrush::detail {

class OwnScratch {
 public:
  // An operator has one stretch for its script, and one for images of unusual strides.
  enum class Use { launches, images };

  // Throws `invalid_argument` if it would have to grow during a capture.
  u8* take(Use use, size_t bytes, const std::shared_ptr<gpu::Resources>& resources, bool capturing);
  [[nodiscard]] size_t bytes() const;

 private:
  struct Stretch {
    u8* memory = nullptr;
    size_t bytes = 0;
  };

  mutable std::mutex mutex_;
  std::array<Stretch, 2> stretches_;
  std::vector<std::unique_ptr<Storage>> all_;  // A graph may still use one that was outgrown.
  size_t bytes_ = 0;
};

}  // namespace pixrush::detail
