// Where the members of each sample lie in one of WebDataset's shards.
#pragma once

#include <string>
#include <vector>

#include "core/cancel_token.hpp"
#include "core/file.hpp"
#include "pixrush/loader_sources.hpp"

namespace pixrush::pipeline {

class ShardIndex {
 public:
  // The columns of a sample's members. Those of ShardOptions::members follow.
  static constexpr size_t kImage = 0;
  static constexpr size_t kMask = 1;
  static constexpr size_t kFirstMember = 2;

  ShardIndex() = default;
  // The options' extensions must be in lower case. Throws what is wrong with the file.
  ShardIndex(std::string path, const ShardOptions& options, CancelToken& cancel);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] size_t size() const { return samples_.size(); }
  [[nodiscard]] std::string_view key(size_t sample) const;
  // These two return nothing if the sample lacks the member, or if `cls` holds no integer.
  [[nodiscard]] std::optional<std::int64_t> label(size_t sample) const;
  // Opens the file for all later ranges.
  void keep_open(CancelToken& cancel);
  [[nodiscard]] std::optional<FileRange> range(size_t sample, size_t column) const;
  [[nodiscard]] bool has_labels() const { return has_labels_; }
  // Returns whether any sample has the member.
  [[nodiscard]] bool has(size_t column) const;

 private:
  class Builder;

  struct Sample {
    size_t key_end;
    std::optional<std::int64_t> label;
  };
  struct Extent {
    u64 offset_bytes = 0;  // No member starts at 0.
    u64 bytes = 0;
  };

  std::string path_;
  std::shared_ptr<const Descriptor> file_;
  size_t columns_ = 0;
  std::vector<Sample> samples_;
  std::vector<Extent> extents_;  // Each sample has one for each column.
  std::string keys_;
  bool has_labels_ = false;
};

}  // namespace pixrush::pipeline
