#include "pipeline/loader/sampler.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "pipeline/loader/random.hpp"

namespace pixrush::pipeline {
namespace {

class DatasetSampler final : public Sampler {
 public:
  DatasetSampler(std::shared_ptr<const Dataset> dataset, const LoaderOptions& options)
      : dataset_(std::move(dataset)), options_(&options) {}

  [[nodiscard]] std::optional<size_t> batches() const override {
    const size_t rows = rows_per_rank(dataset_->size(), *options_);
    return rows == 0 ? 0 : (rows - 1) / options_->batch_size + 1;
  }

  std::vector<RowEntry> batch_at(Cursor cursor) override {
    if (epoch_ != cursor.epoch) {
      order_ = dataset_->order(*options_, cursor.epoch);
      epoch_ = cursor.epoch;
    }
    std::vector<RowEntry> entries;
    for (size_t position = cursor.batch * options_->batch_size;
         position < order_.size() && entries.size() < options_->batch_size; ++position) {
      entries.push_back({order_[position], is_repeated(position, dataset_->size(), *options_)});
    }
    return entries;
  }

  [[nodiscard]] std::unique_ptr<Sampler> for_child() const override {
    return make_sampler(dataset_, *options_);
  }

 private:
  std::shared_ptr<const Dataset> dataset_;
  const LoaderOptions* options_;
  std::optional<u64> epoch_;
  std::vector<size_t> order_;
};

// Every rank draws the samples of all ranks' batches from the same buffer, and keeps its own.
class StreamSampler final : public Sampler {
 public:
  StreamSampler(std::shared_ptr<SampleStream> stream, const LoaderOptions& options)
      : stream_(std::move(stream)), options_(&options) {}

  [[nodiscard]] std::optional<size_t> batches() const override { return std::nullopt; }

  std::vector<RowEntry> batch_at(Cursor cursor) override {
    if (!epoch_ || epoch_->number != cursor.epoch || epoch_->batches > cursor.batch) {
      epoch_.reset();
      stream_->start(cursor.epoch);
      epoch_.emplace(cursor.epoch,
                     SplitMix64(SplitMix64::Use::buffer, {options_->seed, cursor.epoch}));
    }
    while (epoch_->batches < cursor.batch) {
      if (next_batch(*epoch_).empty()) {
        fail(ErrorKind::invalid_argument, "the state is after batch ", cursor.batch,
             ", and the stream has ", epoch_->batches);
      }
    }
    return next_batch(*epoch_);
  }

  [[nodiscard]] std::unique_ptr<Sampler> for_child() const override {
    if (epoch_) {
      fail(ErrorKind::invalid_argument,
           "this loader began to read its stream before a fork; make a new one in the child");
    }
    return make_sampler(stream_, *options_);
  }

 private:
  struct Epoch {
    u64 number;
    SplitMix64 random;
    u64 batches = 0;
    size_t samples = 0;
    bool is_drained = false;
    std::vector<LoaderSample> arrived{};  // Samples stay here if reading them ends in an exception.
    std::vector<RowEntry> buffer{};
    std::optional<RowEntry> first{};  // This fills up the rank's last batch.
  };

  void fill_buffer(Epoch& epoch, size_t size) {
    if (epoch.is_drained) {
      return;
    }
    const size_t wanted = size - epoch.buffer.size();
    if (epoch.arrived.size() < wanted) {
      stream_->read(wanted - epoch.arrived.size(), epoch.arrived);
    }
    epoch.is_drained = epoch.arrived.size() < wanted;
    for (LoaderSample& sample : std::exchange(epoch.arrived, {})) {
      has_masks_ = has_masks_.value_or(sample.mask.has_value());
      if (has_masks_ != sample.mask.has_value()) {
        fail(ErrorKind::invalid_argument, "sample ", epoch.samples, " of the stream has ",
             sample.mask ? "a mask, and the first has none" : "no mask, and the first has one");
      }
      epoch.buffer.push_back({epoch.samples++, false, std::move(sample)});
    }
  }

  std::vector<RowEntry> next_batch(Epoch& epoch) {
    const size_t ranks = options_->world_size;
    const size_t all_rows = options_->batch_size * ranks;
    const size_t mixed = std::max<size_t>(options_->shuffle_buffer.value_or(0), 1);
    fill_buffer(epoch, mixed - 1 + all_rows);
    std::vector<RowEntry>& buffer = epoch.buffer;
    const size_t count = std::min(buffer.size(), all_rows);
    if (count == 0 || (options_->drop_last && count < all_rows)) {
      return {};
    }
    // The buffer's front has the `mixed` samples to draw from, and the later ones wait behind them.
    std::vector<RowEntry> own;
    size_t front = std::min(mixed, buffer.size());
    for (size_t position = 0, waiting = front; position < count; ++position) {
      const size_t drawn = epoch.random.below(front);
      RowEntry entry = std::move(buffer[drawn]);
      if (const size_t next = waiting < buffer.size() ? waiting++ : --front; next != drawn) {
        buffer[drawn] = std::move(buffer[next]);
      }
      if (!epoch.first && ranks > 1) {
        epoch.first = entry;
      }
      if (std::cmp_equal(position % ranks, options_->rank)) {
        own.push_back(std::move(entry));
      }
    }
    buffer.resize(front);
    if (own.size() < divide_up(count, ranks) && epoch.first) {
      own.emplace_back(*epoch.first).is_repeated = true;
    }
    ++epoch.batches;
    return own;
  }

  std::shared_ptr<SampleStream> stream_;
  const LoaderOptions* options_;
  std::optional<Epoch> epoch_;
  std::optional<bool> has_masks_;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(std::shared_ptr<const Dataset> dataset,
                                      const LoaderOptions& options) {
  return std::make_unique<DatasetSampler>(std::move(dataset), options);
}

std::unique_ptr<Sampler> make_sampler(std::shared_ptr<SampleStream> stream,
                                      const LoaderOptions& options) {
  return std::make_unique<StreamSampler>(std::move(stream), options);
}

}  // namespace pixrush::pipeline
