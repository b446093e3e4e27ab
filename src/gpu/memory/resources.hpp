// The pools, streams and helper threads of one context. Results share their ownership, and so may
// outlive the context.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "core/fail.hpp"
#include "core/process.hpp"
#include "core/thread_pool.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/output_pool.hpp"
#include "gpu/memory/pool.hpp"
#include "gpu/memory/workspace_pool.hpp"

namespace pixrush::gpu {

struct Resources {
  // `gpu` is -1 for a context without a GPU.
  Resources(int gpu, size_t workspace_bytes, int max_helpers)
      : Resources(gpu, gpu < 0 ? DeviceProperties{} : driver::describe(gpu), workspace_bytes,
                  max_helpers) {}
  Resources(int gpu, DeviceProperties properties, size_t workspace_bytes, int max_helpers)
      : device(gpu),
        gpu_name(std::move(properties.name)),
        multiprocessors(properties.multiprocessors),
        helpers(max_helpers),
        workspace(workspace_bytes, [this] { device_outputs.trim_for_full_gpu(); }),
        pinned(MemoryKind::pinned, gpu < 0 ? 0 : workspace_bytes),
        pinned_outputs(MemoryKind::pinned, Pool::Use::results, pinned.max_bytes()),
        device_outputs(workspace_bytes, [this] { workspace.trim(); }) {}

  [[noreturn]] void fail_in_forked_child() const {
    if (device >= 0) {
      fail(ErrorKind::device, kForkedFromCuda);
    }
    fail(ErrorKind::invalid_argument,
         "this context was made before a fork, which its threads do not survive; make a new one");
  }

  // Whether anything in the process has started CUDA on this GPU. Until then the GPU has no
  // allocations and no stream has work, so a call on the host need not start CUDA either.
  [[nodiscard]] bool is_cuda_started() const {
    return device >= 0 &&
           (was_cuda_started || (was_cuda_started = (driver::started_gpus() >> device & 1) != 0));
  }
  // Returns the GPU that a call makes current, or -1.
  [[nodiscard]] int device_for(bool needs_gpu) const {
    return needs_gpu || is_cuda_started() ? device : -1;
  }
  // Returns the pinned pool for a call, where `gpu` is the result of device_for().
  Pool& pinned_on(int gpu) { return gpu < 0 ? never_pinned : pinned; }

  Process process;
  mutable std::atomic<bool> was_cuda_started = false;
  // Whether the GPU has had a fault from which CUDA does not recover.
  std::atomic<bool> has_failed = false;
  int device;
  std::string gpu_name;
  int multiprocessors;
  ThreadPool helpers;
  ObjectPool<OwnedStream> streams;
  WorkspacePool workspace;
  Pool pinned;
  Pool never_pinned{MemoryKind::pinned, 0};
  // This pool is separate, so that files which the user keeps take no memory from staging.
  Pool pinned_outputs;
  OutputPool device_outputs;
  // Host results are pooled too, since faulting in fresh pages costs a quarter as much as decoding
  // into them.
  Pool host_outputs{MemoryKind::pageable, Pool::Use::results};
};

// GPU work on one of the library's streams, with a block of the workspace. Declare this object
// after the memory that its work uses, since its destructor waits for that work.
class InFlightWork {
 public:
  explicit InFlightWork(Resources& resources, Wait how = Wait::polling)
      : resources_(&resources), how_(how) {}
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
    start(workspace_bytes, std::nullopt, enqueue);
  }
  // `limit` is as for WorkspacePool::run().
  void start(size_t workspace_bytes, std::optional<size_t> limit,
             const std::function<void(Workspace, Stream)>& enqueue) {
    const std::shared_ptr<OwnedStream> owned_stream = resources_->streams.borrow();
    resources_->workspace.run(
        workspace_bytes, owned_stream, how_,
        [&](Workspace workspace) { enqueue(workspace, owned_stream->get()); }, limit);
    owned_stream_ = owned_stream;
  }

  // Makes the later work on `stream` wait for this work.
  void precede(Stream stream) const { owned_stream_->last_event().stream_wait(stream); }

  void synchronize(PollClock::time_point earliest = {}) {
    owned_stream_->wait(earliest);
    resources_->workspace.release(*std::exchange(owned_stream_, nullptr));
  }

 private:
  Resources* resources_;
  Wait how_;
  std::shared_ptr<OwnedStream> owned_stream_;  // Not null while the GPU may be at work.
};

}  // namespace pixrush::gpu
