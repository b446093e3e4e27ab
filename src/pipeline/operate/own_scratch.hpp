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
  // An operator has one buffer for its launch plan, and one for copies of images with unusual
  // strides.
  enum class Use { launches, images };

  // Throws `invalid_argument` if the buffer would have to grow during a capture.
  u8* take(Use use, size_t bytes, const std::shared_ptr<gpu::Resources>& resources, bool capturing);
  [[nodiscard]] size_t bytes() const;

 private:
  struct Buffer {
    u8* memory = nullptr;
    size_t bytes = 0;
  };

  mutable std::mutex mutex_;
  std::array<Buffer, 2> buffers_;
  std::vector<std::unique_ptr<Storage>> all_;  // A graph may still use an outgrown buffer.
  size_t bytes_ = 0;
};

}  // namespace pixrush::detail
