// Loads files into one tensor, by decoding and resizing as many images at a time as memory allows.
#pragma once

#include <functional>
#include <span>

#include "pipeline/decode/engines.hpp"
#include "pixrush/loading.hpp"

namespace pixrush::pipeline {

struct LoadCall {
  LoadOptions options;
  Device device;
  gpu::Fence fence{};  // The fence has an event only if the rows are the caller's memory.
  std::shared_ptr<SubmitOrder> order{};  // A blocking call has no order.
  // If set, this chooses each crop from the image's size, in place of the options. Any thread may
  // call it.
  std::function<Crop(size_t index, Size size)> choose_crop{};
};

// Throws what is wrong with the options, and returns where the result is to be.
Device check_load(const Runtime& runtime, size_t source_count, const LoadOptions& options);

// Does the part of a load that must run on the caller's thread, like begin_decode().
LoadCall begin_load(const Runtime& runtime, size_t source_count, LoadOptions options);

// Does the rest of the load, on any thread.
Loaded load(const Runtime& runtime, std::span<const Source> sources, const LoadCall& call);

}  // namespace pixrush::pipeline
