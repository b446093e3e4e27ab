// WebDataset's shards as a dataset.
#include <algorithm>
#include <charconv>
#include <numeric>

#include "core/lower_case.hpp"
#include "core/source_origin.hpp"
#include "core/task_group.hpp"
#include "pipeline/loader/dataset.hpp"
#include "pipeline/loader/random.hpp"
#include "pipeline/loader/shard_index.hpp"

namespace pixrush::pipeline {
namespace {

constexpr size_t kMaxShards = 1 << 20;
// Keeping a shard open saves two of each sample's three system calls, but descriptors are scarce.
constexpr size_t kMaxOpenShards = 64;

// Reads the digits of one end of a range.
std::optional<u32> number_in(std::string_view digits) {
  u32 number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && end == digits.end() ? std::optional(number) : std::nullopt;
}

// Appends the paths that a pattern such as "train-{000..127}.tar" stands for.
void expand_ranges(const std::string& pattern, std::vector<std::string>& paths) {
  std::vector<std::string> stack{pattern};
  while (!stack.empty()) {
    const std::string path = std::move(stack.back());
    stack.pop_back();
    const size_t queued = stack.size();
    for (size_t open = path.find('{'); open != std::string::npos && stack.size() == queued;
         open = path.find('{', open + 1)) {
      const size_t close = path.find('}', open);
      const std::string range =
          close == std::string::npos ? "" : path.substr(open + 1, close - open - 1);
      const size_t dots = range.find("..");
      const std::optional<u32> first = number_in(range.substr(0, dots));
      const std::optional<u32> last =
          dots == std::string::npos ? std::nullopt : number_in(range.substr(dots + 2));
      if (first && last && *last >= *first &&
          *last - *first + paths.size() + queued >= kMaxShards) {
        fail(ErrorKind::too_large, pattern, " names more than ", kMaxShards, " shards");
      }
      for (std::int64_t number = last.value_or(0); first && last && number >= *first; --number) {
        std::string digits = std::to_string(number);
        digits.insert(0, dots - std::min(dots, digits.size()), '0');
        stack.push_back(path.substr(0, open) + digits + path.substr(close + 1));
      }
    }
    if (stack.size() == queued) {
      paths.push_back(path);
    }
  }
}

ShardOptions with_plain_extensions(ShardOptions options) {
  const auto make_plain = [](std::string& extension) {
    extension = lower_case(std::string_view(extension).substr(extension.starts_with('.') ? 1 : 0));
  };
  make_plain(options.image);
  make_plain(options.mask);
  std::ranges::for_each(options.members, make_plain);
  return options;
}

class Shards final : public Dataset {
 public:
  Shards(const Runtime& runtime, const std::vector<std::string>& paths, ShardOptions options)
      : options_(with_plain_extensions(std::move(options))), shards_(paths.size()) {
    std::vector<std::optional<Error>> errors(paths.size());
    CancelToken::watch(std::exchange(options_.poll, {}), [&](CancelToken& cancel) {
      for_each_index(runtime.resources->helpers, paths.size(), paths.size(), cancel, [&](size_t i) {
        errors[i] = failure_of([&] {
          shards_[i] = ShardIndex(paths[i], options_, cancel);
          if (i < kMaxOpenShards) {
            shards_[i].keep_open(cancel);
          }
        });
      });
    });
    for (size_t i = 0; i < paths.size(); ++i) {
      if (const std::optional<Error>& error = errors[i]) {
        throw Error(*error, i, paths[i]);
      }
      starts_.push_back(starts_.back() + shards_[i].size());
    }
    check_found(ShardIndex::kImage, options_.image.empty() ? "that is an image" : options_.image);
    if (!options_.mask.empty()) {
      check_found(ShardIndex::kMask, options_.mask);
    }
    for (size_t i = 0; i < options_.members.size(); ++i) {
      check_found(ShardIndex::kFirstMember + i, options_.members[i]);
    }
    has_labels_ = std::ranges::any_of(shards_, &ShardIndex::has_labels);
  }

  [[nodiscard]] size_t size() const override { return starts_.back(); }
  [[nodiscard]] bool has_labels() const override { return has_labels_; }
  [[nodiscard]] bool has_keys() const override { return true; }

  // The shards are put in order, and cut into one consecutive part for each rank. A rank mixes its
  // part in windows, so that it reads from few shards at a time.
  [[nodiscard]] std::vector<size_t> order(const LoaderOptions& options, u64 epoch) const override {
    std::vector<size_t> shard_order(shards_.size());
    std::iota(shard_order.begin(), shard_order.end(), 0);
    if (options.shuffle) {
      SplitMix64(SplitMix64::Use::order, {options.seed, epoch}).shuffle<size_t>(shard_order);
    }
    const size_t ranks = options.world_size;
    const auto start_of = [&](size_t rank) {
      return size() / ranks * rank + std::min(rank, size() % ranks);
    };
    // A rank without samples of its own repeats one.
    size_t skipped = start_of(options.rank) % size();
    const size_t count = std::max<size_t>(start_of(options.rank + 1) - start_of(options.rank), 1);
    std::vector<size_t> own;
    for (const size_t shard : shard_order) {
      const size_t here = std::min(skipped, shards_[shard].size());
      skipped -= here;
      for (size_t i = starts_[shard] + here; i < starts_[shard + 1] && own.size() < count; ++i) {
        own.push_back(i);
      }
    }
    SplitMix64 random(SplitMix64::Use::buffer,
                      {options.seed, epoch, static_cast<size_t>(options.rank)});
    const size_t window = std::clamp<size_t>(options.shuffle_buffer.value_or(0), 1, count);
    for (size_t first = 0; first < count && window > 1; first += window) {
      random.shuffle(std::span(own).subspan(first, std::min(window, count - first)));
    }
    own.resize(rows_per_rank(size(), options), size_t{own.front()});
    return own;
  }

  void read(std::span<RowEntry> entries, const Runtime& runtime,
            CancelToken& cancel) const override {
    for_each_index(runtime.resources->helpers, entries.size(),
                   options_.members.empty() ? 1 : entries.size(), cancel,
                   [&](size_t i) { read_entry(entries[i], runtime.limits, cancel); });
  }

 private:
  void check_found(size_t column, const std::string& description) const {
    if (std::ranges::none_of(shards_, [&](const ShardIndex& shard) { return shard.has(column); })) {
      fail(ErrorKind::invalid_argument, "no sample of the ", shards_.size(),
           " shards has a member ", description);
    }
  }

  void read_entry(RowEntry& entry, const Limits& limits, CancelToken& cancel) const {
    const size_t number = std::ranges::upper_bound(starts_, entry.index) - starts_.begin() - 1;
    const ShardIndex& shard = shards_[number];
    const size_t sample = entry.index - starts_[number];
    entry.key = shard.key(sample);
    const auto source_of = [&](size_t column, const std::string& extension) {
      const std::string name =
          shard.path() + ": " + entry.key + (extension.empty() ? "" : ".") + extension;
      if (std::optional<FileRange> range = shard.range(sample, column)) {
        return detail::SourceOrigin::make(std::move(*range), name);
      }
      return detail::SourceOrigin::make(
          Error(ErrorKind::not_an_image, extension.empty() ? "no member of the sample is an image"
                                                           : "the shard has no such member"),
          name);
    };
    LoaderSample& result = entry.sample.emplace(source_of(ShardIndex::kImage, options_.image),
                                                shard.label(sample).value_or(0));
    if (!options_.mask.empty()) {
      result.mask = source_of(ShardIndex::kMask, options_.mask);
    }
    entry.members.assign(options_.members.size(), {});
    const std::optional<Error> error = failure_of([&] {
      if (has_labels_ && !shard.label(sample)) {
        fail(ErrorKind::malformed,
             "the sample has no member cls that holds an integer; for other labels, ask for cls "
             "among the members");
      }
      for (size_t i = 0; i < entry.members.size(); ++i) {
        if (const std::optional<FileRange> range =
                shard.range(sample, ShardIndex::kFirstMember + i)) {
          read_range(*range, limits, cancel, [&](size_t bytes) {
            return ReadTarget{entry.members[i].emplace(bytes).data()};
          });
        }
      }
    });
    if (error && shard.range(sample, ShardIndex::kImage)) {
      result.source = detail::SourceOrigin::make(*error, result.source.name());
    }
  }

  ShardOptions options_;
  std::vector<ShardIndex> shards_;
  std::vector<size_t> starts_{0};  // The index of each shard's first sample, and then the end.
  bool has_labels_ = false;
};

}  // namespace

std::shared_ptr<const Dataset> open_shards(const Runtime& runtime,
                                           const std::vector<std::filesystem::path>& paths,
                                           const ShardOptions& options) {
  std::vector<std::string> expanded;
  for (const std::filesystem::path& path : paths) {
    std::error_code ignored;
    if (std::filesystem::exists(path, ignored)) {
      expanded.push_back(path.string());
    } else {
      expand_ranges(path.string(), expanded);
    }
  }
  if (expanded.empty()) {
    fail(ErrorKind::invalid_argument, "there are no shards");
  }
  return std::make_shared<Shards>(runtime, expanded, options);
}

}  // namespace pixrush::pipeline
