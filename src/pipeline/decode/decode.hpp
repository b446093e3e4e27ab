#pragma once

#include <span>

#include "pipeline/decode/engines.hpp"
#include "pixrush/source.hpp"
#include "runtime/dispatcher.hpp"

namespace pixrush::pipeline {

// Does the part of a decode that must run on the caller's thread, at the time of the call: it
// checks the options, and marks the call's place on the caller's stream.
Call begin_decode(const Runtime& runtime, size_t source_count, const DecodeOptions& options);

// Does the rest of the decode, on any thread.
Batch decode(const Runtime& runtime, std::span<const Source> sources, const DecodeOptions& options,
             const Call& call, CancelToken& cancel);

// The following are the steps of a decode, for a call that places the pixels itself. prepare()
// gives an opened item its target, its work and any named engine, or throws.
void prepare(const DecodeOptions& options, size_t index, Item& item);
// Chooses the engine of each item that has no error, under `automatic`. `request` must be complete
// but for its buckets.
Assignment assign_engines(const Runtime& runtime, std::span<Item> items, plan::PlanRequest request);
// Decodes the items on their engines.
void run_engines(const Runtime& runtime, std::span<Item> items, const DecodeOptions& options,
                 const Call& call, CancelToken& cancel);

// Checks items that were decoded without a named `dtype`. A CT slice or a label mask of 16 bits
// often uses only the low ones, and its top 8 bits are then nearly black. So an item of more than 8
// bits gets an error if its largest colour sample is above 0 and under an eighth of its file's
// range.
void check_depths(const Runtime& runtime, std::span<Item> items, const DecodeOptions& options,
                  const Call& call, CancelToken& cancel);

}  // namespace pixrush::pipeline
