// Work for a caller's stream, planned before it has a workspace: the memory that it needs, the
// tables that are uploaded first, and its launches.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "gpu/device/batch_params.hpp"
#include "gpu/memory/layout.hpp"

namespace pixrush::gpu {

class LaunchPlan {
 public:
  using Step = std::function<void(Workspace, Stream)>;

  explicit LaunchPlan(int multiprocessors) : multiprocessors_(multiprocessors) {}

  [[nodiscard]] int multiprocessors() const { return multiprocessors_; }

  // Reserves an uninitialised region that is aligned to 128 bytes.
  template <class T>
  Offset<T> reserve(size_t count) {
    return layout_.reserve<T>(count);
  }
  // Adds a table that is copied to the workspace before the first step, and that kernels may
  // change. A plan's tables are uploaded together, with one launch for each 32 KB.
  template <class T>
  Offset<T> table(std::span<const T> entries) {
    static_assert(std::is_trivially_copyable_v<T>);
    return {add_table(static_cast<const void*>(entries.data()), entries.size_bytes())};
  }
  template <class T>
  Offset<T> table(const std::vector<T>& entries) {
    return table(std::span(entries));
  }
  // Item i gets blocks_of(items[i]) thread blocks in each repeat.
  template <u32 kMaxInlined = 4, class T, class BlocksOf>
  BatchParams<T, kMaxInlined> batch_params(const std::vector<T>& items, const BlocksOf& blocks_of,
                                           size_t repeats = 1) {
    BatchParams<T, kMaxInlined> params{};
    params.count = items.size();
    using Entry = typename BatchParams<T, kMaxInlined>::Entry;
    std::vector<Entry> uploaded(params.is_inlined() ? 0 : items.size());
    Entry* const entries = params.is_inlined() ? params.inlined : uploaded.data();
    for (size_t i = 0; i < items.size(); ++i) {
      const size_t blocks = blocks_of(items[i]);
      params.blocks_each = i == 0 || blocks == params.blocks_each ? blocks : 0;
      entries[i].item = items[i];
      entries[i].first_block = params.blocks;
      params.blocks = add_blocks(params.blocks, blocks);
    }
    params.blocks_per_repeat = params.blocks;
    params.blocks = add_blocks(0, params.blocks * repeats);
    if (!params.is_inlined()) {
      params.table = table(uploaded);
    }
    return params;
  }
  // Adds a step. Steps run in order, and may only launch kernels and clear memory.
  void then(Step step) { steps_.push_back(std::move(step)); }
  // Lets the benchmark measure what waiting between the steps would cost.
  void after_each_step(const std::function<void()>& action) {
    for (Step& step : steps_) {
      step = [action, first = std::move(step)](Workspace workspace, Stream stream) {
        first(workspace, stream);
        action();
      };
    }
  }

  [[nodiscard]] size_t bytes() const { return layout_.bytes() + tables_.size(); }
  [[nodiscard]] size_t table_bytes() const { return tables_.size(); }
  // If `pinned` is given, the tables go through it in one copy. It must have room for them, and
  // must stay until the stream has done this work.
  void run(u8* memory, Stream stream, u8* pinned = nullptr) const;

 private:
  static u32 add_blocks(u32 before, size_t blocks);
  size_t add_table(const void* entries, size_t bytes);

  int multiprocessors_;
  Layout layout_;
  // The tables end at the workspace's base, where the regions begin, so their offsets are negative.
  std::vector<u8> tables_;
  std::vector<Step> steps_;
};

}  // namespace pixrush::gpu
