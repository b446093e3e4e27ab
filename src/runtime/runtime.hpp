#pragma once

#include <memory>

#include "gpu/memory/resources.hpp"
#include "pixrush/options.hpp"
#include "runtime/hardware_sessions.hpp"
#include "runtime/submit_queue.hpp"

namespace pixrush {

class Dispatcher;

// The state that a context shares with each of its calls. A copy may outlive the context.
struct Runtime {
  // `gpu` is -1 for a context without a GPU.
  Runtime(int gpu, int threads, const ContextOptions& options);

  [[nodiscard]] bool has_gpu() const { return resources->device >= 0; }
  [[nodiscard]] int threads() const {
    return static_cast<int>(resources->helpers.max_threads()) + 1;
  }
  // Whether `automatic` has anything to choose from.
  [[nodiscard]] bool may_use_gpu() const { return has_gpu() || may_borrow_gpu; }

  std::shared_ptr<gpu::Resources> resources;
  std::shared_ptr<SubmitQueue> submit_queue = std::make_shared<SubmitQueue>();
  std::shared_ptr<HardwareSessions> hardware = std::make_shared<HardwareSessions>();
  std::shared_ptr<Dispatcher> dispatcher;
  Limits limits;
  bool may_borrow_gpu;
};

}  // namespace pixrush
