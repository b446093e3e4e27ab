#include <algorithm>
#include <numeric>

#include "gpu/transfer.hpp"
#include "jpeg/decode/cpu.hpp"
#include "pipeline/engines.hpp"
#include "pipeline/host_staging.hpp"
#include "png/decode/cpu.hpp"
#include "png/decode/effort.hpp"

namespace pixrush::pipeline {
namespace {

// The kind of file, if its size does not bound its work, or it has had time already. Otherwise
// null.
const char* unbounded_kind(const Item& item, Interruption& interruption) {
  if (const auto* header = std::get_if<jpeg::Header>(&item.header)) {
    if (header->kind == FileKind::jpeg_arithmetic) {
      return "arithmetic JPEG";
    }
    if (header->has_many_scans()) {
      return "JPEG of so many scans";
    }
    if (header->flaw) {  // libjpeg-turbo may find scans past it that were not counted.
      return "damaged JPEG";
    }
  }
  if (item.gpu_seconds) {
    return "file, which the kernels gave up on,";
  }
  if (const auto* header = std::get_if<png::Header>(&item.header)) {
    if (png::has_extreme_shape(header->shape)) {
      return "PNG of so extreme a shape";
    }
    if (png::has_many_blocks(*header, interruption)) {
      return "PNG of so many deflate blocks";
    }
  }
  return nullptr;
}

// Returns the warning.
std::string decode_item(const Item& item, const pixel::Target& target, bool partial,
                        const Limits& limits, Interruption& interruption) {
  const auto* png = std::get_if<png::Header>(&item.header);
  const double other_seconds =
      item.gpu_seconds.value_or(0) + (png == nullptr ? 0 : png::unstoppable_seconds(png->shape));
  TimeLimit limit(limits, static_cast<u64>(item.stored().width) * item.stored().height,
                  item.bytes.size(), other_seconds,
                  [&] { return unbounded_kind(item, interruption); });
  Interruption limited(interruption, limit);
  return std::visit(
      [&](const auto& header) {
        return decode_on_cpu(item.bytes, header, target, partial, limited);
      },
      item.header);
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
