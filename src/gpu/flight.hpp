// Work on a lane of its own, in a block of the workspace.
#pragma once

#include <functional>
#include <memory>
#include <tuple>
#include <utility>

#include "core/fail.hpp"
#include "gpu/resources.hpp"

namespace pixrush::gpu {

// Declare it after the memory that its work uses, since its destructor waits for that work.
class Flight {
 public:
  explicit Flight(Resources& resources) : resources_(&resources) {}
  Flight(const Flight&) = delete;
  Flight& operator=(const Flight&) = delete;
  ~Flight() {
    // If the wait fails, the workspace keeps the block until a later one succeeds.
    if (lane_ && !failure_of([this] { lane_->wait(); })) {
      resources_->workspace.release(*lane_);
    }
  }

  // Waits only as far as the workspace is short.
  void start(size_t workspace_bytes, const std::function<void(Workspace, Stream)>& enqueue) {
    const std::shared_ptr<Lane> lane = resources_->lanes.borrow();
    resources_->workspace.run(workspace_bytes, lane,
                              [&](Workspace workspace) { enqueue(workspace, lane->stream()); });
    lane_ = lane;
  }

  // `attentively` is for when a caller is waiting, and nothing else would keep the GPU busy.
  void land(bool attentively) {
    lane_->wait(attentively);
    resources_->workspace.release(*std::exchange(lane_, nullptr));
  }

 private:
  Resources* resources_;
  std::shared_ptr<Lane> lane_;  // While the GPU may be at work.
};

}  // namespace pixrush::gpu
