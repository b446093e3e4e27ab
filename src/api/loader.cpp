#include "pixrush/loader.hpp"

#include <cmath>
#include <deque>
#include <mutex>

#include "api/context_state.hpp"
#include "core/checks.hpp"
#include "pipeline/load.hpp"
#include "pipeline/operation.hpp"
#include "pipeline/schedule.hpp"

namespace pixrush {

class Loader::Feed {
 public:
  Feed(pipeline::Services services, std::vector<Source> sources, LoaderOptions options)
      : services_(std::move(services)),
        sources_(std::move(sources)),
        options_(checked(std::move(options))),
        crops_(std::exchange(options_.load.crop, {})),
        flips_(std::exchange(options_.load.flip, {})),
        batches_(count_batches()),
        threads_(options_.prefetch + 1) {}
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed() { *dropped_ = true; }

  [[nodiscard]] const gpu::Resources& resources() const { return *services_.resources; }
  [[nodiscard]] size_t size() const { return batches_; }

  std::optional<LoaderBatch> next(const Poll& poll) {
    while (true) {
      std::unique_lock lock(mutex_);
      if (place_.batch == batches_) {
        go_to({place_.epoch + 1, 0}, false);
        return std::nullopt;
      }
      read_ahead();
      const std::shared_future<LoaderBatch> oldest = ahead_.front();
      if (oldest.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
        return take(oldest);
      }
      lock.unlock();  // A signal's handler may ask for the state.
      if (oldest.wait_for(Interruption::kPeriod) != std::future_status::ready && poll) {
        poll();
      }
    }
  }

  void set_epoch(u64 epoch) {
    const std::lock_guard lock(mutex_);
    if (!just_resumed_ || epoch != place_.epoch) {
      go_to({epoch, 0}, false);
    }
  }

  [[nodiscard]] LoaderState state() {
    const std::lock_guard lock(mutex_);
    return {.epoch = place_.epoch,
            .batch = place_.batch,
            .sources = sources_.size(),
            .batch_size = options_.batch_size,
            .world_size = static_cast<u64>(options_.world_size),
            .seed = options_.seed,
            .shuffle = options_.shuffle,
            .drop_last = options_.drop_last};
  }

  void resume(const LoaderState& theirs) {
    const LoaderState ours = state();
    const auto compare = [&](const char* name, auto field) {
      if (theirs.*field != ours.*field) {
        fail(ErrorKind::invalid_argument, std::boolalpha, "the state's ", name, " is ",
             theirs.*field, ", and this loader's is ", ours.*field);
      }
    };
    compare("version", &LoaderState::version);
    compare("number of sources", &LoaderState::sources);
    compare("batch_size", &LoaderState::batch_size);
    compare("world_size", &LoaderState::world_size);
    compare("seed", &LoaderState::seed);
    compare("shuffle", &LoaderState::shuffle);
    compare("drop_last", &LoaderState::drop_last);
    if (theirs.batch > batches_) {
      fail(ErrorKind::invalid_argument, "the state is after batch ", theirs.batch,
           ", and an epoch has ", batches_);
    }
    const std::lock_guard lock(mutex_);
    go_to({theirs.epoch, theirs.batch}, true);
  }

 private:
  // Each has a thread and a tensor.
  static constexpr int kMostPrefetch = 64;

  struct Place {
    u64 epoch = 0;
    u64 batch = 0;
    bool operator==(const Place&) const = default;
  };

  static void check_between(const char* name, double least, double most) {
    if (!std::isfinite(least) || !std::isfinite(most) || least <= 0 || least > most) {
      fail(ErrorKind::invalid_argument, "the ", name, " of a random crop cannot be from ", least,
           " to ", most);
    }
  }

  [[nodiscard]] LoaderOptions checked(LoaderOptions options) const {
    const auto refuse_if = [](bool is_wrong, const auto&... words) {
      if (is_wrong) {
        fail(ErrorKind::invalid_argument, words...);
      }
    };
    LoadOptions& load = options.load;
    refuse_if(options.batch_size == 0, "the batch size cannot be 0");
    check_range("the world size", options.world_size, 1, std::numeric_limits<int>::max());
    check_range("the rank", options.rank, 0, options.world_size - 1);
    check_range("prefetch", options.prefetch, 0, kMostPrefetch);
    refuse_if(!options.labels.empty() && options.labels.size() != sources_.size(), "there are ",
              options.labels.size(), " labels for ", sources_.size(), " sources");
    refuse_if(load.out || load.poll, "a loader takes no `out`, and its poll is that of next()");
    refuse_if(std::isnan(options.random_flip) || options.random_flip < 0 || options.random_flip > 1,
              "the chance of a flip cannot be ", options.random_flip);
    refuse_if(options.random_flip > 0 && !load.flip.empty(),
              "give flips or their chance, and not both");
    if (const std::optional<RandomCrop>& crop = options.random_crop) {
      refuse_if(!load.crop.empty() || load.shorter_side,
                "a random crop takes the place of crops and of a shorter side");
      check_between("scale", crop->min_scale, crop->max_scale);
      check_between("ratio", crop->min_ratio, crop->max_ratio);
      load.fit = Fit::stretch;
    }
    pipeline::check_load(services_, sources_.size(), load);
    return options;
  }

  [[nodiscard]] size_t count_batches() const {
    const size_t share = pipeline::share_size(sources_.size(), options_);
    return share == 0 ? 0 : (share - 1) / options_.batch_size + 1;
  }

  [[nodiscard]] Place first_batch_from(Place place) const {
    return place.batch == batches_ ? Place{place.epoch + 1, 0} : place;
  }

  void go_to(Place place, bool resumes) {
    if (first_batch_from(place) != first_batch_from(place_)) {
      drop_batches();
    }
    place_ = place;
    just_resumed_ = resumes;
  }

  void drop_batches() {
    *std::exchange(dropped_, std::make_shared<std::atomic<bool>>(false)) = true;
    ahead_.clear();
  }

  LoaderBatch take(const std::shared_future<LoaderBatch>& oldest) {
    try {
      LoaderBatch batch = oldest.get();
      ahead_.pop_front();
      ++place_.batch;
      just_resumed_ = false;
      return batch;
    } catch (...) {
      drop_batches();  // So that the next call tries again.
      throw;
    }
  }

  // It reads on past an epoch's end, so that the next begins without a wait.
  void read_ahead() {
    unread_ = ahead_.empty() ? place_ : unread_;
    while (std::ssize(ahead_) <= options_.prefetch) {
      submit(unread_);
      unread_ = first_batch_from({unread_.epoch, unread_.batch + 1});
    }
  }

  void submit(Place place) {
    if (share_epoch_ != place.epoch) {
      share_ = pipeline::share_of_epoch(sources_.size(), options_, place.epoch);
      share_epoch_ = place.epoch;
    }
    const auto left = std::span(share_).subspan(place.batch * options_.batch_size);
    const auto own = left.first(std::min(left.size(), options_.batch_size));
    pipeline::LoadCall call = pipeline::begin_load(services_, own.size(), options_.load);
    call.turn = turns_.take();
    call.options.poll = [dropped = dropped_] {
      if (*dropped) {
        fail(ErrorKind::invalid_argument, "the batch was dropped");
      }
    };
    auto task = std::make_shared<std::packaged_task<LoaderBatch()>>(
        [this, call = std::move(call), indices = std::vector(own.begin(), own.end()),
         place]() mutable { return load(std::move(call), std::move(indices), place.epoch); });
    std::shared_future<LoaderBatch> result = task->get_future();
    threads_.post([task = std::move(task)] { (*task)(); });
    ahead_.push_back(std::move(result));
  }

  [[nodiscard]] LoaderBatch load(pipeline::LoadCall call, std::vector<size_t> indices,
                                 u64 epoch) const {
    call.options.poll();
    std::vector<Source> sources;
    std::vector<std::int64_t> labels;
    for (const size_t index : indices) {
      const Source& source = sources_[index];
      // A message would otherwise give its row.
      const bool is_nameless = !source.is_file() && source.name().empty();
      sources.push_back(
          is_nameless ? Source::memory(source.bytes(), "source " + std::to_string(index)) : source);
      call.options.flip.push_back(
          flips_.empty() ? pipeline::Draw{options_.seed, epoch, index}.flip(options_.random_flip)
                         : flips_[index % flips_.size()]);
      if (!options_.labels.empty()) {
        labels.push_back(options_.labels[index]);
      }
    }
    std::vector<Crop> crops(indices.size());
    call.choose_crop = [&](size_t row, Size size) {
      if (options_.random_crop) {
        return crops[row] = pipeline::Draw{options_.seed, epoch, indices[row]}.crop(
                   *options_.random_crop, size);
      }
      return crops[row] = crops_.empty() ? Crop{0, 0, size.width, size.height}
                                         : own_entry(crops_, indices[row]);
    };
    Loaded loaded = pipeline::load(services_, sources, call);
    for (size_t row = 0; row < crops.size(); ++row) {
      crops[row] = loaded.valid[row] ? crops[row] : Crop{};
    }
    return {std::move(loaded), std::move(indices), std::move(labels), std::move(crops),
            std::move(call.options.flip)};
  }

  pipeline::Services services_;
  std::vector<Source> sources_;
  LoaderOptions options_;
  std::vector<Crop> crops_;
  std::vector<bool> flips_;
  size_t batches_;

  std::mutex mutex_;
  Place place_;
  bool just_resumed_ = false;
  std::deque<std::shared_future<LoaderBatch>> ahead_;  // From `place_` on.
  Place unread_;
  std::shared_ptr<std::atomic<bool>> dropped_ = std::make_shared<std::atomic<bool>>(false);
  std::optional<u64> share_epoch_;
  std::vector<size_t> share_;
  pipeline::Turns turns_;
  ThreadPool threads_;  // Last, so that its loads end while all else is there.
};

Loader::Loader(Context& context, std::vector<Source> sources, LoaderOptions options)
    : feed_(std::make_unique<Feed>(context.state().services, std::move(sources),
                                   std::move(options))) {}

Loader::Loader(Loader&& other) noexcept = default;

Loader& Loader::operator=(Loader&& other) noexcept {
  Loader before(std::move(other));
  std::swap(feed_, before.feed_);
  return *this;
}

Loader::~Loader() {
  if (feed_ && !feed_->resources().process.is_this()) {
    abandon(std::move(feed_));
  }
}

Loader::Feed& Loader::feed() const {
  if (!feed_->resources().process.is_this()) {
    feed_->resources().refuse_forked_child();
  }
  return *feed_;
}

std::size_t Loader::size() const { return feed_->size(); }
std::optional<LoaderBatch> Loader::next(const Poll& poll) { return feed().next(poll); }
void Loader::set_epoch(std::uint64_t epoch) { feed().set_epoch(epoch); }
LoaderState Loader::state() const { return feed().state(); }
void Loader::resume(const LoaderState& state) { feed().resume(state); }

}  // namespace pixrush
