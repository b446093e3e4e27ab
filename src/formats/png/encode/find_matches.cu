// Turns rows of pixels into tiles of tokens, with their symbol counts and their Adler-32 sums.
#include "formats/png/encode/filter_tile.cuh"
#include "formats/png/encode/parse.cuh"

namespace pixrush::png::encoder {
namespace find_matches_kernel {

constexpr u32 kThreads = kTileSegments;
constexpr u32 kWarps = kThreads / gpu::kWarpSize;

// Five blocks limit a thread to 48 registers, and six are no faster.
[[maybe_unused]] constexpr u32 kTilesPerMultiprocessor = gpu::clamp_blocks_per_sm(kThreads, 5);

// The number of literals that a match must save. A distance of one pixel has a short code, and a
// distance from the hash table takes 10 to 20 bits. With lower values, photographs grow by more
// than screenshots shrink.
constexpr u32 kMinNearGain = 5;
constexpr u32 kMinFarGain = 9;

// Maps each hash of eight bytes to the first word of the tile at which such bytes start. The result
// does not depend on the order of the threads. An entry has the word's position above further bits
// of the hash.
class alignas(16) HashTable {
 public:
  static constexpr u32 kKeyBytes = 8;

  __device__ __forceinline__ void clear() {
#pragma unroll
    for (u32 done = 0; done < kEntries / 4; done += kThreads) {
      reinterpret_cast<uint4*>(entries_)[done + threadIdx.x] = {~0U, ~0U, ~0U, ~0U};
    }
  }

  __device__ __forceinline__ void add(u32 position, u32 low, u32 high) {
    const u32 hash = hash_of(low, high);
    atomicMin(&entries_[hash >> kCheckBits],
              position << kPositionShift | hash % (1U << kCheckBits));
  }

  // Returns the distance from `position` back to a probable match of these bytes, or 0.
  [[nodiscard]] __device__ __forceinline__ u32 distance(u32 position, u32 low, u32 high) const {
    const u32 hash = hash_of(low, high);
    const u32 entry = entries_[hash >> kCheckBits];
    const u32 first = entry >> kCheckBits << 2;
    return (entry ^ hash) % (1U << kCheckBits) == 0 && first < position ? position - first : 0;
  }

 private:
  static constexpr u32 kCheckBits = 21;
  static constexpr u32 kPositionShift = kCheckBits - 2;
  static constexpr u32 kEntries = 1U << (32 - kCheckBits);
  static_assert(kEntries * sizeof(u32) == kTileBytes);

  __device__ __forceinline__ static u32 hash_of(u32 low, u32 high) {
    return (low * 0x9E3779B1 + __funnelshift_l(high, high, 13)) * 0x85EBCA77;
  }

  u32 entries_[kEntries];
};

// How the pieces at the ends of segments join into longer matches.
struct SegmentLinks {
  u16 last_distances[kTileSegments];
  u8 last_lengths[kTileSegments];
  // The length of each segment's first piece if it continues the previous segment's last, or 0.
  u8 joined_lengths[kTileSegments];
  u32 stops[kWarps];  // A bit for each segment that is not one such piece throughout.

  // Returns the start of the match that reaches into a segment.
  [[nodiscard]] __device__ __forceinline__ u32 start_before(u32 segment) const {
    const u32 stop = last_set_up_to(stops, segment - 1);
    return (stop + 1) * kSegmentBytes - last_lengths[stop];
  }

  // Returns the end of the match that holds a segment's last byte.
  [[nodiscard]] __device__ __forceinline__ u32 end_after(u32 segment) const {
    const u32 stop = first_set_after(stops, kWarps, segment);
    return stop * kSegmentBytes + (stop < kTileSegments ? joined_lengths[stop] : 0);
  }
};

struct TileState {
  // Comparisons and keys reach into a spare segment at either end.
  Segment segments[1 + kTileSegments + 1];
  HashTable hash_table;
  SegmentLinks links;
  u32 counts[kSymbolSlots];
  u32 sum;
  u32 weighted_sum;

  __device__ __forceinline__ Segment& own_segment() { return segments[1 + threadIdx.x]; }
  // Returns the word that holds a byte of the tile, or of the spare segment before the tile.
  [[nodiscard]] __device__ __forceinline__ const u32* word_at(u32 position) const {
    return reinterpret_cast<const u32*>(segments) + (position + kSegmentBytes) / sizeof(u32);
  }

  __device__ __forceinline__ void clear() {
    hash_table.clear();
    for (u32 i = threadIdx.x; i < kSymbolSlots; i += kThreads) {
      counts[i] = 0;
    }
    if (threadIdx.x == 0) {
      segments[0] = segments[1 + kTileSegments] = {};
      sum = weighted_sum = 0;
    }
  }
};

__device__ __forceinline__ u32 own_start() { return threadIdx.x * kSegmentBytes; }

__device__ __forceinline__ void add_to_sums(const Segment& segment, TileState& state) {
  u32 sum = 0;
  u32 weighted_sum = 0;
#pragma unroll
  for (u32 i = 0; i < kSegmentWords; ++i) {
    sum = gpu::dot_bytes(segment.words[i], 0x01010101, sum);
    weighted_sum = gpu::dot_bytes(segment.words[i], 0x03020100 + i * 0x04040404, weighted_sum);
  }
  atomicAdd(&state.sum, sum);
  atomicAdd(&state.weighted_sum, (weighted_sum + own_start() * sum) % flate::kAdlerModulus);
}

// Runs are left out: they need no table, and their keys would contend for one entry.
__device__ __forceinline__ void add_to_hash_table(const Segment& segment, TileState& state) {
#pragma unroll
  for (u32 i = 0; i < kSegmentWords; ++i) {
    const u32 next =
        i + 1 < kSegmentWords ? segment.words[i + 1] : *state.word_at(own_start() + kSegmentBytes);
    if (segment.words[i] != next) {
      state.hash_table.add(own_start() + 4 * i, segment.words[i], next);
    }
  }
}

// Returns a candidate distance, or 0. The table has only aligned positions, so the function tries
// four consecutive positions.
__device__ __forceinline__ u32 look_up(const TileState& state, u32 position) {
  const u32* words = state.word_at(position);
  u32 aligned[3];
#pragma unroll
  for (u32 i = 0; i < 3; ++i) {
    aligned[i] = __funnelshift_r(words[i], words[i + 1], 8 * position);
  }
  u32 distance = 0;
#pragma unroll
  for (u32 i = 0; i < 4; ++i) {
    const u32 found =
        state.hash_table.distance(position + i, __funnelshift_r(aligned[0], aligned[1], 8 * i),
                                  __funnelshift_r(aligned[1], aligned[2], 8 * i));
    distance = distance != 0 ? distance : found;
  }
  return distance;
}

// Tries the distances of one byte and of one pixel, and those that the hash table gives for the
// first remaining literals. `valid` is the mask of the bytes before the stream's end.
__device__ __forceinline__ Parse parse_segment(const Segment& segment, const TileState& state,
                                               u32 valid, u32 pixel_bytes) {
  const u32 start = own_start();
  const auto reachable = [&](u32 distance) {
    return valid & bits_from(max(distance, start) - start);
  };
  const uint2 lead = *reinterpret_cast<const uint2*>(state.word_at(start - sizeof(uint2)));
  Window<kSegmentWords> window{{lead.x, lead.y}};
  memcpy(window.words + Window<kSegmentWords>::kLeadWords, segment.words, sizeof segment.words);
  const auto equals_near = [&](u32 distance) {
    return segment.equals([&](u32 i) { return window.before(i, distance); }) & reachable(distance);
  };
  Parse parse(equals_near(1));
  if (pixel_bytes > 1 && parse.matched() != valid) {
    parse.try_distance(1, pixel_bytes, equals_near(pixel_bytes), kMinNearGain);
  }
  u32 untried = valid;
#pragma unroll
  for (u32 number = 2; number <= Parse::kMaxCandidates; ++number) {
    const u32 literals = untried & ~parse.matched();
    if (literals == 0) {
      break;
    }
    const u32 first = min(__ffs(static_cast<int>(literals)) - 1U, kSegmentBytes - 4);
    untried &= bits_from(first + HashTable::kKeyBytes);
    if (const u32 distance = look_up(state, start + first); distance > 1) {
      const u32* words = state.word_at(start - distance);
      const u32 equal = segment.equals(
          [&](u32 i) { return __funnelshift_r(words[i], words[i + 1], 0 - 8 * distance); });
      parse.try_distance(number, distance, equal & reachable(distance), kMinFarGain);
    }
  }
  return parse;
}

// Returns whether the segment's first piece continues the previous segment's last piece. After the
// first barrier in this function, no thread reads another thread's segment.
__device__ __forceinline__ bool join_pieces(const Parse& parse, SegmentLinks& links) {
  links.last_distances[threadIdx.x] = parse.distance_at(kSegmentBytes - 1);
  links.last_lengths[threadIdx.x] = __clz(static_cast<int>(parse.starts())) + 1;
  __syncthreads();
  const u32 distance = parse.distance_at(0);
  const bool joins =
      threadIdx.x > 0 && distance != 0 && distance == links.last_distances[threadIdx.x - 1];
  const u32 length = joins ? parse.length_from(0) : 0;
  links.joined_lengths[threadIdx.x] = length;
  const u32 stops = __ballot_sync(gpu::kAllLanes, length < kSegmentBytes);
  if (threadIdx.x % gpu::kWarpSize == 0) {
    links.stops[threadIdx.x / gpu::kWarpSize] = stops;
  }
  __syncthreads();
  return joins;
}

// Counts the literals, and zeroes the other bytes. Matched bytes are at first counted as the
// literal 0, which saves a branch for each.
__device__ __forceinline__ void keep_literals(Segment segment, u32 matched, TileState& state) {
  if (matched == ~0U) {
    state.own_segment() = {};
    return;
  }
  const u32 counts = gpu::shared_address(state.counts);
#pragma unroll
  for (u32 i = 0; i < kSegmentWords; ++i) {
    segment.words[i] &= mask_as_bytes(~matched, 4 * i) * 255;
#pragma unroll
    for (u32 shift = 0; shift < 32; shift += 8) {
      gpu::increment_shared(gpu::dot_bytes(segment.words[i], u32{sizeof(u32)} << shift, counts));
    }
  }
  atomicAdd(&state.counts[0], 0U - __popc(matched));
  state.own_segment() = segment;
}

// A long match is split into several, and each of those is written by the piece in which it starts.
// Returns the length of the match that this piece writes, or 0.
__device__ __forceinline__ u32 own_length(u32 piece_start, u32 piece_end, u32 start, u32 end) {
  const u32 first = start + round_up(piece_start - start, flate::kMaxMatch);
  if (first >= piece_end) {
    return 0;
  }
  // If the last match would be too short, it takes this many bytes from the match before it.
  constexpr u32 kBorrowedBytes = flate::kMinMatch - 1;
  const u32 remaining = end - first;
  if (remaining > flate::kMaxMatch) {
    return remaining - flate::kMaxMatch < flate::kMinMatch ? flate::kMaxMatch - kBorrowedBytes
                                                           : flate::kMaxMatch;
  }
  return remaining < flate::kMinMatch ? remaining + kBorrowedBytes : remaining;
}

// Returns a mask of the bytes at which it has started a match's tokens.
__device__ __forceinline__ u32 write_matches(const Parse& parse, bool joins, TileState& state) {
  const u32 joined_start = joins ? state.links.start_before(threadIdx.x) : own_start();
  const u32 joined_end =
      parse.matched() >> (kSegmentBytes - 1) != 0 ? state.links.end_after(threadIdx.x) : 0;
  u32 written = 0;
  for (u32 remaining = parse.starts(); remaining != 0; remaining &= remaining - 1) {
    const u32 position = __ffs(static_cast<int>(remaining)) - 1;
    const u32 start = own_start() + position;
    const u32 end = start + parse.length_from(position);
    const u32 length = own_length(start, end, position == 0 ? joined_start : start,
                                  end % kSegmentBytes == 0 ? joined_end : end);
    if (length > 0) {
      const Symbol distance = distance_symbol(parse.distance_at(position));
      write_match(reinterpret_cast<u8*>(&state.own_segment()) + position, length, distance);
      atomicAdd(&state.counts[length_symbol(length).index], 1U);
      atomicAdd(&state.counts[kFirstDistanceSlot + distance.index], 1U);
      written |= 1U << position;
    }
  }
  return written;
}

// A block takes a tile, and a thread a segment.
__global__ void __launch_bounds__(kThreads, kTilesPerMultiprocessor) match_tiles(Job job) {
  const gpu::Task task = job.tile_task(blockIdx.x);
  const Frame frame = job.workspace[job.frames][task.item];
  if (task.index >= frame.tile_count) {
    return;
  }
  auto& state = gpu::shared<TileState>();
  const u32 first_byte = task.index * kTileBytes;
  state.clear();
  filter_tile(job, frame, first_byte, reinterpret_cast<FourWords*>(state.segments + 1));
  __syncthreads();
  const Segment segment = state.own_segment();
  add_to_sums(segment, state);
  add_to_hash_table(segment, state);
  __syncthreads();
  const u32 valid = ~bits_from(max(frame.stream_bytes - first_byte, own_start()) - own_start());
  const Parse parse = parse_segment(segment, state, valid, frame.pixel_bytes);
  const bool joins = join_pieces(parse, state.links);
  const u32 matched = parse.matched() | ~valid;
  keep_literals(segment, matched, state);

  Tile& tile = job.workspace[frame.tiles][task.index];
  tile.masks[threadIdx.x] = {matched, write_matches(parse, joins, state)};
  const auto* tokens = reinterpret_cast<const FourWords*>(&state.own_segment());
  tile.tokens[0][threadIdx.x] = tokens[0];
  tile.tokens[1][threadIdx.x] = tokens[1];
  __syncthreads();
  for (u32 i = threadIdx.x; i < kSymbolSlots; i += kThreads) {
    tile.counts[i] = state.counts[i];
  }
  if (threadIdx.x == 0) {
    TileSummary& summary = job.workspace[frame.summaries][task.index];
    summary.sum = state.sum;
    summary.weighted_sum =
        (state.weighted_sum + u64{first_byte} * state.sum) % flate::kAdlerModulus;
  }
}

}  // namespace find_matches_kernel

void find_matches(const Job& job, Stream stream) {
  using namespace find_matches_kernel;
  gpu::launch(match_tiles, {job.tasks.count * kBlockTiles, kThreads, 0, gpu::Priority::low}, stream,
              job);
}

}  // namespace pixrush::png::encoder
