#include <algorithm>

#include "core/fail.hpp"
#include "core/views.hpp"
#include "gpu/transfer/staging.hpp"
#include "gpu/transfer/transfer.hpp"
#include "pipeline/encode/encode.hpp"
#include "runtime/placing.hpp"

namespace pixrush::pipeline {
namespace {

size_t fetched_bytes(const Entry* entry) {
  return entry->memory == MemoryKind::device ? staged_bytes(entry->image.view()) : 0;
}

EncodedFile encode_one(const Encoding& call, const Entry& entry, const ImageView& on_host,
                       CancelToken& cancel) {
  const auto file = std::make_shared<const std::vector<u8>>(
      call.encoder->encode_on_cpu(entry.image, on_host, entry.metadata, cancel));
  return {*file, Engine::cpu, file};
}

// `bytes` is the host memory that the images on the GPU need.
void fetch_and_encode(gpu::Resources& resources, const Encoding& call,
                      std::span<Entry* const> entries, size_t bytes, CancelToken& cancel) {
  using enum MemoryKind;
  const gpu::HostBuffer fetched(resources.pinned, bytes);
  std::vector<ImageView> views;
  gpu::Transfer transfer;
  u8* next = fetched.data();
  for (const Entry* entry : entries) {
    const ImageView& view = entry->image.view();
    views.push_back(entry->memory == device ? packed_at(next, view) : view);
    if (entry->memory == device) {
      transfer.add({views.back(), view}, fetched.is_pinned() ? pinned : pageable, device);
      next += fetched_bytes(entry);
    }
  }
  transfer.run(resources, call.fence.event.get(), cancel);
  for_each_index(resources.helpers, entries.size(), entries.size(), cancel, [&](size_t i) {
    Entry& entry = *entries[i];
    entry.error = failure_of([&] { entry.file = encode_one(call, entry, views[i], cancel); });
  });
}

}  // namespace

void encode_on_cpu(const Runtime& runtime, const Encoding& call, std::span<Entry* const> entries,
                   CancelToken& cancel) {
  gpu::Resources& resources = *runtime.resources;
  // The largest images go first, so that the threads end together.
  std::vector<Entry*> sorted(entries.begin(), entries.end());
  std::ranges::sort(sorted, std::greater(),
                    [](const Entry* entry) { return entry->image.view().packed_bytes(); });
  for_each_chunk(resources.pinned, std::span(sorted), fetched_bytes,
                 [&](std::span<Entry* const> some, size_t bytes) {
                   fetch_and_encode(resources, call, some, bytes, cancel);
                 });
}

}  // namespace pixrush::pipeline
