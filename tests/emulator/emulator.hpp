// Runs the real kernels on the CPU, for tests. docs/building.md says what it can and cannot show.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <source_location>
#include <vector>

#include "pixrush/device.hpp"

namespace pixrush::emulator {

enum class Order { forward, reversed, shuffled };

// Missing barriers and reads of unwritten memory show only as wrong results, so tests vary these.
struct Settings {
  // The order in which a grid's blocks, a block's warps and a warp's lanes run.
  Order order = Order::shuffled;
  unsigned seed = 1;
  std::uint8_t poison = 0xA5;  // This byte fills uninitialized device and shared memory.
  std::size_t device_bytes = std::size_t{16} << 30;
  // Each allocation of device or pinned memory decrements this count. At 0, allocations fail.
  std::size_t allocations_left = ~std::size_t{0};
  bool has_jpeg_units = true;
  bool has_memory_to_start = true;
  int compute_capability = 90;  // The kernels are treated as built for 80.
};

// Change the settings only while no call is running.
Settings& settings();

struct Counters {
  std::size_t allocations = 0;  // This counts memory, streams and events.
  std::size_t launches = 0;
  std::size_t transfers = 0;
  std::size_t pointer_queries = 0;
  // The maximum number of barriers in any one block, which measures serial work.
  std::size_t max_barriers = 0;
};
Counters& counters();

// Work on a stream runs only when the host waits for it, or for work that depends on it. This
// exposes a missing wait, or memory that is freed too soon.
void enqueue(Stream stream, std::function<void()> work);

using Graph = std::vector<std::function<void()>>;
// Records the stream's work in the graph until end_capture.
void begin_capture(Stream stream, Graph& graph);
// Returns false if any thread has invalidated the capture.
bool end_capture();

// ---- For kernels

struct Index {
  unsigned x = 0;
};

struct BuiltIns {
  Index thread, block, block_size, grid_size;
};
extern BuiltIns built_ins;

// Runs one block at a time, with a fiber for each thread.
void run_grid(unsigned blocks, unsigned threads, std::size_t dynamic_shared_bytes,
              const std::function<void()>& kernel);

// Waits for the whole block, and returns whether any thread voted true.
bool barrier(bool vote, std::source_location site);
// Waits for the whole warp, and returns the value that lane `source` passed.
std::uint32_t exchange(std::uint32_t value, unsigned source, std::source_location site);
// Waits for the whole warp, and returns a bit for each lane's vote.
std::uint32_t ballot(bool vote, std::source_location site);

void* dynamic_shared_memory();
// These functions emulate the GPU's 32-bit addresses of shared memory. An address is valid only in
// the running block.
std::uint32_t shared_address(void* memory);
void* shared_pointer(std::uint32_t address);
// Poisons a shared variable, if the running block has not yet used it.
void touch_shared(void* variable, std::size_t bytes, std::uint64_t& last_block);

}  // namespace pixrush::emulator
