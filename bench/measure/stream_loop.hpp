// Implementations that enqueue the same work on a stream again and again.
#pragma once

#include <functional>
#include <memory>

#include "bench/measure/implementation.hpp"
#include "pixrush/pixrush.hpp"

namespace pixrush::bench {

// Enqueues one call. `iteration` is the number of calls before it.
using Enqueue = std::function<void(size_t iteration, Stream stream)>;

// Keeps a new stream busy with calls of `enqueue`. Each call counts as one item.
std::unique_ptr<Implementation> make_stream_loop(std::string setup, Enqueue enqueue);

// Copies one buffer to another. Each byte counts as one item.
std::unique_ptr<Implementation> make_copy_loop(MemoryKind to, MemoryKind from, size_t bytes);

}  // namespace pixrush::bench
