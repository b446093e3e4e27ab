// Builds a Huffman code with a thread block, in which each thread has at most one of the symbols.
#pragma once

#include "core/huffman.hpp"
#include "formats/png/encode/job.hpp"
#include "gpu/device/block.cuh"

namespace pixrush::png::encoder {

// The range of threads that hold an alphabet's symbols, and the limit on its code lengths.
struct Alphabet {
  u32 first;
  u32 size;  // A multiple of 4.
  u32 max_code_bits;

  [[nodiscard]] __device__ __forceinline__ bool has_thread() const {
    return threadIdx.x - first < size;
  }
};

// A Huffman tree. The leaves come first, from the rarest on, and then the inner nodes as they are
// made.
struct Tree {
  // A block's counts make a tree less deep than this.
  static constexpr u32 kDepths = 32;

  FourWords keys[kSymbolSlots / 4];
  u32 weights[2 * kSymbolSlots];
  u16 parents[2 * kSymbolSlots];
  u32 leaves[kDepths];  // The number of leaves at each depth.
  u32 leaf_count;

  // Inner nodes are made in order of weight, so the lightest node is first in one of two queues.
  __device__ __forceinline__ void build() {
    constexpr u32 kNone = ~0U;
    const u32 count = leaf_count;
    u32 leaf = 0;
    u32 inner = count;
    u32 leaf_weight = weights[0];
    u32 inner_weight = kNone;
    for (u32 made = count; made < 2 * count - 1; ++made) {
      u32 weight = 0;
#pragma unroll
      for (u32 child = 0; child < 2; ++child) {
        const bool is_leaf = leaf_weight <= inner_weight;
        weight += min(leaf_weight, inner_weight);
        u32 taken = is_leaf ? leaf++ : inner++;
        parents[taken++] = made;
        const u32 next = taken < (is_leaf ? count : made) ? weights[taken] : kNone;
        leaf_weight = is_leaf ? next : leaf_weight;
        inner_weight = is_leaf ? inner_weight : next;
      }
      weights[made] = weight;
      inner_weight = min(inner_weight, weight);
    }
  }

  [[nodiscard]] __device__ __forceinline__ u32 depth_of(u32 node) const {
    u32 depth = 0;
    for (const u32 root = 2 * leaf_count - 2; node != root; node = parents[node]) {
      ++depth;
    }
    return depth;
  }
};

// Returns the code length of the thread's symbol, or 0. The first two symbols always get a code,
// because decoders require a complete code, which has at least two symbols.
inline __device__ u32 build_code_length(Alphabet alphabet, u32 count) {
  auto& tree = gpu::shared<Tree>();
  const u32 weight = threadIdx.x - alphabet.first < 2 ? max(count, 1U) : count;
  const bool is_used = alphabet.has_thread() && weight > 0;
  const u32 key = is_used ? weight * kSymbolSlots + threadIdx.x : ~0U;
  tree.keys[threadIdx.x / 4].of[threadIdx.x % 4] = key;
  if (threadIdx.x < Tree::kDepths) {
    tree.leaves[threadIdx.x] = 0;
  }
  if (threadIdx.x == 0) {
    tree.leaf_count = 0;
  }
  __syncthreads();
  u32 rank = 0;
  if (is_used) {
    for (u32 i = alphabet.first / 4; i < (alphabet.first + alphabet.size) / 4; ++i) {
      const FourWords others = tree.keys[i];
#pragma unroll
      for (const u32 other : others.of) {
        rank += other < key ? 1 : 0;
      }
    }
    tree.weights[rank] = weight;
    atomicAdd(&tree.leaf_count, 1U);
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    tree.build();
  }
  __syncthreads();
  if (is_used) {
    atomicAdd(&tree.leaves[tree.depth_of(rank)], 1U);
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    limit_depth(tree.leaves, Tree::kDepths, alphabet.max_code_bits);
  }
  __syncthreads();
  u32 length = is_used ? alphabet.max_code_bits : 0;
  for (; length > 0 && rank >= tree.leaves[length]; --length) {
    rank -= tree.leaves[length];
  }
  __syncthreads();  // The next call clears the tree.
  return length;
}

struct LengthSets {
  u32 sizes[flate::kMaxCodeBits + 1];
  u32 members[flate::kMaxCodeBits + 1][kSymbolSlots / gpu::kWarpSize];
};

// Returns the canonical code of the thread's symbol (RFC 1951, 3.2.2), in the stream's bit order.
inline __device__ Code assign_code(Alphabet alphabet, u32 length) {
  auto& sets = gpu::shared<LengthSets>();
  const bool is_used = alphabet.has_thread() && length > 0;
  const u32 warp = threadIdx.x / gpu::kWarpSize;
  const u32 own_bit = 1U << threadIdx.x % gpu::kWarpSize;
  if (threadIdx.x < sizeof sets / sizeof(u32)) {
    reinterpret_cast<u32*>(&sets)[threadIdx.x] = 0;
  }
  __syncthreads();
  if (is_used) {
    atomicAdd(&sets.sizes[length], 1U);
    atomicOr(&sets.members[length][warp], own_bit);
  }
  __syncthreads();
  Code code{};
  if (is_used) {
    u32 value = 0;
    for (u32 shorter = 1; shorter < length; ++shorter) {
      value = 2 * (value + sets.sizes[shorter]);
    }
    for (u32 earlier = 0; earlier < warp; ++earlier) {
      value += __popc(sets.members[length][earlier]);
    }
    value += __popc(sets.members[length][warp] & (own_bit - 1));
    code = Code::of(__brev(value) >> (32 - length), length);
  }
  __syncthreads();  // The next call clears the sets.
  return code;
}

}  // namespace pixrush::png::encoder
