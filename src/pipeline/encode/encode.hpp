#pragma once

#include <optional>
#include <span>

#include "pipeline/encode/engines.hpp"

namespace pixrush::pipeline {

// Does the part of an encode that must run on the caller's thread, at the time of the call: it
// checks the options and the views, and marks the call's place on the caller's stream. `errors` are
// those of the entries without an image.
Encoding begin_encode(const Runtime& runtime, std::span<const std::optional<Image>> images,
                      std::span<const Error> errors, Format format, const EncodeOptions& options);

// Does the rest of the encode, on any thread.
EncodedBatch encode(const Runtime& runtime, Encoding call);

}  // namespace pixrush::pipeline
