// From rows of pixels to tiles of tokens, with their counts and their share of Adler-32.
#include "formats/png/encode/filter_tile.cuh"
#include "formats/png/encode/parse.cuh"

namespace pixrush::png::encoder {
namespace find_matches_kernel {

constexpr u32 kThreads = kTileSegments;
constexpr u32 kWarps = kThreads / gpu::kWarpSize;

// Five limit it to 48 registers, and six are no faster.
[[maybe_unused]] constexpr u32 kTilesPerMultiprocessor = gpu::fitting_blocks(kThreads, 5);

// In literals. A distance of one pixel has a short code, and one from the table 10 to 20 bits. With
// less, photographs grow by more than screenshots shrink.
constexpr u32 kMinNearGain = 5;
constexpr u32 kMinFarGain = 9;

// For each hash of eight bytes, the first word of the tile that starts such. No order of the
// threads changes that. An entry has the word's place above more bits of the hash.
class alignas(16) FirstPlaces {
 public:
  static constexpr u32 kKeyBytes = 8;

  __device__ __forceinline__ void clear() {
#pragma unroll
    for (u32 done = 0; done < kEntries / 4; done += kThreads) {
      reinterpret_cast<uint4*>(entries_)[done + threadIdx.x] = {~0U, ~0U, ~0U, ~0U};
    }
  }

  __device__ __forceinline__ void add(u32 place, u32 low, u32 high) {
    const u32 hash = hash_of(low, high);
    atomicMin(&entries_[hash >> kCheckBits], place << kPlaceShift | hash % (1U << kCheckBits));
  }

  // How far before `place` these bytes probably stand too, or 0.
  [[nodiscard]] __device__ __forceinline__ u32 distance(u32 place, u32 low, u32 high) const {
    const u32 hash = hash_of(low, high);
    const u32 entry = entries_[hash >> kCheckBits];
    const u32 first = entry >> kCheckBits << 2;
    return (entry ^ hash) % (1U << kCheckBits) == 0 && first < place ? place - first : 0;
  }

 private:
  static constexpr u32 kCheckBits = 21;
  static constexpr u32 kPlaceShift = kCheckBits - 2;
  static constexpr u32 kEntries = 1U << (32 - kCheckBits);
  static_assert(kEntries * sizeof(u32) == kTileBytes);

  __device__ __forceinline__ static u32 hash_of(u32 low, u32 high) {
    return (low * 0x9E3779B1 + __funnelshift_l(high, high, 13)) * 0x85EBCA77;
  }

  u32 entries_[kEntries];
};

// How the pieces at the ends of segments join into longer matches.
struct Joints {
  u16 last_distances[kTileSegments];
  u8 last_lengths[kTileSegments];
  u8 joined_lengths[kTileSegments];  // Of the first piece, if it goes on with the one before.
  u32 stops[kWarps];                 // A bit for each segment that is not all one such piece.

  // Where the match starts that reaches into a segment.
  [[nodiscard]] __device__ __forceinline__ u32 start_before(u32 segment) const {
    const u32 stop = last_set_up_to(stops, segment - 1);
    return (stop + 1) * kSegmentBytes - last_lengths[stop];
  }

  // Where the match ends that has a segment's last byte.
  [[nodiscard]] __device__ __forceinline__ u32 end_after(u32 segment) const {
    const u32 stop = first_set_after(stops, kWarps, segment);
    return stop * kSegmentBytes + (stop < kTileSegments ? joined_lengths[stop] : 0);
  }
};

struct Desk {
  // Comparisons and keys reach into a spare segment at either end.
  Segment segments[1 + kTileSegments + 1];
  FirstPlaces first_places;
  Joints joints;
  u32 counts[kSymbolSlots];
  u32 sum;
  u32 weighted_sum;

  __device__ __forceinline__ Segment& own_segment() { return segments[1 + threadIdx.x]; }
  // The word that has a byte of the tile, which may be up to a segment before its start.
  [[nodiscard]] __device__ __forceinline__ const u32* word_at(u32 place) const {
    return reinterpret_cast<const u32*>(segments) + (place + kSegmentBytes) / sizeof(u32);
  }

  __device__ __forceinline__ void clear() {
    first_places.clear();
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

__device__ __forceinline__ void add_to_sums(const Segment& own, Desk& desk) {
  u32 sum = 0;
  u32 weighted_sum = 0;
#pragma unroll
  for (u32 i = 0; i < kSegmentWords; ++i) {
    sum = gpu::dot_bytes(own.words[i], 0x01010101, sum);
    weighted_sum = gpu::dot_bytes(own.words[i], 0x03020100 + i * 0x04040404, weighted_sum);
  }
  atomicAdd(&desk.sum, sum);
  atomicAdd(&desk.weighted_sum, (weighted_sum + own_start() * sum) % flate::kAdlerModulus);
}

// Runs need no table, and their keys would queue for one entry.
__device__ __forceinline__ void add_places(const Segment& own, Desk& desk) {
#pragma unroll
  for (u32 i = 0; i < kSegmentWords; ++i) {
    const u32 next =
        i + 1 < kSegmentWords ? own.words[i + 1] : *desk.word_at(own_start() + kSegmentBytes);
    if (own.words[i] != next) {
      desk.first_places.add(own_start() + 4 * i, own.words[i], next);
    }
  }
}

// The table has only whole words, so of four places in a row one can be found. 0 if none is.
__device__ __forceinline__ u32 look_up(const Desk& desk, u32 place) {
  const u32* words = desk.word_at(place);
  u32 aligned[3];
#pragma unroll
  for (u32 i = 0; i < 3; ++i) {
    aligned[i] = __funnelshift_r(words[i], words[i + 1], 8 * place);
  }
  u32 distance = 0;
#pragma unroll
  for (u32 i = 0; i < 4; ++i) {
    const u32 found =
        desk.first_places.distance(place + i, __funnelshift_r(aligned[0], aligned[1], 8 * i),
                                   __funnelshift_r(aligned[1], aligned[2], 8 * i));
    distance = distance != 0 ? distance : found;
  }
  return distance;
}

// Tries the last byte, the last pixel, and what the table has for the first literals that remain.
// `real` has the bytes before the stream's end.
__device__ __forceinline__ Parse parse_segment(const Segment& own, const Desk& desk, u32 real,
                                               u32 pixel_bytes) {
  const u32 start = own_start();
  const auto reachable = [&](u32 distance) {
    return real & bits_from(max(distance, start) - start);
  };
  const uint2 lead = *reinterpret_cast<const uint2*>(desk.word_at(start - sizeof(uint2)));
  Window<kSegmentWords> window{{lead.x, lead.y}};
  memcpy(window.words + Window<kSegmentWords>::kLeadWords, own.words, sizeof own.words);
  const auto equals_near = [&](u32 distance) {
    return own.equals([&](u32 i) { return window.before(i, distance); }) & reachable(distance);
  };
  Parse parse(equals_near(1));
  if (pixel_bytes > 1 && parse.matched() != real) {
    parse.offer(1, pixel_bytes, equals_near(pixel_bytes), kMinNearGain);
  }
  u32 untried = real;
#pragma unroll
  for (u32 number = 2; number <= Parse::kMaxOffers; ++number) {
    const u32 literals = untried & ~parse.matched();
    if (literals == 0) {
      break;
    }
    const u32 first = min(__ffs(static_cast<int>(literals)) - 1U, kSegmentBytes - 4);
    untried &= bits_from(first + FirstPlaces::kKeyBytes);
    if (const u32 distance = look_up(desk, start + first); distance > 1) {
      const u32* words = desk.word_at(start - distance);
      const u32 equal = own.equals(
          [&](u32 i) { return __funnelshift_r(words[i], words[i + 1], 0 - 8 * distance); });
      parse.offer(number, distance, equal & reachable(distance), kMinFarGain);
    }
  }
  return parse;
}

// After its first barrier no thread reads another's segment. Returns whether this one's first piece
// goes on with the one before.
__device__ __forceinline__ bool join_pieces(const Parse& parse, Joints& joints) {
  joints.last_distances[threadIdx.x] = parse.distance_at(kSegmentBytes - 1);
  joints.last_lengths[threadIdx.x] = __clz(static_cast<int>(parse.starts())) + 1;
  __syncthreads();
  const u32 distance = parse.distance_at(0);
  const bool joins =
      threadIdx.x > 0 && distance != 0 && distance == joints.last_distances[threadIdx.x - 1];
  const u32 length = joins ? parse.length_from(0) : 0;
  joints.joined_lengths[threadIdx.x] = length;
  const u32 stops = __ballot_sync(gpu::kAllLanes, length < kSegmentBytes);
  if (threadIdx.x % gpu::kWarpSize == 0) {
    joints.stops[threadIdx.x / gpu::kWarpSize] = stops;
  }
  __syncthreads();
  return joins;
}

// Matched bytes are counted as a literal 0 at first, which saves a branch for each.
__device__ __forceinline__ void keep_literals(Segment own, u32 matched, Desk& desk) {
  if (matched == ~0U) {
    desk.own_segment() = {};
    return;
  }
  const u32 counts = gpu::shared_address(desk.counts);
#pragma unroll
  for (u32 i = 0; i < kSegmentWords; ++i) {
    own.words[i] &= marks_as_bytes(~matched, 4 * i) * 255;
#pragma unroll
    for (u32 shift = 0; shift < 32; shift += 8) {
      gpu::count_shared(gpu::dot_bytes(own.words[i], u32{sizeof(u32)} << shift, counts));
    }
  }
  atomicAdd(&desk.counts[0], 0U - __popc(matched));
  desk.own_segment() = own;
}

// A long match is written as several, and each of those by the piece in which it starts. Returns
// the length of the one that this piece writes, or 0.
__device__ __forceinline__ u32 own_length(u32 piece_start, u32 piece_end, u32 start, u32 end) {
  const u32 first = start + round_up(piece_start - start, flate::kMaxMatch);
  if (first >= piece_end) {
    return 0;
  }
  // Where the last would be too short, it takes this much from the one before.
  constexpr u32 kLoan = flate::kMinMatch - 1;
  const u32 left = end - first;
  if (left > flate::kMaxMatch) {
    return left - flate::kMaxMatch < flate::kMinMatch ? flate::kMaxMatch - kLoan : flate::kMaxMatch;
  }
  return left < flate::kMinMatch ? left + kLoan : left;
}

// Returns where it has written tokens.
__device__ __forceinline__ u32 write_matches(const Parse& parse, bool joins, Desk& desk) {
  const u32 joined_start = joins ? desk.joints.start_before(threadIdx.x) : own_start();
  const u32 joined_end =
      parse.matched() >> (kSegmentBytes - 1) != 0 ? desk.joints.end_after(threadIdx.x) : 0;
  u32 written = 0;
  for (u32 left = parse.starts(); left != 0; left &= left - 1) {
    const u32 place = __ffs(static_cast<int>(left)) - 1;
    const u32 start = own_start() + place;
    const u32 end = start + parse.length_from(place);
    const u32 length = own_length(start, end, place == 0 ? joined_start : start,
                                  end % kSegmentBytes == 0 ? joined_end : end);
    if (length > 0) {
      const Symbol distance = distance_symbol(parse.distance_at(place));
      write_match(reinterpret_cast<u8*>(&desk.own_segment()) + place, length, distance);
      atomicAdd(&desk.counts[length_symbol(length).index], 1U);
      atomicAdd(&desk.counts[kFirstDistanceSlot + distance.index], 1U);
      written |= 1U << place;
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
  auto& desk = gpu::shared<Desk>();
  const u32 first_byte = task.index * kTileBytes;
  desk.clear();
  filter_tile(job, frame, first_byte, reinterpret_cast<FourWords*>(desk.segments + 1));
  __syncthreads();
  const Segment own = desk.own_segment();
  add_to_sums(own, desk);
  add_places(own, desk);
  __syncthreads();
  const u32 real = ~bits_from(max(frame.stream_bytes - first_byte, own_start()) - own_start());
  const Parse parse = parse_segment(own, desk, real, frame.pixel_bytes);
  const bool joins = join_pieces(parse, desk.joints);
  const u32 matched = parse.matched() | ~real;
  keep_literals(own, matched, desk);

  Tile& tile = job.workspace[frame.tiles][task.index];
  tile.marks[threadIdx.x] = {matched, write_matches(parse, joins, desk)};
  const auto* tokens = reinterpret_cast<const FourWords*>(&desk.own_segment());
  tile.tokens[0][threadIdx.x] = tokens[0];
  tile.tokens[1][threadIdx.x] = tokens[1];
  __syncthreads();
  for (u32 i = threadIdx.x; i < kSymbolSlots; i += kThreads) {
    tile.counts[i] = desk.counts[i];
  }
  if (threadIdx.x == 0) {
    TileSummary& summary = job.workspace[frame.summaries][task.index];
    summary.sum = desk.sum;
    summary.weighted_sum = (desk.weighted_sum + u64{first_byte} * desk.sum) % flate::kAdlerModulus;
  }
}

}  // namespace find_matches_kernel

void find_matches(const Job& job, Stream stream) {
  using namespace find_matches_kernel;
  gpu::launch(match_tiles, {job.tasks.count * kBlockTiles, kThreads, 0, gpu::Priority::low}, stream,
              job);
}

}  // namespace pixrush::png::encoder
