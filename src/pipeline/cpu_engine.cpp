#include <algorithm>
#include <numeric>

#include "gpu/transfer.hpp"
#include "jpeg/decode/cpu.hpp"
#include "pipeline/engines.hpp"
#include "pipeline/host_staging.hpp"
#include "png/decode/cpu.hpp"

namespace pixrush::pipeline {
namespace {

// Returns the warning.
std::string decode_item(const Item& item, const pixel::Target& target, bool partial,
                        const Limits& limits, Interruption& interruption) {
  if (const auto* header = std::get_if<jpeg::Header>(&item.header)) {
    return jpeg::decode_on_cpu(item.bytes, *header, target, partial, limits, interruption);
  }
  return png::decode_on_cpu(item.bytes, std::get<png::Header>(item.header), target, partial,
                            interruption);
}

// Into `views`, which are on the host.
void decode_into(const Services& services, std::span<Item* const> items,
                 std::span<const ImageView> views, bool partial, Interruption& interruption) {
  ThreadPool& threads = services.resources->helpers;
  // The heaviest go first, so that the threads end together.
  std::vector<size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](size_t i) { return items[i]->weight(); });
  for_each_index(threads, items.size(), items.size(), interruption, [&](size_t turn) {
    const size_t i = order[turn];
    Item& item = *items[i];
    pixel::Target target = item.target;
    target.view = views[i];
    item.engine = Engine::cpu;
    item.error = failure_of(
        [&] { item.warning = decode_item(item, target, partial, services.limits, interruption); });
  });
}

void decode_and_upload(const Services& services, std::span<Item* const> items, size_t bytes,
                       const gpu::Fence& fence, bool partial, Interruption& interruption) {
  const gpu::HostBuffer staging(services.resources->pinned, bytes);
  std::vector<ImageView> views;
  u8* next = staging.data();
  for (const Item* item : items) {
    views.push_back(packed_at(next, item->target.view));
    next += staged_bytes(item->target.view);
  }
  decode_into(services, items, views, partial, interruption);

  using enum gpu::MemoryKind;
  gpu::Transfer transfer;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!items[i]->error) {
      transfer.add({items[i]->target.view, views[i]}, device,
                   staging.is_pinned() ? pinned : pageable);
    }
  }
  transfer.run(*services.resources, fence.event.get(), interruption);
}

}  // namespace

void decode_on_cpu(const Services& services, std::span<Item* const> items, const Call& call,
                   bool partial, Interruption& interruption) {
  if (!call.on_gpu) {
    std::vector<ImageView> views;
    for (const Item* item : items) {
      views.push_back(item->target.view);
    }
    decode_into(services, items, views, partial, interruption);
    return;
  }
  for_each_bufferful(
      services.resources->pinned, items,
      [](const Item* item) { return staged_bytes(item->target.view); },
      [&](std::span<Item* const> some, size_t bytes) {
        decode_and_upload(services, some, bytes, call.fence, partial, interruption);
      });
}

}  // namespace pixrush::pipeline
