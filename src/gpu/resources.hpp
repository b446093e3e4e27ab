// The pools, streams and helper threads of one context. Its results share them, and so may outlive
// it.
#pragma once

#include "core/fail.hpp"
#include "core/process.hpp"
#include "core/thread_pool.hpp"
#include "gpu/output_pool.hpp"
#include "gpu/pool.hpp"
#include "gpu/stream.hpp"
#include "gpu/workspace_pool.hpp"

namespace pixrush::gpu {

struct Resources {
  // `gpu` is -1 for none.
  Resources(int gpu, size_t workspace_bytes, int most_helpers)
      : device(gpu),
        multiprocessors(gpu < 0 ? 0 : driver::describe(gpu).multiprocessors),
        helpers(most_helpers),
        workspace(workspace_bytes),
        pinned(MemoryKind::pinned, gpu < 0 ? 0 : workspace_bytes),
        pinned_outputs(MemoryKind::pinned, pinned.most_bytes()) {}

  [[noreturn]] void refuse_forked_child() const {
    if (device >= 0) {
      fail(ErrorKind::device, kForkedFromCuda);
    }
    fail(ErrorKind::invalid_argument,
         "this context was made before a fork, which its threads do not survive; make a new one");
  }

  Process process;
  int device;
  int multiprocessors;
  ThreadPool helpers;
  Recycler<Lane> lanes;
  WorkspacePool workspace;
  Pool pinned;
  // Apart, so that files which the user keeps take no memory from staging.
  Pool pinned_outputs;
  OutputPool device_outputs;
  // Pooled too, since faulting fresh pages in costs a quarter as much as decoding into them.
  Pool host_outputs{MemoryKind::pageable};
};

}  // namespace pixrush::gpu
