#pragma once

#include <span>

#include "pipeline/engines.hpp"
#include "pixrush/source.hpp"

namespace pixrush::pipeline {

// The part of a decode that must run in the caller's thread, at the time of the call: it checks the
// options, and marks the call's place on the caller's stream.
Call begin_decode(const Services& services, size_t source_count, const DecodeOptions& options);

// The rest, on any thread.
Batch decode(const Services& services, std::span<const Source> sources,
             const DecodeOptions& options, const Call& call, Interruption& interruption);

// Two of its steps, for a call that places the pixels itself. The first gives an open item its
// target and its engine, or throws. The second decodes all items that have no error.
void prepare(const Services& services, const DecodeOptions& options, size_t index, Item& item);
void run_engines(const Services& services, std::span<Item> items, const DecodeOptions& options,
                 const Call& call, Interruption& interruption);

}  // namespace pixrush::pipeline
