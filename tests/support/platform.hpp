// What differs between the emulator and a real GPU. The suite is linked with one or the other.
#pragma once

#include <functional>

#include "pixrush/device.hpp"

namespace pixrush::test {

// Keeps later work on the stream from running for longer than a small decode takes.
void stall(Stream stream);

// Captures what `enqueue` puts on a stream in a graph. The result launches that on the same stream.
std::function<void()> capture(Stream stream, const std::function<void()>& enqueue);

// On the emulator, picks the order of threads and the content of fresh memory.
void vary_schedule(unsigned seed);

// How many times more random cases a test can afford than on the emulator.
int thoroughness();

bool is_emulated();

}  // namespace pixrush::test
