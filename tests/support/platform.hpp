// The test helpers that differ between the emulator and a real GPU. The suite is linked with
// platform_emulated.cpp or platform_gpu.cu.
#pragma once

#include <functional>

#include "pixrush/device.hpp"

namespace pixrush::test {

// Delays later work on the stream for longer than a small decode takes.
void stall(Stream stream);

// Captures the work that `enqueue` puts on a stream in a graph. Returns a function that launches
// the graph on the same stream.
std::function<void()> capture(Stream stream, const std::function<void()>& enqueue);

// Sets the emulator's order of threads and the content of its uninitialized memory.
void vary_schedule(unsigned seed);

// Returns the factor by which a test multiplies its number of random cases. It is 1 on the
// emulator.
int thoroughness();

bool is_emulated();

}  // namespace pixrush::test
