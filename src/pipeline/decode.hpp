#pragma once

#include <span>

#include "pipeline/dispatcher.hpp"
#include "pipeline/engines.hpp"
#include "pixrush/source.hpp"

namespace pixrush::pipeline {

// The part of a decode that must run in the caller's thread, at the time of the call: it checks the
// options, and marks the call's place on the caller's stream.
Call begin_decode(const Services& services, size_t source_count, const DecodeOptions& options);

// The rest, on any thread.
Batch decode(const Services& services, std::span<const Source> sources,
             const DecodeOptions& options, const Call& call, Interruption& interruption);

// Why a named engine does not take an item that has its target, if it does not.
std::optional<Error> refusal_by(Engine engine, const Item& item);
// What such an item asks of the engines. Only if it need not be `exact` can `hardware` take it.
plan::Work work_of(const Item& item, bool exact);

// The steps of a decode, for a call that places the pixels itself. The first gives an open item its
// target, and any engine that is named, or throws.
void prepare(const DecodeOptions& options, size_t index, Item& item);
// Under `automatic`, gives the engines to all items that have no error. `errand` lacks only them.
Assignment assign_engines(const Services& services, std::span<Item> items, plan::Errand errand);
// Decodes them.
void run_engines(const Services& services, std::span<Item> items, const DecodeOptions& options,
                 const Call& call, Interruption& interruption);

}  // namespace pixrush::pipeline
