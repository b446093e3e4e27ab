// Everything that pixrush asks of CUDA's runtime. A build links one of three implementations:
// CUDA's, the stubs for builds without nvcc, or the tests' emulator. Failures throw Error.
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
  // The extent of the allocation, unless the memory is pageable.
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

struct DeviceProperties {
  std::string name;
  std::string pci_id;
  int multiprocessors = 0;
  double hertz = 0;  // The multiprocessors' peak clock rate.
};

constexpr const char* kForkedFromCuda =
    "this process was forked from one that had started CUDA, which does not survive a fork; start "
    "workers with 'spawn', fork before the GPU is first used, or use the device cpu";

namespace driver {

using EventHandle = CUevent_st*;

// `problem` says why the count is 0, whether or not the machine has a GPU.
GpuCensus query_devices();
// Returns why this build's kernels cannot run on the GPU, or an empty string if they can.
PIXRUSH_NEEDS_CUDA(std::string kernel_problem(int device));
PIXRUSH_NEEDS_CUDA(DeviceProperties describe(int device));
// Returns a bit for each GPU on which anything in this process has started CUDA. The query does not
// start CUDA.
u64 started_gpus();
// Whether query_devices() is likely to find a GPU. The query does not start CUDA.
bool may_have_gpu();
PIXRUSH_NEEDS_CUDA(int current_device());
// Makes a GPU current, and puts the thread in CUDA's relaxed capture mode, in which allocating and
// waiting for events invalidate no stream capture. The first call for a GPU also loads all kernels.
// Returns the state that leave_device() restores.
PIXRUSH_NEEDS_CUDA(ThreadState enter_device(int device));
PIXRUSH_NEEDS_CUDA(void leave_device(ThreadState before) noexcept);
// This call invalidates any stream capture on the GPU, in every capture mode.
PIXRUSH_NEEDS_CUDA(void synchronize_device());

// Allocates pinned or device memory, aligned to 256 bytes. Returns null if there is too little.
PIXRUSH_NEEDS_CUDA(void* allocate(MemoryKind kind, size_t bytes));
// This call waits for all work on the GPU, and other threads cannot launch meanwhile.
PIXRUSH_NEEDS_CUDA(void deallocate(MemoryKind kind, void* memory) noexcept);
// Frees device memory that no work is using, without waiting for the GPU.
PIXRUSH_NEEDS_CUDA(void deallocate_unused(void* memory) noexcept);
PIXRUSH_NEEDS_CUDA(Location locate(const void* memory));

// These functions describe suballocations to a memory checker, which only the emulator has. The
// checker asks for guard_bytes() between neighbouring suballocations.
size_t guard_bytes();
void mark_uninitialized(void* memory, size_t bytes);
void mark_inaccessible(void* memory, size_t bytes);
// These two mark memory in stream order, since the stream's earlier work may still use it.
PIXRUSH_NEEDS_CUDA(void mark_uninitialized_on(Stream stream, void* memory, size_t bytes));
PIXRUSH_NEEDS_CUDA(void mark_inaccessible_on(Stream stream, void* memory, size_t bytes));

// The stream does not synchronise with the legacy default stream.
PIXRUSH_NEEDS_CUDA(Stream create_stream());
PIXRUSH_NEEDS_CUDA(void destroy_stream(Stream stream) noexcept);
// Unlike a handle, a stream's id is never reused.
PIXRUSH_NEEDS_CUDA(u64 stream_id(Stream stream));
PIXRUSH_NEEDS_CUDA(void wait_for_event(Stream stream, EventHandle event));
// Whether the stream is being captured into a graph. Only launches and clear() are then allowed.
PIXRUSH_NEEDS_CUDA(bool is_capturing(Stream stream));

// With `wakes`, the host waits for the event by sleeping rather than spinning. Each completion of
// such an event costs one of the driver's threads some 25 microseconds.
PIXRUSH_NEEDS_CUDA(EventHandle create_event(bool wakes));
PIXRUSH_NEEDS_CUDA(void destroy_event(EventHandle event) noexcept);
PIXRUSH_NEEDS_CUDA(void record_event(EventHandle event, Stream stream));
// Records the work of all streams, without waiting for it. Like synchronize_device(), this
// invalidates any stream capture.
PIXRUSH_NEEDS_CUDA(void record_device_event(EventHandle event));
PIXRUSH_NEEDS_CUDA(bool event_done(EventHandle event));
PIXRUSH_NEEDS_CUDA(void synchronize_event(EventHandle event));
// Waits without holding a core, also for an event that does not wake the host.
PIXRUSH_NEEDS_CUDA(void nap_until_event(EventHandle event));

// Submits any number of copies as one batch. They must not depend on each other, and `stream` must
// be one that the library created.
PIXRUSH_NEEDS_CUDA(void copy(std::span<const Copy> copies, Stream stream));
inline void copy_one(const Copy& only, Stream stream) { copy({&only, 1}, stream); }
// Fills GPU memory with zeros.
PIXRUSH_NEEDS_CUDA(void clear(void* memory, size_t bytes, Stream stream));

}  // namespace driver
}  // namespace pixrush::gpu
