// Encodes in sub-batches, each on its own stream. A sub-batch's kernels run, the host reads its
// files' sizes, and only then are the files downloaded, while later sub-batches run.
#include <algorithm>
#include <deque>

#include "core/checks.hpp"
#include "core/views.hpp"
#include "gpu/transfer/transfer.hpp"
#include "pipeline/encode/encode.hpp"
#include "runtime/storage.hpp"

namespace pixrush::pipeline {
namespace {

using codec::FilePlan;
using codec::FileReport;

// The workspace for one sub-batch. At 96 MiB the link carries 2% less. A blocking call has only its
// own sub-batches to overlap, so those are smaller.
constexpr size_t kSubmittedSubBatchBytes = 128 * kMiB;
constexpr size_t kBlockingSubBatchBytes = 48 * kMiB;
constexpr size_t kMaxSubBatchesComputing = 3;
// The link carries the second sub-batch while the host wakes from the first.
constexpr size_t kMaxSubBatchesDownloading = 2;

// An entry, and the capacity for its next attempt.
struct Attempt {
  Entry* entry;
  codec::OutputCapacity capacity;

  [[nodiscard]] bool is_on_host() const { return entry->memory != MemoryKind::device; }
  // Returns nearly all the workspace that the attempt takes.
  [[nodiscard]] size_t bytes() const {
    return capacity.arena_words * sizeof(u32) + capacity.file_bytes +
           (is_on_host() ? entry->image.view().packed_bytes() : 0);
  }
};

// Whether the view's samples are aligned and fill their extent without gaps, in any order.
bool is_contiguous(const ImageView& view) {
  return extent_of(view).bytes == view.packed_bytes() && !may_overlap_itself(view) &&
         reinterpret_cast<size_t>(view.data) % size_of(view.dtype) == 0;
}

// Lists a sub-batch's images for the plan, and packs those on the host that have gaps.
class PackedImages {
 public:
  PackedImages(gpu::Resources& resources, std::span<const Attempt> attempts) {
    const auto bytes_to_pack = [](const Attempt& attempt) {
      const ImageView& view = attempt.entry->image.view();
      return attempt.is_on_host() && !is_contiguous(view)
                 ? round_up(view.packed_bytes(), sizeof(u16))
                 : 0;
    };
    size_t all_bytes = 0;
    for (const Attempt& attempt : attempts) {
      all_bytes += bytes_to_pack(attempt);
    }
    memory_ = gpu::HostBuffer(resources.pinned, all_bytes);
    u8* next = memory_.data();
    images_.reserve(attempts.size());
    for (const Attempt& attempt : attempts) {
      const Entry& entry = *attempt.entry;
      ImageView view = entry.image.view();
      bool pinned = entry.memory == MemoryKind::pinned;
      if (const size_t bytes = bytes_to_pack(attempt); bytes > 0) {
        view = packed_at(std::exchange(next, next + bytes), view);
        transfer_.add({view, entry.image.view()}, MemoryKind::pageable, MemoryKind::pageable);
        pinned = memory_.is_pinned();
      }
      const Bytes to_upload =
          attempt.is_on_host() ? Bytes(extent_of(view).first, view.packed_bytes()) : Bytes();
      images_.push_back({&entry.image, view, to_upload, pinned, entry.metadata, attempt.capacity});
    }
  }

  [[nodiscard]] std::span<const FilePlan::Input> images() const { return images_; }

  void run(gpu::Resources& resources, CancelToken& cancel) const {
    if (memory_.data() != nullptr) {
      transfer_.run(resources, nullptr, cancel);
    }
  }

 private:
  gpu::HostBuffer memory_;
  gpu::Transfer transfer_;
  std::vector<FilePlan::Input> images_;
};

class SubBatch {
 public:
  SubBatch(gpu::Resources& resources, const codec::GpuEncoder& encoder,
           std::vector<Attempt> attempts, gpu::Wait how)
      : resources_(&resources),
        how_(how),
        attempts_(std::move(attempts)),
        packing_(resources, attempts_),
        plan_(encoder.plan(packing_.images(), resources.multiprocessors, upload_)) {}
  ~SubBatch() {
    if (owned_stream_) {
      owned_stream_->drain_noexcept();
    }
  }

  [[nodiscard]] size_t workspace_bytes() const { return plan_->workspace_bytes(); }
  [[nodiscard]] std::span<const Attempt> attempts() const { return attempts_; }

  void stage(TaskGroup& task_group, CancelToken& cancel) {
    packing_.run(*resources_, cancel);
    upload_.stage(resources_->pinned, task_group).finish(cancel);
    reports_ = gpu::HostBuffer(resources_->pinned, report_bytes());
  }

  void start(std::unique_ptr<gpu::WorkspacePool::Reservation> reservation,
             SubmitQueue::Events events) {
    reservation_ = std::move(reservation);
    owned_stream_ = resources_->streams.borrow();
    const gpu::Workspace workspace = reservation_->workspace();
    upload_.enqueue(workspace, owned_stream_->get());
    for (const gpu::Event* event : events) {
      event->stream_wait(owned_stream_->get());
    }
    // A copy of the reports would queue behind the files of earlier sub-batches.
    plan_->launch(workspace, reports_.is_pinned() ? reports() : nullptr, owned_stream_->get());
    if (!reports_.is_pinned()) {
      copy({reports(), workspace[plan_->reports()], report_bytes()}, false);
    }
    owned_stream_->record_done(how_);
  }

  // Waits for the kernels, and starts to download the files. The entries' files are complete once
  // finish() returns.
  std::span<const FileReport> fetch(const Runtime& runtime) {
    owned_stream_->wait();
    const std::span<const FileReport> all(reports(), attempts_.size());
    size_t bytes = 0;
    for (const FileReport& report : all) {
      bytes = std::max(bytes, report.is_written != 0 ? report.first_byte + report.file_bytes : 0);
    }
    files_ = std::make_shared<detail::Storage>(runtime.resources, bytes);
    copy({files_->data(), reservation_->workspace()[plan_->files()], bytes}, files_->is_pinned());
    owned_stream_->record_done(how_);
    for (size_t i = 0; i < all.size(); ++i) {
      if (all[i].is_written != 0) {
        attempts_[i].entry->file.emplace(
            Bytes(files_->data() + all[i].first_byte, all[i].file_bytes), Engine::cuda, files_);
      }
    }
    return all;
  }

  [[nodiscard]] bool is_idle() const { return owned_stream_->is_done(); }
  void finish() {
    owned_stream_->wait();
    owned_stream_.reset();
  }

 private:
  [[nodiscard]] size_t report_bytes() const { return attempts_.size() * sizeof(FileReport); }
  [[nodiscard]] FileReport* reports() const {
    return reinterpret_cast<FileReport*>(reports_.data());
  }
  void copy(const gpu::Copy& what, bool is_pinned) const {
    gpu::copy_soon(what, is_pinned, owned_stream_->get());
  }

  gpu::Resources* resources_;
  gpu::Wait how_;
  std::vector<Attempt> attempts_;
  PackedImages packing_;
  gpu::Upload upload_;
  std::unique_ptr<FilePlan> plan_;
  gpu::HostBuffer reports_;
  std::shared_ptr<detail::Storage> files_;
  std::unique_ptr<gpu::WorkspacePool::Reservation> reservation_;
  // The stream is held while the GPU may be at work.
  std::shared_ptr<gpu::OwnedStream> owned_stream_;
};

class CudaEncoder {
 public:
  CudaEncoder(const Runtime& runtime, const Encoding& call, SubmitQueue::Events events,
              CancelToken& cancel)
      : runtime_(&runtime),
        call_(&call),
        events_(events),
        encoder_(call.encoder->gpu()),
        cancel_(&cancel),
        task_group_(runtime.resources->helpers),
        max_bytes_(
            std::min(runtime.resources->workspace.max_bytes(), FilePlan::kMaxWorkspaceBytes)),
        sub_batch_bytes_(
            std::min(call.order ? kSubmittedSubBatchBytes : kBlockingSubBatchBytes,
                     max_bytes_ / (kMaxSubBatchesComputing + kMaxSubBatchesDownloading))) {}

  void run(std::span<Entry* const> entries) {
    for (Entry* entry : entries) {
      waiting_.push_back({entry, encoder_->capacity(entry->image, entry->metadata, nullptr)});
    }
    while (!waiting_.empty() || prepared_ || !computing_.empty() || !downloading_.empty()) {
      cancel_->check();
      if (!prepared_ && !waiting_.empty()) {
        prepare();
      } else if (!prepared_ || computing_.size() == kMaxSubBatchesComputing || !try_to_start()) {
        advance();
      }
    }
  }

 private:
  // Forms a sub-batch from the first waiting attempts, or handles an image that is too large.
  void prepare() {
    size_t count = 1;
    for (size_t bytes = waiting_[0].bytes();
         count < waiting_.size() && bytes + waiting_[count].bytes() <= sub_batch_bytes_; ++count) {
      bytes += waiting_[count].bytes();
    }
    for (; count > 0; count /= 2) {
      const auto end = waiting_.begin() + static_cast<std::ptrdiff_t>(count);
      auto sub_batch =
          std::make_unique<SubBatch>(*runtime_->resources, *encoder_,
                                     std::vector(waiting_.begin(), end), wait_for(call_->order));
      if (sub_batch->workspace_bytes() <= max_bytes_) {
        waiting_.erase(waiting_.begin(), end);
        prepared_ = std::move(sub_batch);
        prepared_->stage(task_group_, *cancel_);
        return;
      }
      if (count == 1) {
        shrink_or_fail(sub_batch->workspace_bytes());
      }
    }
  }

  // The image may need far less than the guess.
  void shrink_or_fail(size_t workspace_bytes) {
    Attempt& attempt = waiting_.front();
    if (attempt.capacity.is_guess && attempt.capacity.arena_words > 0) {
      attempt.capacity = {attempt.capacity.arena_words / 2, attempt.capacity.file_bytes / 2, true};
      return;
    }
    attempt.entry->error =
        Error(ErrorKind::too_large, concat("the cuda engine needs a workspace of ", workspace_bytes,
                                           " bytes for this image, and has ", max_bytes_));
    waiting_.pop_front();
  }

  // On a GPU that is nearly full, the call continues in smaller sub-batches.
  void requeue_prepared(const Error& failure) {
    const std::span<const Attempt> attempts = prepared_->attempts();
    if (failure.kind() != ErrorKind::out_of_memory) {
      throw Error(failure);
    }
    if (attempts.size() == 1) {
      attempts[0].entry->error = failure;
    } else {
      sub_batch_bytes_ = std::min(sub_batch_bytes_, prepared_->workspace_bytes()) / 2;
      waiting_.insert(waiting_.begin(), attempts.begin(), attempts.end());
    }
    prepared_.reset();
  }

  // Returns false if the sub-batch must wait for an earlier one.
  bool try_to_start() {
    const bool has_reservation = !computing_.empty() || !downloading_.empty();
    if (call_->order) {
      call_->order->wait(*cancel_);
    }
    std::unique_ptr<gpu::WorkspacePool::Reservation> reservation;
    if (const std::optional<Error> failure = failure_of([&] {
          reservation =
              runtime_->resources->workspace.reserve(prepared_->workspace_bytes(), has_reservation);
        })) {
      requeue_prepared(*failure);
      return true;
    }
    if (!reservation) {
      return false;
    }
    computing_.emplace_back(std::move(prepared_))->start(std::move(reservation), events_);
    if (call_->order && waiting_.empty()) {
      call_->order->release();
    }
    return true;
  }

  // Advances the oldest sub-batch by one step.
  void advance() {
    if (!downloading_.empty() &&
        (computing_.empty() || downloading_.size() > kMaxSubBatchesDownloading ||
         downloading_.front()->is_idle())) {
      downloading_.front()->finish();
      downloading_.pop_front();
      return;
    }
    SubBatch& sub_batch = *downloading_.emplace_back(std::move(computing_.front()));
    computing_.pop_front();
    const std::span<const FileReport> reports = sub_batch.fetch(*runtime_);
    for (size_t i = 0; i < reports.size(); ++i) {
      Entry& entry = *sub_batch.attempts()[i].entry;
      entry.error = failure_of(
          [&] { check_samples(reports[i].used_bits, encoder_->precision(entry.image)); });
      if (!entry.error && reports[i].is_written == 0) {
        waiting_.push_back({&entry, encoder_->capacity(entry.image, entry.metadata, &reports[i])});
      }
    }
  }

  const Runtime* runtime_;
  const Encoding* call_;
  SubmitQueue::Events events_;
  const codec::GpuEncoder* encoder_;
  CancelToken* cancel_;
  TaskGroup task_group_;
  size_t max_bytes_;
  size_t sub_batch_bytes_;
  std::deque<Attempt> waiting_;
  std::unique_ptr<SubBatch> prepared_;
  std::deque<std::unique_ptr<SubBatch>> computing_;
  std::deque<std::unique_ptr<SubBatch>> downloading_;
};

class EncodeJob final : public SubmitQueue::Job {
 public:
  EncodeJob(const Runtime& runtime, const Encoding& call, std::span<Entry* const> entries)
      : runtime_(&runtime), call_(&call), entries_(entries) {}

  // Pixels on the host count in full, since the leader of a batch stages them all.
  [[nodiscard]] bool is_mergeable() const {
    constexpr size_t kDeviceBytesPerWeight = 8;
    size_t weight = 0;
    for (const Entry* entry : entries_) {
      const size_t bytes = entry->image.view().packed_bytes();
      weight += SubmitQueue::kPlanningWeight +
                (entry->memory == MemoryKind::device ? bytes / kDeviceBytesPerWeight : bytes);
    }
    return !call_->order && weight <= SubmitQueue::kMaxWeight;
  }

  [[nodiscard]] bool admits(const Job& other) const override {
    const auto* job = dynamic_cast<const EncodeJob*>(&other);
    return job != nullptr && call_->encoder->gpu()->is_like(*job->call_->encoder->gpu());
  }

  void run(std::span<Job* const> batch, SubmitQueue::Events events, CancelToken& cancel) override {
    std::vector<Entry*> entries;
    for (const Job* job : batch) {
      std::ranges::copy(static_cast<const EncodeJob*>(job)->entries_, std::back_inserter(entries));
    }
    CudaEncoder(*runtime_, *call_, events, cancel).run(entries);
  }

 private:
  const Runtime* runtime_;
  const Encoding* call_;
  std::span<Entry* const> entries_;
};

}  // namespace

void encode_with_cuda(const Runtime& runtime, const Encoding& call, std::span<Entry* const> entries,
                      CancelToken& cancel) {
  EncodeJob job(runtime, call, entries);
  if (job.is_mergeable()) {
    runtime.submit_queue->submit(job, call.fence);
  } else {
    job.run_alone(call.fence, cancel);
  }
}

}  // namespace pixrush::pipeline
