#include <algorithm>
#include <numeric>

#include "gpu/transfer/transfer.hpp"
#include "pipeline/decode/colors.hpp"
#include "pipeline/decode/engines.hpp"
#include "runtime/placing.hpp"

namespace pixrush::pipeline {
namespace {

// The estimate need only order the items, so it uses the built-in rates.
double estimated_seconds(const Item& item) {
  const Rates& rates = item.work.task->cpu;
  return rates.sample * item.work.samples + rates.extra * item.work.extra;
}

// Decodes into `views`, which are on the host. A thread calls delivered(i) when it has decoded an
// item without an error.
void decode_into(const Runtime& runtime, std::span<Item* const> items,
                 std::span<const ImageView> views, const DecodeOptions& options,
                 CancelToken& cancel, const std::function<void(size_t)>& delivered = {}) {
  ThreadPool& threads = runtime.resources->helpers;
  // The slowest images go first, so that the threads end together.
  std::vector<size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](size_t i) { return estimated_seconds(*items[i]); });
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
    if (delivered && !item.error) {
      delivered(i);
    }
  });
}

// Sends the larger images to the GPU while the threads decode the others.
class EarlyUploads {
 public:
  EarlyUploads(gpu::Resources& resources, const gpu::Fence& fence)
      : device_(resources.device), stream_(resources.streams.borrow()) {
    if (fence.event) {
      fence.event->stream_wait(stream_->get());
    }
  }
  EarlyUploads(const EarlyUploads&) = delete;
  EarlyUploads& operator=(const EarlyUploads&) = delete;
  ~EarlyUploads() {
    if (!is_done_) {
      stream_->drain_noexcept();
    }
  }

  // A smaller image would take longer to send alone than it takes in a Transfer.
  static bool takes(const ImageView& target) {
    constexpr size_t kMinBytes = 128 << 10;
    return target.packed_bytes() >= kMinBytes && is_packed(target);
  }

  void send(const PixelCopy& copy) const {
    const gpu::DeviceScope scope(device_);
    gpu::driver::copy_one({copy.to.data, copy.from.data, copy.from.packed_bytes()}, stream_->get());
  }

  void wait() {
    stream_->record_done(gpu::Wait::polling);
    stream_->wait();
    is_done_ = true;
  }

 private:
  int device_;
  std::shared_ptr<gpu::OwnedStream> stream_;
  bool is_done_ = false;
};

void decode_and_upload(const Runtime& runtime, std::span<Item* const> items,
                       const gpu::Fence& fence, const DecodeOptions& options, CancelToken& cancel) {
  const StagedPixels staged(runtime, items);
  const auto is_early = [&](const Item* item) {
    return staged.memory() == MemoryKind::pinned && std::ssize(items) > runtime.threads() &&
           EarlyUploads::takes(item->target.view);
  };
  std::optional<EarlyUploads> early;
  if (std::ranges::any_of(items, is_early)) {
    early.emplace(*runtime.resources, fence);
  }
  decode_into(runtime, items, staged.views(), options, cancel, [&](size_t i) {
    if (early && is_early(items[i])) {
      early->send({items[i]->target.view, staged.views()[i]});
    }
  });
  staged.upload(std::not_fn(is_early), fence.event.get(), cancel);
  if (early) {
    early->wait();
  }
}

}  // namespace

size_t StagedPixels::bytes_for(std::span<Item* const> items) {
  return std::transform_reduce(items.begin(), items.end(), size_t{0}, std::plus(),
                               [](const Item* item) { return staged_bytes(item->target.view); });
}

StagedPixels::StagedPixels(const Runtime& runtime, std::span<Item* const> items)
    : runtime_(&runtime),
      items_(items.begin(), items.end()),
      buffer_(runtime.resources->pinned, bytes_for(items)) {
  for (u8* next = buffer_.data(); const Item* item : items) {
    views_.push_back(packed_at(next, item->target.view));
    next += staged_bytes(item->target.view);
  }
}

void StagedPixels::decode(const DecodeOptions& options, CancelToken& cancel) {
  decode_into(*runtime_, items_, views_, options, cancel);
  // An item's error may be cleared later, to try it again.
  for (Item*& item : items_) {
    item = item->error ? nullptr : item;
  }
}

void StagedPixels::upload(const std::function<bool(Item*)>& wanted, const gpu::Event* fence,
                          CancelToken& cancel) const {
  gpu::Transfer transfer;
  for (size_t i = 0; i < items_.size(); ++i) {
    if (items_[i] != nullptr && !items_[i]->error && wanted(items_[i])) {
      transfer.add({items_[i]->target.view, views_[i]}, MemoryKind::device, memory());
    }
  }
  transfer.run(*runtime_->resources, fence, cancel);
}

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
      [&](std::span<Item* const> some, size_t /*bytes*/) {
        decode_and_upload(runtime, some, call.fence, options, cancel);
      });
}

}  // namespace pixrush::pipeline
