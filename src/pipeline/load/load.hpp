// From files to one tensor: a decode and an operator, for as many images at a time as memory
// allows.
#pragma once

#include <functional>
#include <span>

#include "pipeline/decode/engines.hpp"
#include "pixrush/loading.hpp"

namespace pixrush::pipeline {

struct LoadCall {
  LoadOptions options;
  Device device;
  gpu::Fence fence{};
  std::shared_ptr<SubmitOrder> order{};  // If the call was submitted.
  // In place of the options' crops, once an image's size is known. Any thread may call it.
  std::function<Crop(size_t index, Size size)> choose_crop{};
};

// Throws what is wrong with the options, and returns where the result is to be.
Device check_load(const Runtime& runtime, size_t source_count, const LoadOptions& options);

// The part that must run in the caller's thread, as for a decode.
LoadCall begin_load(const Runtime& runtime, size_t source_count, LoadOptions options);

// The rest, on any thread.
Loaded load(const Runtime& runtime, std::span<const Source> sources, const LoadCall& call);

}  // namespace pixrush::pipeline
