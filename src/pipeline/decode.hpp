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

}  // namespace pixrush::pipeline
