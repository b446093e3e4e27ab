#include "pixrush/loader.hpp"

#include <array>
#include <cmath>
#include <deque>
#include <mutex>

#include "api/context_state.hpp"
#include "core/checks.hpp"
#include "pipeline/load/batch_reader.hpp"
#include "pipeline/load/prefetch_depth.hpp"
#include "pipeline/load/schedule.hpp"
#include "pixel/convert.hpp"

namespace pixrush {

std::string_view to_string(OnError on_error) {
  return std::array{"raise", "keep", "replace"}.at(static_cast<size_t>(on_error));
}

class Loader::Feed {
 public:
  Feed(Runtime runtime, std::vector<Source> sources, LoaderOptions options)
      : runtime_(std::move(runtime)),
        reader_(checked_reader(std::move(sources), std::move(options))) {}
  // Makes the feed that takes over from `parent` in a forked child, on the CPU. A thread that the
  // child lacks may hold the parent's lock, so the parent's cursor is read without locking.
  explicit Feed(const Feed* parent)
      : runtime_(-1, parent->runtime_.threads(),
                 {.device = Device::cpu(),
                  .workspace_bytes = parent->resources().workspace.max_bytes(),
                  .limits = parent->runtime_.limits}),
        reader_(parent->reader_),
        cursor_(parent->cursor_),
        just_resumed_(parent->just_resumed_) {}
  ~Feed() { *dropped_ = true; }

  [[nodiscard]] const gpu::Resources& resources() const { return *runtime_.resources; }
  [[nodiscard]] size_t size() const { return batches_; }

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
      if (cursor_.batch == batches_) {
        seek({cursor_.epoch + 1, 0}, false);
        return std::nullopt;
      }
      prefetch();
      const std::shared_future<LoaderBatch> oldest = prefetched_.front();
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
    return {.epoch = cursor_.epoch,
            .batch = cursor_.batch,
            .sources = reader_->source_count(),
            .batch_size = options_.batch_size,
            .world_size = static_cast<u64>(options_.world_size),
            .seed = options_.seed,
            .shuffle = options_.shuffle,
            .drop_last = options_.drop_last};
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
    if (saved.batch > batches_) {
      fail(ErrorKind::invalid_argument, "the state is after batch ", saved.batch,
           ", and an epoch has ", batches_);
    }
    const std::lock_guard lock(mutex_);
    seek({saved.epoch, saved.batch}, true);
  }

 private:
  // Each prefetched batch has a thread and a tensor.
  static constexpr int kMaxPrefetch = 64;

  struct Cursor {
    u64 epoch = 0;
    u64 batch = 0;
    bool operator==(const Cursor&) const = default;
  };

  static void check_between(const char* name, double minimum, double maximum) {
    if (!std::isfinite(minimum) || !std::isfinite(maximum) || minimum <= 0 || minimum > maximum) {
      fail(ErrorKind::invalid_argument, "the ", name, " of a random crop cannot be from ", minimum,
           " to ", maximum);
    }
  }

  [[nodiscard]] std::shared_ptr<const pipeline::BatchReader> checked_reader(
      std::vector<Source> sources, LoaderOptions options) const {
    const auto fail_if = [](bool is_wrong, const auto&... message) {
      if (is_wrong) {
        fail(ErrorKind::invalid_argument, message...);
      }
    };
    LoadOptions& load = options.load;
    fail_if(options.batch_size == 0, "the batch size cannot be 0");
    check_range("the world size", options.world_size, 1, std::numeric_limits<int>::max());
    check_range("the rank", options.rank, 0, options.world_size - 1);
    check_range("prefetch", options.prefetch.value_or(0), 0, kMaxPrefetch);
    check_range("on_error", static_cast<int>(options.on_error), 0,
                static_cast<int>(OnError::replace));
    fail_if(!options.labels.empty() && options.labels.size() != sources.size(), "there are ",
            options.labels.size(), " labels for ", sources.size(), " sources");
    fail_if(load.out || load.poll, "a loader takes no `out`, and its poll is that of next()");
    fail_if(std::isnan(options.random_flip) || options.random_flip < 0 || options.random_flip > 1,
            "the chance of a flip cannot be ", options.random_flip);
    fail_if(options.random_flip > 0 && !load.flip.empty(),
            "give flips or their chance, and not both");
    if (const std::optional<RandomCrop>& crop = options.random_crop) {
      fail_if(!load.crop.empty() || load.shorter_side,
              "a random crop takes the place of crops and of a shorter side");
      fail_if(load.fit == Fit::pad || load.fit == Fit::contain,
              "a random crop is stretched to the size of a row, so its fit cannot be ",
              to_string(load.fit));
      check_between("scale", crop->min_scale, crop->max_scale);
      fail_if(crop->min_scale > 1,
              "the scale of a random crop is a share of the area, and cannot start at ",
              crop->min_scale);
      check_between("ratio", crop->min_ratio, crop->max_ratio);
      load.fit = Fit::stretch;
    }
    pipeline::check_load(runtime_, sources.size(), load);
    return std::make_shared<pipeline::BatchReader>(std::move(sources), std::move(options));
  }

  [[nodiscard]] size_t count_batches() const {
    const size_t shard_size = pipeline::shard_size(reader_->source_count(), options_);
    return shard_size == 0 ? 0 : (shard_size - 1) / options_.batch_size + 1;
  }

  [[nodiscard]] Cursor first_batch_from(Cursor cursor) const {
    return cursor.batch == batches_ ? Cursor{cursor.epoch + 1, 0} : cursor;
  }

  void seek(Cursor cursor, bool resumes) {
    if (first_batch_from(cursor) != first_batch_from(cursor_)) {
      drop_batches();
    }
    cursor_ = cursor;
    just_resumed_ = resumes;
  }

  void drop_batches() {
    *std::exchange(dropped_, std::make_shared<std::atomic<bool>>(false)) = true;
    prefetched_.clear();
  }

  LoaderBatch take(const std::shared_future<LoaderBatch>& oldest) {
    try {
      LoaderBatch batch = oldest.get();
      prefetched_.pop_front();
      ++cursor_.batch;
      just_resumed_ = false;
      return batch;
    } catch (...) {
      drop_batches();  // The next call then tries again.
      throw;
    }
  }

  // Returns the memory that a batch took while it was loaded: its tensor, and its decoded pixels
  // at 8 bits.
  [[nodiscard]] size_t bytes_under_way(const LoaderBatch& batch) const {
    size_t pixels = 0;
    for (const auto& [left, top, right, bottom] : batch.crops) {
      pixels += static_cast<size_t>(right - left) * (bottom - top);
    }
    return batch.tensor.view().bytes() + pixels * pixel::channels_of(options_.load.mode);
  }

  // Reading continues past the end of an epoch, so that the next epoch begins without a wait.
  void prefetch() {
    if (prefetched_.empty()) {
      unread_ = cursor_;
      depth_.note_empty_queue();
    }
    while (std::ssize(prefetched_) <= depth_.get()) {
      submit(unread_);
      unread_ = first_batch_from({unread_.epoch, unread_.batch + 1});
    }
  }

  void submit(Cursor cursor) {
    if (shard_epoch_ != cursor.epoch) {
      shard_ = pipeline::shard_of_epoch(reader_->source_count(), options_, cursor.epoch);
      shard_epoch_ = cursor.epoch;
    }
    const auto remaining = std::span(shard_).subspan(cursor.batch * options_.batch_size);
    const auto batch = remaining.first(std::min(remaining.size(), options_.batch_size));
    pipeline::LoadCall call = pipeline::begin_load(runtime_, batch.size(), options_.load);
    call.order = submit_orders_.take();
    call.options.poll = [dropped = dropped_] {
      if (*dropped) {
        fail(ErrorKind::invalid_argument, "the batch was dropped");
      }
    };
    auto task = std::make_shared<std::packaged_task<LoaderBatch()>>(
        [this, call = std::move(call), indices = std::vector(batch.begin(), batch.end()),
         cursor]() mutable {
          // Destroying the call lets the next one in order proceed, however the read ends.
          const pipeline::LoadCall own_call = std::move(call);
          return reader_->read(runtime_, own_call, std::move(indices), cursor.epoch);
        });
    std::shared_future<LoaderBatch> result = task->get_future();
    threads_.post([task = std::move(task)] { (*task)(); });
    prefetched_.push_back(std::move(result));
  }

  Runtime runtime_;
  std::shared_ptr<const pipeline::BatchReader> reader_;
  const LoaderOptions& options_ = reader_->options();
  size_t batches_ = count_batches();
  std::atomic<Feed*> successor_ = nullptr;  // The Loader owns the feed of its own process.

  std::mutex mutex_;
  Cursor cursor_;
  bool just_resumed_ = false;
  std::deque<std::shared_future<LoaderBatch>> prefetched_;  // The batches from `cursor_` on.
  Cursor unread_;
  pipeline::PrefetchDepth depth_{options_.prefetch, resources().workspace.max_bytes()};
  std::shared_ptr<std::atomic<bool>> dropped_ = std::make_shared<std::atomic<bool>>(false);
  std::optional<u64> shard_epoch_;
  std::vector<size_t> shard_;
  SubmitOrders submit_orders_;
  // The pool is the last member, so that its loads end before the other members are destroyed.
  ThreadPool threads_{options_.prefetch.value_or(pipeline::PrefetchDepth::kMaxGrown) + 1};
};

Loader::Loader(Context& context, std::vector<Source> sources, LoaderOptions options)
    : feed_(std::make_unique<Feed>(context.state().runtime, std::move(sources),
                                   std::move(options))) {}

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
