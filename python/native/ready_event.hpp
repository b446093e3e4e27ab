// Operators return before the GPU has done their work. Python's users expect to read a result on
// any stream, and to drop an input at any time. Events provide both.
#pragma once

#include <memory>
#include <vector>

#include "gpu/driver/stream.hpp"
#include "python/native/gil.hpp"
#include "python/native/typing.hpp"

namespace pixrush::python {

// An event that marks the end of the work that has been submitted to a stream so far.
class ReadyEvent {
 public:
  // The GPU must be current.
  ReadyEvent(int device, Stream stream);

  // Makes later work on `stream` wait for the event. A graph cannot wait for it, so this does
  // nothing while the stream is capturing.
  void stream_wait(Stream stream) const;
  // Returns whether both events are on one stream, so that the later one implies the earlier.
  [[nodiscard]] bool is_on_same_stream(const ReadyEvent& other) const {
    return device_ == other.device_ && stream_id_ == other.stream_id_;
  }
  [[nodiscard]] bool is_complete() const;
  void wait() const;

 private:
  int device_;
  u64 stream_id_;  // Unlike a stream's handle, its ID is never reused.
  std::shared_ptr<gpu::Event> event_;
};

using ReadyEventPtr = std::shared_ptr<const ReadyEvent>;

// Both functions need the GIL. A later call of either that finds `last_use` complete frees the
// memory.
void free_after(ReadyEventPtr last_use, std::vector<KeepAlive> memory);
void reclaim_memory();

}  // namespace pixrush::python
