// The items (usually images) of one launch, and the thread blocks that each item has.
#pragma once

#include "gpu/device/offset.hpp"

namespace pixrush::gpu {

template <class T>
struct ItemBlock {
  T item;
  u32 index;  // The index of the block among those of the item.
};

template <class T>
struct RepeatedItemBlock {
  T item;
  u32 index;
  u32 repeat;
};

// Up to kMaxInlined items are passed in the kernel's parameters, which must then be `const
// __grid_constant__`. More items go in a table in the workspace, which costs one more launch to
// upload. LaunchPlan::batch_params() fills in this struct.
template <class T, u32 kMaxInlined = 4>
struct BatchParams {
  struct Entry {
    T item;
    u32 first_block;
  };

  Entry inlined[kMaxInlined];
  Offset<Entry> table;
  u32 count;
  u32 blocks;       // The number of blocks of all items together.
  u32 blocks_each;  // The number of blocks per item, or 0 if the items differ in that.
  // A launch may run all its items several times, once for each image of a stack.
  u32 blocks_per_repeat;

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_inlined() const { return count <= kMaxInlined; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE ItemBlock<T> locate(Workspace workspace, u32 block) const {
    return is_inlined() ? find(inlined, block) : find(workspace[table], block);
  }

  [[nodiscard]] PIXRUSH_HOST_DEVICE RepeatedItemBlock<T> locate_repeated(Workspace workspace,
                                                                         u32 block) const {
    const u32 repeat = blocks == blocks_per_repeat ? 0 : block / blocks_per_repeat;
    const ItemBlock<T> found = locate(workspace, block - repeat * blocks_per_repeat);
    return {found.item, found.index, repeat};
  }

 private:
  PIXRUSH_HOST_DEVICE ItemBlock<T> find(const Entry* entries, u32 block) const {
    u32 first = 0;
    if (blocks_each == 0) {
      for (u32 end = count; end - first > 1;) {
        const u32 middle = (first + end) / 2;
        const bool is_later = entries[middle].first_block > block;
        end = is_later ? middle : end;
        first = is_later ? first : middle;
      }
    } else if (count > 1) {
      first = block / blocks_each;
    }
    return {entries[first].item, block - entries[first].first_block};
  }
};

}  // namespace pixrush::gpu
