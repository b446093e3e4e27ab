// GPU work on a stream of the library's, with a block of the workspace.
#pragma once

#include <functional>
#include <memory>
#include <tuple>
#include <utility>

#include "core/fail.hpp"
#include "gpu/memory/resources.hpp"

namespace pixrush::gpu {

// Declare this object after the memory that its work uses, since its destructor waits for that
// work.
class InFlightWork {
 public:
  explicit InFlightWork(Resources& resources) : resources_(&resources) {}
  InFlightWork(const InFlightWork&) = delete;
  InFlightWork& operator=(const InFlightWork&) = delete;
  ~InFlightWork() {
    // If the wait fails, the workspace pool keeps the block until a later wait succeeds.
    if (owned_stream_ && !failure_of([this] { owned_stream_->wait(); })) {
      resources_->workspace.release(*owned_stream_);
    }
  }

  // Enqueues the work. This function waits only if the workspace pool is short of memory.
  void start(size_t workspace_bytes, const std::function<void(Workspace, Stream)>& enqueue) {
    const std::shared_ptr<OwnedStream> owned_stream = resources_->streams.borrow();
    resources_->workspace.run(workspace_bytes, owned_stream, [&](Workspace workspace) {
      enqueue(workspace, owned_stream->get());
    });
    owned_stream_ = owned_stream;
  }

  // Use `polling` when a caller is waiting, and nothing else would keep the GPU busy.
  void synchronize(bool polling) {
    owned_stream_->wait(polling);
    resources_->workspace.release(*std::exchange(owned_stream_, nullptr));
  }

 private:
  Resources* resources_;
  std::shared_ptr<OwnedStream> owned_stream_;  // Not null while the GPU may be at work.
};

}  // namespace pixrush::gpu
