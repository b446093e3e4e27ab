#include <algorithm>
#include <array>
#include <iterator>

#include "gpu/memory/resources.hpp"
#include "gpu/transfer/transfer.hpp"
#include "pipeline/decode/engines.hpp"

namespace pixrush::pipeline {
namespace {

// Submitted calls overlap each other, and large sub-batches make the best use of the GPU. A
// blocking call has only its own sub-batches to overlap, so those are small.
constexpr size_t kSubmittedSubBatchWeight = 96 * kMiB;
constexpr size_t kMaxBlockingSubBatchWeight = 16 * kMiB;
constexpr size_t kMinBlockingSubBatchWeight = 4 * kMiB;
// With only two prepared, the helpers run out of work, and a batch of small files takes 8% longer.
constexpr size_t kMaxSubBatchesPrepared = 4;
constexpr size_t kMaxSubBatchesInFlight = 8;
// One sub-batch uploads, one is indexed and one is decoded.
constexpr size_t kMinSubBatchesInWorkspace = 3;

// Nothing overlaps the staging of a blocking call's first sub-batch, or the kernels of its last. So
// the sub-batches grow from the start, and shrink toward the end. That decodes a third more small
// files.
size_t next_sub_batch_weight(size_t weight_done, size_t weight_left, size_t scale) {
  const size_t limit =
      std::clamp(std::min(weight_done, weight_left / 2), scale * kMinBlockingSubBatchWeight,
                 scale * kMaxBlockingSubBatchWeight);
  return weight_left / divide_up(weight_left, std::min(limit, kSubmittedSubBatchWeight));
}

constexpr size_t kLargestSubBatchScale = kSubmittedSubBatchWeight / kMinBlockingSubBatchWeight;

size_t max_scale_of(std::span<Item* const> items) {
  size_t scale = 1;
  for (const Item* item : items) {
    scale = std::max(scale, item->image->kind().sub_batch_scale);
  }
  return scale;
}

}  // namespace

// A sub-batch holds files of one format. Pixels that are bound for the host lie packed at the start
// of its workspace.
class CudaEngine::SubBatch {
 public:
  SubBatch(CudaEngine& engine, std::span<Item* const> items)
      : engine_(&engine), items_(items), batch_(plan()), in_flight_work_(*engine.resources_) {}

  [[nodiscard]] size_t workspace_bytes() const { return batch_->workspace_bytes(); }

  [[nodiscard]] std::span<Item* const> items() const { return items_; }

  void begin_staging() {
    gpu::Pool& pinned = engine_->resources_->pinned;
    staging_ = upload_.stage(pinned, engine_->task_group_);
    results_ = gpu::HostBuffer(pinned, statuses_offset() + batch_->status_bytes());
  }
  [[nodiscard]] bool is_staged() const { return staging_.done(); }
  void finish_staging() { staging_.finish(*engine_->cancel_); }

  void start() {
    in_flight_work_.start(workspace_bytes(), [&](gpu::Workspace workspace, Stream stream) {
      upload_.enqueue(workspace, stream);
      for (const gpu::Event* event : engine_->events_) {
        event->stream_wait(stream);
      }
      const void* device_statuses = batch_->launch(workspace, stream);
      const std::array downloads = {gpu::Copy{statuses(), device_statuses, batch_->status_bytes()},
                                    gpu::Copy{results_.data(), workspace.base, staged_bytes_}};
      gpu::driver::copy(std::span(downloads).first(on_gpu() ? 1 : 2), stream);
    });
  }

  void finish() {
    using enum MemoryKind;
    in_flight_work_.synchronize(!engine_->call_->order);
    gpu::Transfer to_targets;
    u8* staged = results_.data();
    for (size_t i = 0; i < items_.size(); ++i) {
      Item& item = *items_[i];
      item.error = failure_of([&] { item.warning = batch_->check_status(statuses(), i); });
      const ImageView& view = item.target.view;
      if (!on_gpu() && !item.error) {
        to_targets.add({view, packed_at(staged, view)}, pageable, pageable);
      }
      staged += on_gpu() ? 0 : view.packed_bytes();
    }
    if (!on_gpu()) {
      to_targets.run(*engine_->resources_, nullptr, *engine_->cancel_);
    }
  }

 private:
  [[nodiscard]] bool on_gpu() const { return engine_->call_->on_gpu; }
  [[nodiscard]] size_t statuses_offset() const {
    return round_up(staged_bytes_, alignof(std::max_align_t));
  }
  [[nodiscard]] void* statuses() const { return results_.data() + statuses_offset(); }

  std::unique_ptr<codec::GpuBatch> plan() {
    gpu::PinnedQuery is_pinned;
    std::vector<codec::GpuInput> inputs;
    inputs.reserve(items_.size());
    for (const Item* item : items_) {
      pixel::Output output{item->target, {staged_bytes_}};
      if (!on_gpu()) {
        output.target.view = packed_at(nullptr, output.target.view);
        staged_bytes_ += output.target.view.packed_bytes();
      }
      const bool pinned =
          item->file.is_pinned() || (item->may_be_pinned_by_caller && is_pinned(item->bytes));
      inputs.push_back({item->image.get(), output, pinned});
    }
    gpu::Layout layout;
    layout.reserve<u8>(staged_bytes_);
    return items_[0]->codec->plan_gpu(inputs, std::move(layout),
                                      engine_->resources_->multiprocessors, upload_);
  }

  CudaEngine* engine_;
  std::span<Item* const> items_;
  gpu::Upload upload_;
  size_t staged_bytes_ = 0;
  std::unique_ptr<codec::GpuBatch> batch_;
  gpu::HostBuffer results_;  // The pixels that are bound for the host, and then the statuses.
  TaskGroup::ParallelFor staging_;
  gpu::InFlightWork in_flight_work_;
};

CudaEngine::CudaEngine(const Runtime& runtime, const Call& call,
                       std::span<const gpu::Event* const> events, CancelToken& cancel)
    : resources_(runtime.resources.get()),
      call_(&call),
      events_(events),
      cancel_(&cancel),
      max_sub_batch_bytes_(resources_->workspace.max_bytes() / kMinSubBatchesInWorkspace),
      task_group_(resources_->helpers) {}

CudaEngine::~CudaEngine() = default;

void CudaEngine::prepare_in_sub_batches(std::span<Item* const> items) {
  size_t weight_left = weight_of(items);
  const size_t scale = call_->order ? kLargestSubBatchScale : max_scale_of(items);
  for (size_t weight_done = 0; !items.empty();) {
    const size_t even_share = next_sub_batch_weight(weight_done, weight_left, scale);
    size_t count = 0;
    size_t weight = 0;
    while (weight < even_share) {
      weight += items[count++]->weight();
    }
    prepare(items.first(count));
    items = items.subspan(count);
    weight_done += weight;
    weight_left -= weight;
  }
}

void CudaEngine::enqueue(std::span<Item* const> items) {
  std::vector<std::span<Item* const>> groups;  // There is one group for each format.
  items_.reserve(items.size());
  for (const codec::Codec* codec : formats::codecs()) {
    const size_t first = items_.size();
    std::ranges::copy_if(items, std::back_inserter(items_),
                         [&](const Item* item) { return item->codec == codec; });
    if (items_.size() > first) {
      groups.emplace_back(std::span(items_).subspan(first));
    }
  }
  // The groups whose sub-batches take longest start first.
  std::ranges::sort(groups, std::greater(), max_scale_of);
  for (const std::span<Item* const> group : groups) {
    prepare_in_sub_batches(group);
  }
  // While an earlier call goes first, this call has time to stage all that it has prepared.
  for (size_t i = 0; i < prepared_.size() && !is_next_in_order(); ++i) {
    prepared_[i]->finish_staging();
  }
  while (!prepared_.empty()) {
    start_oldest();
  }
  if (call_->order) {
    call_->order->release();
  }
}

void CudaEngine::finish() {
  while (!in_flight_.empty()) {
    finish_oldest();
  }
}

void CudaEngine::prepare(std::span<Item* const> items) {
  auto sub_batch = std::make_unique<SubBatch>(*this, items);
  const size_t bytes = sub_batch->workspace_bytes();
  const size_t max_bytes = resources_->workspace.max_bytes();
  if (items.size() > 1 && bytes > max_sub_batch_bytes_) {
    sub_batch.reset();
    prepare(items.first(items.size() / 2));
    prepare(items.subspan(items.size() / 2));
  } else if (bytes > max_bytes) {
    items[0]->error =
        Error(ErrorKind::too_large, concat("the cuda engine needs a workspace of ", bytes,
                                           " bytes for this image, and has ", max_bytes));
  } else {
    // Helpers stage this sub-batch while this thread plans the next.
    sub_batch->begin_staging();
    prepared_.push_back(std::move(sub_batch));
    while (prepared_.size() >= kMaxSubBatchesPrepared ||
           (!prepared_.empty() && prepared_.front()->is_staged() && is_next_in_order())) {
      start_oldest();
    }
  }
}

void CudaEngine::start_oldest() {
  prepared_.front()->finish_staging();
  if (call_->order) {
    call_->order->wait(*cancel_);
  }
  if (in_flight_.size() == kMaxSubBatchesInFlight) {
    finish_oldest();
  }
  std::unique_ptr<SubBatch> sub_batch = std::move(prepared_.front());
  prepared_.pop_front();
  const std::optional<Error> failure = failure_of([&] { sub_batch->start(); });
  if (!failure) {
    in_flight_.push_back(std::move(sub_batch));
    return;
  }
  const std::span<Item* const> items = sub_batch->items();
  if (failure->kind() != ErrorKind::out_of_memory) {
    throw Error(*failure);
  }
  if (items.size() == 1) {
    items[0]->error = failure;
    return;
  }
  // The GPU is nearly full, so the call continues in smaller sub-batches.
  max_sub_batch_bytes_ = std::min(max_sub_batch_bytes_, sub_batch->workspace_bytes() / 2);
  sub_batch.reset();
  prepare(items);
}

void CudaEngine::finish_oldest() {
  in_flight_.front()->finish();
  in_flight_.pop_front();
}

}  // namespace pixrush::pipeline
