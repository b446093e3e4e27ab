// All that pixrush asks of CUDA's runtime. A build links one of three implementations: the real
// one, the one for builds without nvcc, or the tests' emulator. Failures throw Error.
#pragma once

#include <span>
#include <string>

#include "core/base.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/device.hpp"

struct CUevent_st;

namespace pixrush::gpu {

using pixrush::MemoryKind;

struct Location {
  MemoryKind kind = MemoryKind::pageable;
  int device = -1;
  // The allocation, unless it is pageable.
  std::uintptr_t start = 0;
  size_t bytes = 0;

  [[nodiscard]] bool holds(const void* memory, size_t size) const {
    const size_t offset = reinterpret_cast<std::uintptr_t>(memory) - start;
    return offset < bytes && size <= bytes - offset;
  }
};

struct Copy {
  void* to;
  const void* from;
  size_t bytes;
};

// What enter_device() changes in the calling thread.
struct ThreadState {
  void* context = nullptr;
  int capture_mode = 0;
};

struct DeviceFacts {
  std::string name;
  std::string pci_id;
  int multiprocessors = 0;
  double hertz = 0;  // The highest clock of those.
};

constexpr const char* kForkedFromCuda =
    "this process was forked from one that had started CUDA, which does not survive a fork; start "
    "workers with 'spawn', fork before the GPU is first used, or use the device cpu";

namespace driver {

using EventHandle = CUevent_st*;

// `problem` says why the count is 0, whether or not the machine has a GPU.
GpuCensus query_devices();
// Why this build's kernels cannot run on one of those GPUs, or empty if they can.
PIXRUSH_NEEDS_CUDA(std::string kernel_problem(int device));
PIXRUSH_NEEDS_CUDA(DeviceFacts describe(int device));
// A bit for each GPU on which anything in this process has started CUDA. Asking starts nothing.
u64 started_gpus();
// Whether query_devices() is likely to find one. Neither does this start anything.
bool may_have_gpu();
PIXRUSH_NEEDS_CUDA(int current_device());
// Makes a GPU current, and puts the thread in CUDA's relaxed capture mode, in which allocating and
// waiting for events invalidate no stream capture. The first time, it also loads all kernels. It
// returns what leave_device() restores.
PIXRUSH_NEEDS_CUDA(ThreadState enter_device(int device));
PIXRUSH_NEEDS_CUDA(void leave_device(ThreadState before) noexcept);
// This invalidates any stream capture on the GPU, in every capture mode.
PIXRUSH_NEEDS_CUDA(void synchronize_device());

// Pinned or device memory, aligned to 256 bytes. Null if there is too little.
PIXRUSH_NEEDS_CUDA(void* allocate(MemoryKind kind, size_t bytes));
// This waits for all work on the GPU, and other threads cannot launch meanwhile.
PIXRUSH_NEEDS_CUDA(void deallocate(MemoryKind kind, void* memory) noexcept);
// Frees device memory that no work is using, without that wait.
PIXRUSH_NEEDS_CUDA(void deallocate_unused(void* memory) noexcept);
PIXRUSH_NEEDS_CUDA(Location locate(const void* memory));

// Memory that is carved from a larger allocation, for a checker that follows it. Only the emulator
// has one; it asks for guard_bytes() between neighbours.
size_t guard_bytes();
void mark_fresh(void* memory, size_t bytes);
void mark_off_limits(void* memory, size_t bytes);
// The same once a stream has got so far, for memory that its earlier work may still use.
PIXRUSH_NEEDS_CUDA(void mark_fresh_on(Stream stream, void* memory, size_t bytes));
PIXRUSH_NEEDS_CUDA(void mark_off_limits_on(Stream stream, void* memory, size_t bytes));

// The stream does not synchronise with the legacy default stream.
PIXRUSH_NEEDS_CUDA(Stream create_stream());
PIXRUSH_NEEDS_CUDA(void destroy_stream(Stream stream) noexcept);
// Unlike a handle, an id is never used again.
PIXRUSH_NEEDS_CUDA(u64 stream_id(Stream stream));
PIXRUSH_NEEDS_CUDA(void wait_for_event(Stream stream, EventHandle event));
// Whether its work goes into a graph. Nothing but launches and clear() is then allowed.
PIXRUSH_NEEDS_CUDA(bool is_capturing(Stream stream));

// The host sleeps while it waits for such an event.
PIXRUSH_NEEDS_CUDA(EventHandle create_event());
PIXRUSH_NEEDS_CUDA(void destroy_event(EventHandle event) noexcept);
PIXRUSH_NEEDS_CUDA(void record_event(EventHandle event, Stream stream));
// Records the work of all streams, without waiting for it. Like synchronize_device(), this
// invalidates any stream capture.
PIXRUSH_NEEDS_CUDA(void record_device_event(EventHandle event));
PIXRUSH_NEEDS_CUDA(bool event_done(EventHandle event));
PIXRUSH_NEEDS_CUDA(void synchronize_event(EventHandle event));

// One transfer, however many copies. They must not depend on each other, and `stream` is one of
// ours.
PIXRUSH_NEEDS_CUDA(void copy(std::span<const Copy> copies, Stream stream));
// Fills GPU memory with zeros.
PIXRUSH_NEEDS_CUDA(void clear(void* memory, size_t bytes, Stream stream));

}  // namespace driver
}  // namespace pixrush::gpu
