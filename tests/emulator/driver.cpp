// Implements gpu/driver/driver.hpp for emulated GPUs, whose memory is the heap and whose streams
// are lazy queues.
#include "gpu/driver/driver.hpp"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "core/process.hpp"
#include "emulator/emulator.hpp"
#include "gpu/driver/devices.hpp"

namespace pixrush {
namespace {

// Work runs on the last GPU. Any other GPUs exist so that starting one by mistake aborts the
// process.
int count_gpus() {
  const char* count = secure_getenv("PIXRUSH_EMULATED_GPUS");
  return count == nullptr ? 1 : std::stoi(count);
}

std::atomic<bool> has_started = false;
thread_local int current_gpu = 0;
thread_local bool is_relaxed = false;  // Whether the thread's capture mode is relaxed.

// Starts the current GPU, as any call of the CUDA runtime does.
void start_current_gpu() {
  static const int working_gpu = count_gpus() - 1;
  if (current_gpu != working_gpu) {
    std::fprintf(stderr, "emulator: cuda:%d was started, and the work is on cuda:%d\n", current_gpu,
                 working_gpu);
    std::abort();
  }
  has_started = true;
}

struct Queue {
  std::deque<std::function<void()>> work;
  u64 enqueued = 0;
  u64 id = 0;

  [[nodiscard]] u64 finished() const { return enqueued - work.size(); }
  void run_until(u64 position) {
    while (finished() < position) {
      work.front()();
      work.pop_front();
    }
  }
};

struct QueuePosition {
  std::shared_ptr<Queue> queue;
  u64 enqueued = 0;

  [[nodiscard]] bool is_reached() const { return !queue || queue->finished() >= enqueued; }
  void reach() const {
    if (queue) {
      queue->run_until(enqueued);
    }
  }
};

struct AllocationInfo {
  gpu::MemoryKind kind;
  size_t bytes;
};

struct DriverState {
  std::mutex mutex;
  std::map<const u8*, AllocationInfo> allocations;
  size_t device_bytes = 0;
  // The second queue stands for the per-thread default stream, but all threads share it.
  std::map<Stream, std::shared_ptr<Queue>> queues{
      {nullptr, std::make_shared<Queue>()},
      {std::bit_cast<Stream>(std::uintptr_t{2}),
       std::make_shared<Queue>(Queue{.work = {}, .id = 1})}};
  u64 stream_count = 1;
  Stream captured_stream = nullptr;
  emulator::Graph* graph = nullptr;

  std::thread::id capturing_thread;
  bool is_capture_invalid = false;

  // The capturing thread may do nothing that a graph would not replay. As in CUDA, other threads
  // may do nearly anything, but only in the relaxed capture mode.
  void forbid_in_capture(const char* action, bool in_any_mode = false) {
    if (graph != nullptr &&
        (in_any_mode || !is_relaxed || std::this_thread::get_id() == capturing_thread)) {
      is_capture_invalid = true;
      fail(ErrorKind::device, "cannot ", action, " while a stream is captured");
    }
  }
  void push(Stream stream, std::function<void()> work) {
    if (graph != nullptr && stream == captured_stream) {
      graph->push_back(std::move(work));
      return;
    }
    forbid_in_capture("use another stream");
    Queue& queue = *queues.at(stream);
    queue.work.push_back(std::move(work));
    ++queue.enqueued;
  }
  void free(void* memory) {
    const auto entry = allocations.find(static_cast<u8*>(memory));
    device_bytes -= entry->second.kind == gpu::MemoryKind::device ? entry->second.bytes : 0;
    allocations.erase(entry);
    std::free(memory);
  }
  void run_all() {
    for (const auto& [stream, queue] : queues) {
      queue->run_until(queue->enqueued);
    }
  }
};

// Gives access to the driver's state, which is locked until the end of the expression or scope.
class LockedState {
 public:
  explicit LockedState(bool starts_gpu = true) {
    if (starts_gpu) {
      start_current_gpu();
    }
  }
  DriverState* operator->() const { return &state(); }

 private:
  static DriverState& state() {
    static auto* const instance = new DriverState;  // The state outlives any context.
    return *instance;
  }
  std::lock_guard<std::mutex> lock_{state().mutex};
};

}  // namespace
}  // namespace pixrush

struct CUstream_st {};
struct CUevent_st {
  std::vector<pixrush::QueuePosition> positions;
};

namespace pixrush {

void emulator::enqueue(Stream stream, std::function<void()> work) {
  LockedState()->push(stream, std::move(work));
}

void emulator::begin_capture(Stream stream, Graph& graph) {
  const LockedState state;
  state->captured_stream = stream;
  state->graph = &graph;
  state->capturing_thread = std::this_thread::get_id();
  state->is_capture_invalid = false;
}

bool emulator::end_capture() {
  const LockedState state;
  state->graph = nullptr;
  return !state->is_capture_invalid;
}

namespace gpu::driver {

GpuCensus query_devices() {
  static const Process first_user;
  return first_user.is_current() ? GpuCensus{count_gpus(), {}} : GpuCensus{0, kForkedFromCuda};
}
std::string kernel_problem(int /*device*/) {
  return architecture_problem("80", emulator::settings().compute_capability, true);
}
DeviceProperties describe(int /*device*/) { return {"emulator", "", 1, 1e9}; }
u64 started_gpus() { return has_started ? u64{1} << (count_gpus() - 1) : 0; }
bool may_have_gpu() { return true; }
int current_device() { return current_gpu; }

ThreadState enter_device(int device) {
  if (!emulator::settings().has_memory_to_start) {
    fail(ErrorKind::out_of_memory, "cannot select the GPU: out of memory");
  }
  const std::intptr_t before = std::exchange(current_gpu, device);
  start_current_gpu();
  return {std::bit_cast<void*>(before), std::exchange(is_relaxed, true) ? 1 : 0};
}

void leave_device(ThreadState before) noexcept {
  current_gpu = static_cast<int>(std::bit_cast<std::intptr_t>(before.context));
  is_relaxed = before.capture_mode != 0;
}

void synchronize_device() {
  const LockedState state;
  state->forbid_in_capture("wait for the GPU", true);
  state->run_all();
}

void* allocate(MemoryKind kind, size_t bytes) {
  const LockedState state;
  state->forbid_in_capture("allocate");
  const size_t device_bytes = kind == MemoryKind::device ? bytes : 0;
  void* memory = nullptr;
  if (emulator::settings().allocations_left == 0 ||
      state->device_bytes + device_bytes > emulator::settings().device_bytes ||
      posix_memalign(&memory, 256, bytes) != 0) {
    return nullptr;
  }
  ++emulator::counters().allocations;
  --emulator::settings().allocations_left;
  state->device_bytes += device_bytes;
  state->allocations.emplace(static_cast<u8*>(memory), AllocationInfo{kind, bytes});
  return memory;
}

void deallocate(MemoryKind /*kind*/, void* memory) noexcept {
  const LockedState state;
  state->run_all();  // cudaFree also waits for all work.
  state->free(memory);
}

void deallocate_unused(void* memory) noexcept { LockedState()->free(memory); }

Location locate(const void* memory) {
  const LockedState state(false);
  ++emulator::counters().pointer_queries;
  const auto* byte = static_cast<const u8*>(memory);
  auto entry = state->allocations.upper_bound(byte);
  if (entry == state->allocations.begin()) {
    return {};
  }
  const auto& [start, info] = *--entry;
  const Location location{info.kind, count_gpus() - 1, reinterpret_cast<std::uintptr_t>(start),
                          info.bytes};
  return location.holds(memory, 1) ? location : Location{};
}

size_t guard_bytes() { return 64; }

void mark_uninitialized(void* memory, size_t bytes) {
  ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
  std::memset(memory, emulator::settings().poison, bytes);
}

void mark_inaccessible([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
  ASAN_POISON_MEMORY_REGION(memory, bytes);
}

void mark_uninitialized_on(Stream stream, void* memory, size_t bytes) {
  emulator::enqueue(stream, [=] { mark_uninitialized(memory, bytes); });
}

void mark_inaccessible_on(Stream stream, void* memory, size_t bytes) {
  emulator::enqueue(stream, [=] { mark_inaccessible(memory, bytes); });
}

Stream create_stream() {
  const LockedState state;
  ++emulator::counters().allocations;
  auto* stream = new CUstream_st;
  state->queues[stream] = std::make_shared<Queue>(Queue{.work = {}, .id = ++state->stream_count});
  return stream;
}

void destroy_stream(Stream stream) noexcept {
  const LockedState state;
  const std::shared_ptr<Queue> queue = state->queues.at(stream);
  queue->run_until(queue->enqueued);
  state->queues.erase(stream);
  delete stream;
}

u64 stream_id(Stream stream) {
  const LockedState state;
  state->forbid_in_capture("identify the stream");
  return state->queues.at(stream)->id;
}

bool is_capturing(Stream stream) {
  const LockedState state;
  return state->graph != nullptr && stream == state->captured_stream;
}

void wait_for_event(Stream stream, EventHandle event) {
  const LockedState state;
  state->push(stream, [positions = event->positions] {
    std::ranges::for_each(positions, &QueuePosition::reach);
  });
}

EventHandle create_event(bool /*wakes*/) {
  const LockedState state;
  ++emulator::counters().allocations;
  return new CUevent_st;
}

void destroy_event(EventHandle event) noexcept { delete event; }

void record_event(EventHandle event, Stream stream) {
  const LockedState state;
  state->forbid_in_capture("record an event");
  const std::shared_ptr<Queue>& queue = state->queues.at(stream);
  event->positions = {{queue, queue->enqueued}};
}

void record_device_event(EventHandle event) {
  const LockedState state;
  state->forbid_in_capture("record an event for the whole GPU", true);
  event->positions.clear();
  for (const auto& [stream, queue] : state->queues) {
    event->positions.push_back({queue, queue->enqueued});
  }
}

bool event_done(EventHandle event) {
  const LockedState state;
  state->forbid_in_capture("ask about an event");
  return std::ranges::all_of(event->positions, &QueuePosition::is_reached);
}

void synchronize_event(EventHandle event) {
  const LockedState state;
  state->forbid_in_capture("wait for an event");
  std::ranges::for_each(event->positions, &QueuePosition::reach);
}

// The emulated GPU works only while it is waited for, so polling would never end.
void nap_until_event(EventHandle event) { synchronize_event(event); }

void copy(std::span<const Copy> copies, Stream stream) {
  emulator::enqueue(stream, [list = std::vector(copies.begin(), copies.end())] {
    ++emulator::counters().transfers;
    for (const Copy& each : list) {
      std::memcpy(each.to, each.from, each.bytes);
    }
  });
}

void clear(void* memory, size_t bytes, Stream stream) {
  emulator::enqueue(stream, [=] { std::memset(memory, 0, bytes); });
}

}  // namespace gpu::driver
}  // namespace pixrush
