// Operators return before the GPU has done their work. Python's users expect a result to be right
// on any stream, and an input to be theirs to drop.
#pragma once

#include <memory>
#include <vector>

#include "gpu/driver/stream.hpp"
#include "python/native/gil.hpp"

namespace pixrush::python {

// The end of the work that is on a stream so far.
class Milestone {
 public:
  Milestone(int device, Stream stream);

  // Later work on `stream` comes after it. A graph cannot wait for it, so a capture is left alone.
  void precede(Stream stream) const;
  // Whether both are on one stream, so that the later one implies the earlier.
  [[nodiscard]] bool shares_stream(const Milestone& other) const {
    return device_ == other.device_ && stream_id_ == other.stream_id_;
  }
  [[nodiscard]] bool is_passed() const;
  void wait() const;

 private:
  int device_;
  u64 stream_id_;  // Unlike a handle, it is never used again.
  std::unique_ptr<gpu::Event> event_;
};

using Ready = std::shared_ptr<const Milestone>;

// Both need the interpreter's lock. The memory is let go in the first of these calls after `used`.
void keep_until(Ready used, std::vector<Keeper> memory);
void let_go_of_used_memory();

}  // namespace pixrush::python
