// The pools and streams of one context. Its results share them, and so may outlive it.
#pragma once

#include "gpu/output_pool.hpp"
#include "gpu/pool.hpp"
#include "gpu/stream.hpp"
#include "gpu/workspace_pool.hpp"

namespace pixrush::gpu {

struct Resources {
  // `gpu` is -1 for none.
  Resources(int gpu, size_t workspace_bytes)
      : device(gpu),
        multiprocessors(gpu < 0 ? 0 : driver::describe(gpu).multiprocessors),
        workspace(workspace_bytes),
        pinned(MemoryKind::pinned, gpu < 0 ? 0 : workspace_bytes) {}

  int device;
  int multiprocessors;
  Recycler<Lane> lanes;
  WorkspacePool workspace;
  Pool pinned;
  OutputPool device_outputs;
  // Pooled too, since faulting fresh pages in costs a quarter as much as decoding into them.
  Pool host_outputs{MemoryKind::pageable};
};

}  // namespace pixrush::gpu
