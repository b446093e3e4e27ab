#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codec/encoder.hpp"
#include "runtime/runtime.hpp"
#include "runtime/submit_order.hpp"

namespace pixrush::pipeline {

// The state of one image during an encode.
struct Entry {
  size_t index;
  Image image;
  MemoryKind memory;
  Metadata metadata;
  std::optional<EncodedFile> file{};
  std::optional<Error> error{};
};

struct Encoding {
  std::shared_ptr<const codec::Encoder> encoder;
  Engine engine = Engine::automatic;
  Poll poll;
  // The fence has an event if any pixels are on the GPU or pinned.
  gpu::Fence fence;
  std::shared_ptr<SubmitOrder> order;  // A blocking call has no order.
  std::vector<Entry> entries;
  std::vector<Error> errors;  // The errors of the inputs that have no image.
};

// Each engine leaves a file or an error in each of its entries.
void encode_on_cpu(const Runtime& runtime, const Encoding& call, std::span<Entry* const> entries,
                   CancelToken& cancel);

void encode_with_cuda(const Runtime& runtime, const Encoding& call, std::span<Entry* const> entries,
                      CancelToken& cancel);

// Does the part of an encode that must run on the caller's thread, at the time of the call: it
// checks the options and the views, and marks the call's place on the caller's stream. `errors` are
// those of the entries without an image.
Encoding begin_encode(const Runtime& runtime, std::span<const std::optional<Image>> images,
                      std::span<const Error> errors, Format format, const EncodeOptions& options);

// Does the rest of the encode, on any thread.
EncodedBatch encode(const Runtime& runtime, Encoding call);

}  // namespace pixrush::pipeline
