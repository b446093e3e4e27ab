// Helpers for the cases that time an operator on images that are already on the GPU.
#pragma once

#include "bench/images/synthetic.hpp"
#include "bench/measure/runner.hpp"
#include "bench/measure/stream_loop.hpp"

namespace pixrush::bench {

// An operator cycles through at least this much data, so that it does not run from the cache.
constexpr size_t kWorkingSetBytes = 256 * kMiB;

// `item` says what one call works on, as in "a 4K image".
Case operator_case(std::string name, std::string item, std::function<void(Runner&)> run);

// The least work that one call needs. Whichever part takes longer sets the call's limit.
struct MinimumWork {
  double bytes = 0;   // The bytes that are read or written, each counted once.
  double cycles = 0;  // The cycles of one multiprocessor, with its arithmetic units at their peak.
};

// Measures pixrush on a stream of calls, and records the limit with the result.
void measure_operator(Runner& runner, std::string setup, Enqueue enqueue, const MinimumWork& work);

using ImageCall = std::function<Image(Context&, const Batch& inputs, const RunOptions&)>;
using Variant = std::function<void(const Batch& inputs, const ImageView& out, Stream stream)>;
// Checks the call's result against the CPU engine, and then measures it on copies of the images.
// If a variant is given, it is checked and measured in place of the call.
void measure_image_call(Runner& runner, const std::string& setup, std::vector<Canvas> images,
                        const ImageCall& call, const Variant& variant = {});

}  // namespace pixrush::bench
