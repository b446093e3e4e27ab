// A CT slice or a label mask of 16 bits often uses only the low ones, and its top 8 bits are then
// nearly black. Unless the caller asked for those bits, that is an error.
#pragma once

#include "pipeline/decode/engines.hpp"

namespace pixrush::pipeline {

// Checks items that were decoded without a named `dtype`. An item of more than 8 bits gets that
// error if its largest colour sample is above 0 and under an eighth of its file's range.
void check_depths(const Runtime& runtime, std::span<Item> items, const DecodeOptions& options,
                  const Call& call, CancelToken& cancel);

}  // namespace pixrush::pipeline
