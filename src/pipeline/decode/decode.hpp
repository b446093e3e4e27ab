#pragma once

#include <span>

#include "pipeline/decode/engines.hpp"
#include "pixrush/source.hpp"
#include "runtime/dispatcher.hpp"

namespace pixrush::pipeline {

// The part of a decode that must run in the caller's thread, at the time of the call: it checks the
// options, and marks the call's place on the caller's stream.
Call begin_decode(const Runtime& runtime, size_t source_count, const DecodeOptions& options);

// The rest, on any thread.
Batch decode(const Runtime& runtime, std::span<const Source> sources, const DecodeOptions& options,
             const Call& call, CancelToken& cancel);

// What such an item asks of the engines. Only if it need not be `exact` can `hardware` take it.
Work work_of(const Item& item, bool exact);

// The steps of a decode, for a call that places the pixels itself. The first gives an open item its
// target, and any engine that is named, or throws.
void prepare(const DecodeOptions& options, size_t index, Item& item);
// Under `automatic`, gives the engines to all items that have no error. `errand` lacks only them.
Assignment assign_engines(const Runtime& runtime, std::span<Item> items, plan::PlanRequest request);
// Decodes them.
void run_engines(const Runtime& runtime, std::span<Item> items, const DecodeOptions& options,
                 const Call& call, CancelToken& cancel);

}  // namespace pixrush::pipeline
