#include <algorithm>
#include <iterator>

#include "gpu/memory/resources.hpp"
#include "gpu/transfer/transfer.hpp"
#include "icc/gpu_conversion.hpp"
#include "pipeline/decode/engines.hpp"

namespace pixrush::pipeline {
namespace {

// Submitted calls overlap each other, and large sub-batches make the best use of the GPU. A
// blocking call has only its own sub-batches to overlap, so those are small.
constexpr size_t kSubmittedSubBatchWeight = 96 * kMiB;
// Smaller sub-batches hold their workspace for less time, so they do more within a limit on it.
constexpr size_t kLimitedSubBatchWeight = 12 * kMiB;
constexpr size_t kMaxBlockingSubBatchWeight = 16 * kMiB;
constexpr size_t kMinBlockingSubBatchWeight = 4 * kMiB;
// The helpers plan and stage this many sub-batches at a time.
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

// Many small files make several sub-batches too, which threads plan in parallel. So do pixels for
// the host, which are copied to their place while later ones cross the link.
size_t weight_in_group(const Item& item, bool on_gpu) {
  return item.weight + SubmitQueue::kPlanningWeight * item.kind->sub_batch_scale +
         (on_gpu ? 0 : item.target.view.packed_bytes() / 2);
}

// Files that may share a sub-batch. Those that take long are kept apart and start first, so that
// they do not hold up the others.
struct Group {
  struct Key {
    size_t scale;
    bool may_be_slow;
    Format format;
    auto operator<=>(const Key&) const = default;
  };

  Key key;
  std::vector<Item*> items{};
  size_t weight = 0;
};

std::vector<Group> groups_of(std::span<Item* const> items, bool on_gpu, bool separates_slow) {
  std::vector<Group> groups;
  for (Item* item : items) {
    const Group::Key key{item->kind->sub_batch_scale, separates_slow && item->may_be_slow,
                         item->codec->format};
    auto group = std::ranges::find(groups, key, &Group::key);
    if (group == groups.end()) {
      group = groups.insert(group, {key});
    }
    group->items.push_back(item);
    group->weight += weight_in_group(*item, on_gpu);
  }
  std::ranges::sort(groups, std::greater(), &Group::key);
  return groups;
}

}  // namespace

// A sub-batch holds files of one format. Pixels that are bound for the host lie packed at the start
// of its workspace, and the tables that convert colours at its end.
class CudaEngine::SubBatch {
 public:
  SubBatch(CudaEngine& engine, std::vector<Item*> items, int multiprocessors)
      : engine_(&engine),
        items_(std::move(items)),
        multiprocessors_(multiprocessors),
        in_flight_work_(*engine.resources_, wait_for(engine.call_->order)) {}

  [[nodiscard]] size_t workspace_bytes() const {
    return colors_ ? colors_offset() + colors_->workspace_bytes() : batch_->workspace_bytes();
  }
  [[nodiscard]] std::span<Item* const> items() const { return items_; }

  [[nodiscard]] bool has_long_passes() const { return items_[0]->kind->sub_batch_scale > 1; }

  // Plans the sub-batch, and stages it unless its workspace would be larger than `max_bytes`.
  // `rank` orders the staging, since plans may end in any order.
  void begin_preparing(size_t helpers, size_t max_bytes, size_t rank) {
    planning_ = engine_->task_group_.begin(1, helpers, [this, max_bytes, rank](size_t /*index*/) {
      const gpu::DeviceScope scope(engine_->resources_->device);
      batch_ = plan();
      is_too_large_ = workspace_bytes() > max_bytes;
      if (!is_too_large_) {
        gpu::Pool& pinned = engine_->resources_->pinned;
        staging_ = upload_.stage(pinned, engine_->task_group_, rank);
        results_ = gpu::HostBuffer(pinned, statuses_offset() + batch_->status_bytes());
      }
    });
  }

  // Returns false if the sub-batch is too large.
  bool finish_preparing() {
    planning_.finish(*engine_->cancel_);
    staging_.finish(*engine_->cancel_);
    return !is_too_large_;
  }

  void start() {
    // The kernels take at least this long for all but the smallest images.
    constexpr std::chrono::microseconds kMinTime{75};
    constexpr size_t kMinWeight = 48 << 10;
    if (weight_of(items_) >= kMinWeight) {
      earliest_end_ = PollClock::now() + kMinTime;
    }
    // Long passes leave the GPU idle unless many run at once.
    const std::optional<size_t> limit =
        has_long_passes() ? std::nullopt : engine_->call_->max_running_bytes;
    in_flight_work_.start(workspace_bytes(), limit, [&](gpu::Workspace workspace, Stream stream) {
      upload_.enqueue(workspace, stream);
      for (const gpu::Event* event : engine_->events_) {
        event->stream_wait(stream);
      }
      const void* device_statuses = batch_->launch(workspace, stream);
      if (colors_) {
        colors_->launch(workspace.base + colors_offset(), workspace, stream);
      }
      if (!on_gpu()) {
        gpu::copy_soon({results_.data(), workspace.base, staged_bytes_}, results_.is_pinned(),
                       stream);
      }
      gpu::copy_soon({statuses(), device_statuses, batch_->status_bytes()}, results_.is_pinned(),
                     stream);
    });
  }

  void precede(Stream stream) const { in_flight_work_.precede(stream); }

  void finish() {
    using enum MemoryKind;
    in_flight_work_.synchronize(earliest_end_);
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
  [[nodiscard]] size_t colors_offset() const {
    return round_up(batch_->workspace_bytes(), gpu::Layout::kAlignment);
  }
  [[nodiscard]] void* statuses() const { return results_.data() + statuses_offset(); }

  std::unique_ptr<codec::GpuBatch> plan() {
    gpu::PinnedQuery is_pinned;
    std::vector<codec::GpuInput> inputs;
    inputs.reserve(items_.size());
    std::vector<icc::GpuConversion::Input> to_convert;
    for (const Item* item : items_) {
      pixel::Output output{item->target, {staged_bytes_}};
      if (!on_gpu()) {
        output.target.view = packed_at(nullptr, output.target.view);
        staged_bytes_ += output.target.view.packed_bytes();
      }
      const bool pinned =
          item->is_in_pinned_file() || (item->may_be_pinned_by_caller && is_pinned(item->bytes));
      inputs.push_back({item->image.get(), output, pinned});
      if (item->colors) {
        to_convert.push_back({item->colors.get(), output});
      }
    }
    if (!to_convert.empty()) {
      colors_ = std::make_unique<icc::GpuConversion>(to_convert, multiprocessors_,
                                                     engine_->resources_->pinned);
    }
    gpu::Layout layout;
    layout.reserve<u8>(staged_bytes_);
    return items_[0]->codec->plan_gpu(inputs, std::move(layout), multiprocessors_, upload_);
  }

  CudaEngine* engine_;
  std::vector<Item*> items_;
  int multiprocessors_;
  gpu::Upload upload_;
  size_t staged_bytes_ = 0;
  std::unique_ptr<codec::GpuBatch> batch_;
  std::unique_ptr<icc::GpuConversion> colors_;
  gpu::HostBuffer results_;  // The pixels that are bound for the host, and then the statuses.
  PollClock::time_point earliest_end_;
  bool is_too_large_ = false;
  // The loops follow the members that they use, so that they end first.
  TaskGroup::ParallelFor staging_;
  TaskGroup::ParallelFor planning_;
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

void CudaEngine::enqueue(std::span<Item* const> items) {
  weight_ = weight_of(items);
  // In a smaller call, so many threads work on each file that none is slow. A submitted call has
  // other calls to fill the GPU meanwhile.
  constexpr size_t kMinWeightToSeparate = 8 * kMiB;
  for (const Group& group :
       groups_of(items, call_->on_gpu, !call_->order && weight_ > kMinWeightToSeparate)) {
    size_t scale = group.key.scale;
    if (call_->order) {
      const bool is_limited = call_->max_running_bytes && scale == 1;
      scale = (is_limited ? kLimitedSubBatchWeight : kSubmittedSubBatchWeight) /
              kMinBlockingSubBatchWeight;
    }
    auto next = group.items.begin();
    for (size_t done = 0; done < group.weight;) {
      const size_t end = done + next_sub_batch_weight(done, group.weight - done, scale);
      const auto first = next;
      while (done < end) {
        done += weight_in_group(**next++, call_->on_gpu);
      }
      waiting_.emplace_back(first, next);
    }
  }
  while (!waiting_.empty() || !prepared_.empty()) {
    while (!waiting_.empty() && prepared_.size() < kMaxSubBatchesPrepared) {
      prepare_next();
    }
    start_oldest();
  }
  if (call_->order) {
    call_->order->release();
  }
}

void CudaEngine::precede(Stream stream) {
  // Streams share a few queues in the hardware, and a waiting stream holds up the others in its
  // queue.
  if (std::ranges::any_of(in_flight_, &SubBatch::has_long_passes)) {
    finish();
  }
  for (const std::unique_ptr<SubBatch>& sub_batch : in_flight_) {
    sub_batch->precede(stream);
  }
}

void CudaEngine::finish() {
  // The other sub-batches free their workspace first.
  const auto first_short = std::ranges::find_if_not(in_flight_, &SubBatch::has_long_passes);
  std::ranges::rotate(in_flight_, first_short);
  while (!in_flight_.empty()) {
    finish_oldest();
  }
}

// A plan spends idle multiprocessors on ending sooner, so it must know how many it can count on. It
// shares them with the rest of the call, and with the sub-batches just before it. Slow files get
// them all, since the call would wait for them.
int CudaEngine::share_of_multiprocessors(std::span<Item* const> items) {
  constexpr size_t kMaxWeightStillRunning = 16 * kMiB;
  const size_t weight = std::max<size_t>(weight_of(items), 1);
  const size_t weight_before =
      std::exchange(weight_planned_, std::min(weight_planned_ + weight, weight_));
  const size_t shared =
      std::max(weight, weight_ - weight_before + std::min(weight_before, kMaxWeightStillRunning));
  const bool ends_last = std::ranges::all_of(items, &Item::may_be_slow);
  return static_cast<int>(
      divide_up(resources_->multiprocessors * weight, ends_last ? weight : shared));
}

// This thread plans the oldest sub-batch, and helpers the others.
void CudaEngine::prepare_next() {
  const size_t helpers = prepared_.size();
  const size_t max_bytes =
      waiting_.front().size() > 1 ? max_sub_batch_bytes_ : resources_->workspace.max_bytes();
  std::vector<Item*> items = std::move(waiting_.front());
  waiting_.pop_front();
  const int multiprocessors = share_of_multiprocessors(items);
  prepared_.push_back(std::make_unique<SubBatch>(*this, std::move(items), multiprocessors));
  prepared_.back()->begin_preparing(helpers, max_bytes, ++planned_);
}

void CudaEngine::split_or_fail(std::span<Item* const> items, const Error& error) {
  if (items.size() == 1) {
    items[0]->error = error;
    return;
  }
  const auto middle = items.begin() + std::ssize(items) / 2;
  waiting_.emplace_front(middle, items.end());
  waiting_.emplace_front(items.begin(), middle);
}

void CudaEngine::start_oldest() {
  std::unique_ptr<SubBatch> sub_batch = std::move(prepared_.front());
  prepared_.pop_front();
  if (!sub_batch->finish_preparing()) {
    split_or_fail(
        sub_batch->items(),
        Error(ErrorKind::too_large,
              concat("the cuda engine needs a workspace of ", sub_batch->workspace_bytes(),
                     " bytes for this image, and has ", resources_->workspace.max_bytes())));
    return;
  }
  if (call_->order) {
    // While an earlier call goes first, this call has time to prepare its other sub-batches.
    for (size_t i = 0; i < prepared_.size() && !call_->order->is_next(); ++i) {
      prepared_[i]->finish_preparing();
    }
    call_->order->wait(*cancel_);
  }
  if (in_flight_.size() == kMaxSubBatchesInFlight) {
    finish_oldest();
  }
  const std::optional<Error> failure = failure_of([&] { sub_batch->start(); });
  if (!failure) {
    in_flight_.push_back(std::move(sub_batch));
    return;
  }
  if (failure->kind() != ErrorKind::out_of_memory) {
    throw Error(*failure);
  }
  // The GPU is nearly full, so the call continues in smaller sub-batches.
  if (sub_batch->items().size() > 1) {
    max_sub_batch_bytes_ = std::min(max_sub_batch_bytes_, sub_batch->workspace_bytes() / 2);
  }
  split_or_fail(sub_batch->items(), *failure);
}

void CudaEngine::finish_oldest() {
  in_flight_.front()->finish();
  in_flight_.pop_front();
}

}  // namespace pixrush::pipeline
