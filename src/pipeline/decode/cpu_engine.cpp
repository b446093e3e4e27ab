#include <algorithm>
#include <numeric>

#include "gpu/transfer/transfer.hpp"
#include "pipeline/decode/colors.hpp"
#include "pipeline/decode/engines.hpp"
#include "runtime/placing.hpp"

namespace pixrush::pipeline {
namespace {

// Decodes into `views`, which are on the host.
void decode_into(const Runtime& runtime, std::span<Item* const> items,
                 std::span<const ImageView> views, const DecodeOptions& options,
                 CancelToken& cancel) {
  ThreadPool& threads = runtime.resources->helpers;
  // The heaviest images go first, so that the threads end together.
  std::vector<size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](size_t i) { return items[i]->weight; });
  for_each_index(threads, items.size(), items.size(), cancel, [&](size_t rank) {
    const size_t i = order[rank];
    Item& item = *items[i];
    pixel::Target target = item.target;
    target.view = views[i];
    item.engine = Engine::cpu;
    item.error = failure_of([&] {
      item.warning = item.colors ? decode_to_srgb(item, target, options, runtime.limits, cancel)
                                 : item.image->decode_on_cpu(item.bytes, target, options,
                                                             runtime.limits, cancel);
    });
  });
}

void decode_and_upload(const Runtime& runtime, std::span<Item* const> items, size_t bytes,
                       const gpu::Fence& fence, const DecodeOptions& options, CancelToken& cancel) {
  const gpu::HostBuffer staging(runtime.resources->pinned, bytes);
  std::vector<ImageView> views;
  u8* next = staging.data();
  for (const Item* item : items) {
    views.push_back(packed_at(next, item->target.view));
    next += staged_bytes(item->target.view);
  }
  decode_into(runtime, items, views, options, cancel);

  using enum MemoryKind;
  gpu::Transfer transfer;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!items[i]->error) {
      transfer.add({items[i]->target.view, views[i]}, device,
                   staging.is_pinned() ? pinned : pageable);
    }
  }
  transfer.run(*runtime.resources, fence.event.get(), cancel);
}

}  // namespace

void decode_on_cpu(const Runtime& runtime, std::span<Item* const> items, const Call& call,
                   const DecodeOptions& options, CancelToken& cancel) {
  if (!call.on_gpu) {
    std::vector<ImageView> views;
    for (const Item* item : items) {
      views.push_back(item->target.view);
    }
    decode_into(runtime, items, views, options, cancel);
    return;
  }
  for_each_chunk(
      runtime.resources->pinned, items,
      [](const Item* item) { return staged_bytes(item->target.view); },
      [&](std::span<Item* const> some, size_t bytes) {
        decode_and_upload(runtime, some, bytes, call.fence, options, cancel);
      });
}

}  // namespace pixrush::pipeline
