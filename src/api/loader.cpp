#include "pixrush/loader.hpp"

#include <array>
#include <deque>
#include <mutex>

#include "api/context_state.hpp"
#include "pipeline/loader/batch_reader.hpp"
#include "pipeline/loader/prefetch_depth.hpp"
#include "pipeline/loader/sampler.hpp"
#include "pixel/convert.hpp"

namespace pixrush {

std::string_view to_string(OnError on_error) {
  return std::array{"raise", "keep", "replace"}.at(static_cast<size_t>(on_error));
}

class Loader::Feed {
 public:
  // The samples come from the dataset, or else from the stream.
  Feed(Runtime runtime, pipeline::SourceKind kind,
       const std::shared_ptr<const pipeline::Dataset>& dataset,
       const std::shared_ptr<SampleStream>& stream, LoaderOptions options)
      : runtime_(std::move(runtime)),
        reader_(std::make_shared<pipeline::BatchReader>(
            dataset,
            pipeline::Recipe(runtime_, kind, dataset ? dataset->size() : 0, std::move(options)))),
        sampler_(dataset ? pipeline::make_sampler(dataset, options_)
                         : pipeline::make_sampler(stream, options_)) {}
  // Makes the feed that takes over from `parent` in a forked child, on the CPU. A thread that the
  // child lacks may hold the parent's lock, so the parent's cursor is read without locking.
  explicit Feed(const Feed* parent)
      : runtime_(-1, parent->runtime_.threads(),
                 {.device = Device::cpu(),
                  .workspace_bytes = parent->resources().workspace.max_bytes(),
                  .limits = parent->runtime_.limits}),
        reader_(parent->reader_),
        sampler_(parent->sampler_->for_child()),
        cursor_(parent->cursor_),
        just_resumed_(parent->just_resumed_) {}
  ~Feed() { *dropped_ = true; }

  [[nodiscard]] const gpu::Resources& resources() const { return *runtime_.resources; }
  [[nodiscard]] size_t size() const { return batches_.value_or(0); }

  // Returns this feed, or the feed that has taken over in a forked child, or null if none has yet.
  Feed* in_this_process() {
    Feed* feed = this;
    while (feed != nullptr && !feed->resources().process.is_current()) {
      feed = feed->successor_;
    }
    return feed;
  }

  // Adds a feed for this process, which is a forked child. Throws if the batches need the GPU.
  void add_successor() {
    const LoadOptions& load = options_.load;
    if (load.engine > Engine::cpu ||
        load.device.value_or(runtime_.has_gpu() ? Device::cuda() : Device::cpu()).is_cuda()) {
      resources().fail_in_forked_child();
    }
    Feed* last = this;
    while (last->successor_ != nullptr) {
      last = last->successor_;
    }
    if (last->resources().process.is_current()) {
      return;  // Another thread has added the feed. The exchange below handles the same race.
    }
    auto successor = std::make_unique<Feed>(last);
    if (Feed* none = nullptr; last->successor_.compare_exchange_strong(none, successor.get())) {
      std::ignore = successor.release();
    }
  }

  std::optional<LoaderBatch> next(const Poll& poll) {
    for (bool may_retry = true, has_waited = false;; has_waited = true) {
      std::unique_lock lock(mutex_);
      check_not_reading();
      if (cursor_.batch != batches_) {
        prefetch();
      }
      if (cursor_.batch == batches_ || prefetched_.empty()) {
        seek({cursor_.epoch + 1, 0}, false);
        return std::nullopt;
      }
      const std::shared_future<LoaderBatch> oldest = prefetched_.front().batch;
      if (oldest.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
        std::optional<LoaderBatch> batch;
        try {
          batch = take(oldest);
        } catch (const Error& error) {
          // Only this thread can reclaim the batches that were exported and dropped, which it does
          // as it submits the batch again.
          if (error.kind() != ErrorKind::out_of_memory || !std::exchange(may_retry, false)) {
            throw;
          }
          continue;
        }
        depth_.note_batch(has_waited && batch->tensor.device().is_cuda(), bytes_under_way(*batch));
        reader_->check(*batch);
        return batch;
      }
      lock.unlock();  // A signal handler may ask for the loader's state.
      if (oldest.wait_for(CancelToken::kPeriod) != std::future_status::ready && poll) {
        poll();
      }
    }
  }

  void set_epoch(u64 epoch) {
    const std::lock_guard lock(mutex_);
    if (!just_resumed_ || epoch != cursor_.epoch) {
      seek({epoch, 0}, false);
    }
  }

  [[nodiscard]] LoaderState state() {
    const std::lock_guard lock(mutex_);
    return {
        .version = options_.shuffle_buffer ? LoaderState::kBufferedVersion : LoaderState::kVersion,
        .epoch = cursor_.epoch,
        .batch = cursor_.batch,
        .sources = reader_->source_count(),
        .batch_size = options_.batch_size,
        .world_size = static_cast<u64>(options_.world_size),
        .seed = options_.seed,
        .shuffle = options_.shuffle,
        .drop_last = options_.drop_last,
        .shuffle_buffer = options_.shuffle_buffer.value_or(0)};
  }

  void resume(const LoaderState& saved) {
    const LoaderState current = state();
    const auto compare = [&](const char* name, auto field) {
      if (saved.*field != current.*field) {
        fail(ErrorKind::invalid_argument, std::boolalpha, "the state's ", name, " is ",
             saved.*field, ", and this loader's is ", current.*field);
      }
    };
    compare("version", &LoaderState::version);
    compare("number of sources", &LoaderState::sources);
    compare("batch_size", &LoaderState::batch_size);
    compare("world_size", &LoaderState::world_size);
    compare("seed", &LoaderState::seed);
    compare("shuffle", &LoaderState::shuffle);
    compare("drop_last", &LoaderState::drop_last);
    compare("shuffle_buffer", &LoaderState::shuffle_buffer);
    if (batches_ && saved.batch > *batches_) {
      fail(ErrorKind::invalid_argument, "the state is after batch ", saved.batch,
           ", and an epoch has ", *batches_);
    }
    const std::lock_guard lock(mutex_);
    seek({saved.epoch, saved.batch}, true);
  }

 private:
  using Cursor = pipeline::Cursor;

  // The batches under way get these many 64ths of the workspace's bound. They are the least with
  // which a loader of ImageNet's files comes within a tenth of its unbounded rate.
  static constexpr size_t kWorkspaceParts = 12;
  static constexpr size_t kPixelParts = 8;
  static constexpr size_t kResultParts = 5;

  struct Prefetched {
    u64 epoch;
    // The entries stay here in case the batch must be loaded again, which a stream cannot serve.
    std::shared_ptr<const std::vector<pipeline::RowEntry>> entries;
    std::shared_future<LoaderBatch> batch{};  // This is not valid until the batch is submitted.
    std::shared_ptr<pipeline::GpuBudget::Share> result_share{};
  };

  // A stream runs the caller's code, which may ask for the state but not move the loader.
  void check_not_reading() const {
    if (is_reading_) {
      fail(ErrorKind::invalid_argument, "a loader cannot be moved by the stream that it reads");
    }
  }

  [[nodiscard]] Cursor first_batch_from(Cursor cursor) const {
    return cursor.batch == batches_ ? Cursor{cursor.epoch + 1, 0} : cursor;
  }

  void seek(Cursor cursor, bool resumes) {
    check_not_reading();
    if (first_batch_from(cursor) != first_batch_from(cursor_)) {
      cancel_batches();
      prefetched_.clear();
    }
    cursor_ = cursor;
    just_resumed_ = resumes;
  }

  void cancel_batches() {
    *std::exchange(dropped_, std::make_shared<std::atomic<bool>>(false)) = true;
    for (Prefetched& prefetched : prefetched_) {
      prefetched = {prefetched.epoch, prefetched.entries};
    }
  }

  LoaderBatch take(const std::shared_future<LoaderBatch>& oldest) {
    try {
      LoaderBatch batch = oldest.get();
      prefetched_.pop_front();
      ++cursor_.batch;
      just_resumed_ = false;
      return batch;
    } catch (...) {
      cancel_batches();  // The next call then tries again.
      depth_.note_empty_queue();
      throw;
    }
  }

  // Returns the memory that a batch took while it was loaded: its tensor, and its decoded pixels
  // at 8 bits.
  [[nodiscard]] size_t bytes_under_way(const LoaderBatch& batch) const {
    size_t bytes = 0;
    for (const auto& [left, top, right, bottom] : batch.crops) {
      bytes += static_cast<size_t>(right - left) * (bottom - top) *
               pixel::channels_of(options_.load.mode);
    }
    for (const ViewBatch& view : batch.views) {
      bytes += view.tensor.view().bytes();
    }
    return bytes;
  }

  // Reading continues past the end of an epoch, so that the next epoch begins without a wait. A
  // stream's next epoch is started only when it is asked for.
  void prefetch() {
    if (prefetched_.empty()) {
      unread_ = cursor_;
      depth_.note_empty_queue();
    }
    for (Prefetched& prefetched : prefetched_) {
      if (!prefetched.batch.valid()) {
        submit(prefetched);
      }
    }
    while (std::ssize(prefetched_) <= depth_.get()) {
      std::vector<pipeline::RowEntry> entries = read_entries();
      if (entries.empty()) {
        return;
      }
      prefetched_.push_back({unread_.epoch, std::make_shared<const std::vector<pipeline::RowEntry>>(
                                                std::move(entries))});
      unread_ = first_batch_from({unread_.epoch, unread_.batch + 1});
      submit(prefetched_.back());
    }
  }

  std::vector<pipeline::RowEntry> read_entries() {
    is_reading_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> reading(&is_reading_,
                                                         [](bool* flag) { *flag = false; });
    return sampler_->batch_at(unread_);
  }

  void submit(Prefetched& prefetched) {
    pipeline::LoadCall call =
        pipeline::begin_load(runtime_, prefetched.entries->size(), options_.load);
    call.order = submit_orders_.take();
    const std::shared_ptr<pipeline::GpuBudget::Share> result_share = result_budget_->add_batch();
    call.budget = {pixel_budget_->add_batch(),
                   options_.prefetch ? std::nullopt : std::optional(budget_bytes(kWorkspaceParts)),
                   result_share};
    call.options.poll = [dropped = dropped_] {
      if (*dropped) {
        fail(ErrorKind::invalid_argument, "the batch was dropped");
      }
    };
    auto task = std::make_shared<std::packaged_task<LoaderBatch()>>(
        [this, call = std::move(call), entries = prefetched.entries,
         epoch = prefetched.epoch]() mutable {
          // Destroying the call lets the next one in order proceed, however the read ends.
          const pipeline::LoadCall own_call = std::move(call);
          return reader_->read(runtime_, own_call, *std::exchange(entries, nullptr), epoch);
        });
    std::shared_future<LoaderBatch> result = task->get_future();
    threads_.post([task = std::move(task)] { (*task)(); });
    prefetched.batch = std::move(result);
    prefetched.result_share = result_share;
  }

  // A caller who sets the depth gets all that it
  // needs.
  [[nodiscard]] size_t budget_bytes(size_t parts) const {
    return options_.prefetch ? std::numeric_limits<size_t>::max()
                             : resources().workspace.max_bytes() / 64 * parts;
  }

  Runtime runtime_;
  std::shared_ptr<const pipeline::BatchReader> reader_;
  const LoaderOptions& options_ = reader_->recipe().options;
  std::unique_ptr<pipeline::Sampler> sampler_;
  std::optional<size_t> batches_ = sampler_->batches();
  std::atomic<Feed*> successor_ = nullptr;  // The Loader owns the feed of its own process.

  std::recursive_mutex mutex_;
  bool is_reading_ = false;
  Cursor cursor_;
  bool just_resumed_ = false;
  std::deque<Prefetched> prefetched_;  // The batches from `cursor_` on.
  Cursor unread_;
  pipeline::PrefetchDepth depth_{options_.prefetch, resources().workspace.max_bytes()};
  std::shared_ptr<std::atomic<bool>> dropped_ = std::make_shared<std::atomic<bool>>(false);
  std::shared_ptr<pipeline::GpuBudget> pixel_budget_ =
      std::make_shared<pipeline::GpuBudget>(budget_bytes(kPixelParts));
  std::shared_ptr<pipeline::GpuBudget> result_budget_ =
      std::make_shared<pipeline::GpuBudget>(budget_bytes(kResultParts));
  SubmitOrders submit_orders_;
  // The pool is the last member, so that its loads end before the other members are destroyed.
  ThreadPool threads_{options_.prefetch.value_or(pipeline::PrefetchDepth::kMaxGrown) + 1};
};

Loader::Loader(std::unique_ptr<Feed> feed) : feed_(std::move(feed)) {}

Loader::Loader(Context& context, std::vector<Source> sources, LoaderOptions options) {
  const auto list = pipeline::make_list(std::move(sources), options);
  feed_ = std::make_unique<Feed>(context.state().runtime, pipeline::SourceKind::list, list, nullptr,
                                 std::move(options));
}

Loader Loader::stream(Context& context, std::shared_ptr<SampleStream> samples,
                      LoaderOptions options) {
  if (!samples) {
    fail(ErrorKind::invalid_argument, "the stream is null");
  }
  return Loader(std::make_unique<Feed>(context.state().runtime, pipeline::SourceKind::stream,
                                       nullptr, std::move(samples), std::move(options)));
}

Loader Loader::shards(Context& context, const std::vector<std::filesystem::path>& paths,
                      const ShardOptions& shards, LoaderOptions options) {
  const Runtime& runtime = context.state().runtime;
  return Loader(std::make_unique<Feed>(runtime, pipeline::SourceKind::shards,
                                       pipeline::open_shards(runtime, paths, shards), nullptr,
                                       std::move(options)));
}

Loader::Loader(Loader&& other) noexcept = default;

Loader& Loader::operator=(Loader&& other) noexcept {
  Loader before(std::move(other));
  std::swap(feed_, before.feed_);
  return *this;
}

Loader::~Loader() {
  if (feed_ && !feed_->resources().process.is_current()) {
    const std::unique_ptr<Feed> own(feed_->in_this_process());
    leak(std::move(feed_));
  }
}

Loader::Feed& Loader::feed() const {
  Feed* own = feed_->in_this_process();
  if (own == nullptr) {
    feed_->add_successor();
    own = feed_->in_this_process();
  }
  return *own;
}

std::size_t Loader::size() const { return feed_->size(); }
std::optional<LoaderBatch> Loader::next(const Poll& poll) { return feed().next(poll); }
void Loader::set_epoch(std::uint64_t epoch) { feed().set_epoch(epoch); }
LoaderState Loader::state() const { return feed().state(); }
void Loader::resume(const LoaderState& state) { feed().resume(state); }

}  // namespace pixrush
