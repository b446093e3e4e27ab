// The engines, as an encode sees them. Each leaves in each of its entries a file or an error.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codec/encoder.hpp"
#include "runtime/runtime.hpp"
#include "runtime/submit_order.hpp"

namespace pixrush::pipeline {

// One image on its way through an encode.
struct Entry {
  size_t index;
  Image image;
  gpu::MemoryKind memory;
  Metadata metadata;
  std::optional<EncodedFile> file{};
  std::optional<Error> error{};
};

struct Encoding {
  std::shared_ptr<const codec::Encoder> encoder;
  Engine engine = Engine::automatic;
  Poll poll;
  gpu::Fence fence;  // If there are pixels on the GPU or in pinned memory.
  std::shared_ptr<SubmitOrder>
      order;  // If the call was submitted. Otherwise its caller is waiting.
  std::vector<Entry> entries;
  std::vector<Error> errors;  // Of the places in the call that have no entry.
};

void encode_on_cpu(const Runtime& runtime, const Encoding& call, std::span<Entry* const> entries,
                   CancelToken& cancel);

void encode_with_cuda(const Runtime& runtime, const Encoding& call, std::span<Entry* const> entries,
                      CancelToken& cancel);

}  // namespace pixrush::pipeline
