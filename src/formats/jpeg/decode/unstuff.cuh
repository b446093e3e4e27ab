// Removes the byte stuffing from a scan (T.81 B.1.1.5). Finds the marker that ends the scan,
// records the positions of the restart markers, and drops the markers, fill bytes and stuffed
// zeros.
#pragma once

#include "formats/jpeg/decode/report.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg::unstuff {

constexpr u32 kThreads = kChunkSubsequences;
constexpr u32 kFirstRestartCode = marker::kRst0;
constexpr u32 kEndCode = marker::kEoi;

// The numbers of kept bytes and restart markers in some part of a scan, and whether the scan ends
// there. 32 bits hold the counts of a chunk, and 64 bits those of a whole scan.
template <class Word>
struct Counts {
  static constexpr int kHalf = 4 * sizeof(Word);
  static constexpr Word kEnds = Word{1} << (2 * kHalf - 1);

  Word word;

  static __device__ Counts make(u32 bytes, u32 restarts, bool ends) {
    return {bytes | Word{restarts} << kHalf | (ends ? kEnds : 0)};
  }
  [[nodiscard]] __device__ u32 bytes() const {
    return static_cast<u32>(word & ((Word{1} << kHalf) - 1));
  }
  [[nodiscard]] __device__ u32 restarts() const {
    return static_cast<u32>((word & ~kEnds) >> kHalf);
  }
  [[nodiscard]] __device__ bool ends() const { return (word & kEnds) != 0; }
};

struct Add {
  template <class Word>
  __device__ Counts<Word> operator()(Counts<Word> earlier, Counts<Word> later) const {
    // Nothing counts after the end.
    return {earlier.ends() ? earlier.word : earlier.word + later.word};
  }
};

// The masks have a bit for each byte.
struct RawSubsequence {
  u32 words[kSubsequenceWords];
  u32 kept;
  u32 restarts;  // The bit of each restart marker's first byte is set.
  bool ends;
  u8 ending_code;
  // libjpeg-turbo's fast and slow paths disagree on a fill byte before a stuffed one.
  bool has_stray_fill;

  [[nodiscard]] __device__ Counts<u32> counts() const {
    return Counts<u32>::make(__popc(kept), __popc(restarts), ends);
  }
};

__device__ __forceinline__ void load_bytes(const u8* from, u32 count,
                                           u32 (&words)[kSubsequenceWords]) {
  if (count == kSubsequenceBytes) {
    const uint4 low = reinterpret_cast<const uint4*>(from)[0];
    const uint4 high = reinterpret_cast<const uint4*>(from)[1];
    const u32 loaded[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    memcpy(words, loaded, sizeof loaded);
    return;
  }
#pragma unroll
  for (u32 i = 0; i < kSubsequenceWords; ++i) {
#pragma unroll 1
    for (u32 at = 4 * i; at < min(4 * i + 4, count); ++at) {
      words[i] |= u32{from[at]} << 8 * (at % 4);
    }
  }
}

__device__ __forceinline__ u32 find_ff_bytes(const u32 (&words)[kSubsequenceWords]) {
  u32 found = 0;
#pragma unroll
  for (int i = kSubsequenceWords - 1; i >= 0; --i) {
    const u32 top_bits = ((words[i] & 0x7F7F7F7F) + 0x01010101) & words[i] & 0x80808080;
    // The product gathers the four bits at its top.
    found = __funnelshift_l(top_bits * 0x00204081, found, 4);
  }
  return found;
}

__device__ __forceinline__ RawSubsequence read_subsequence(const u8* raw, u32 size, u32 start) {
  RawSubsequence subsequence{};
  if (start >= size) {
    return subsequence;
  }
  const u32 count = min(size - start, kSubsequenceBytes);
  const bool follows_ff = start > 0 && raw[start - 1] == 0xFF;
  load_bytes(raw + start, count, subsequence.words);
  const u32 ff = find_ff_bytes(subsequence.words);
  const u32 after_ff = ff << 1 | (follows_ff ? 1 : 0);
  subsequence.kept = ~(ff | after_ff) & 0xFFFFFFFF >> (kSubsequenceBytes - count);
  for (u32 left = ff; left != 0 && !subsequence.ends; left &= left - 1) {
    const u32 bit = left & (0 - left);
    const u32 next_at = start + __ffs(static_cast<int>(left));
    const u32 next = next_at < size ? raw[next_at] : 0xFF;
    if (next == 0) {
      subsequence.kept |= bit;
      subsequence.has_stray_fill |= (after_ff & bit) != 0;
    } else if ((next & ~7U) == kFirstRestartCode) {
      subsequence.restarts |= bit;
    } else if (next != 0xFF) {
      subsequence.kept &= bit - 1;
      subsequence.ends = true;
      subsequence.ending_code = next;
    }
  }
  return subsequence;
}

// The decoder reads words with the first byte highest.
__device__ __forceinline__ u32 swapped(u32 byte) { return byte ^ 3; }

// A chunk's status is 0 until its block has counted it. Then it holds the counts of the chunk, and
// later those of the scan up to the chunk's end. No scan has so many bytes as to reach these flags.
constexpr u64 kIsOwnCount = u64{1} << 30;
constexpr u64 kIsPrefixSum = u64{1} << 31;

// The first warp publishes the chunk's counts, and returns those of all earlier chunks, by
// decoupled look-back (Merrill and Garland, 2016). Afterwards the block sees what their blocks
// wrote before they published theirs.
__device__ inline Counts<u64> look_back(u64* statuses, u32 chunk, Counts<u64> own) {
  const u32 lane = threadIdx.x;
  volatile u64* published = statuses;
  __threadfence();
  if (lane == 0) {
    published[chunk] = own.word | kIsOwnCount;
  }
  Counts<u64> earlier{};
  for (u32 prefix_lanes = 0, end = chunk; prefix_lanes == 0; end -= gpu::kWarpSize) {
    u64 status = end + lane < gpu::kWarpSize ? kIsPrefixSum : 0;
    while (status == 0) {
      status = published[end + lane - gpu::kWarpSize];
    }
    prefix_lanes = __ballot_sync(gpu::kAllLanes, (status & kIsPrefixSum) != 0);
    const bool is_covered = prefix_lanes >> lane > 1;  // A later lane's sum includes this chunk.
    const Counts<u64> counts{is_covered ? 0 : status & ~(kIsOwnCount | kIsPrefixSum)};
    earlier = Add{}(gpu::warp_scan(counts, Counts<u64>{}, Add{}).total, earlier);
  }
  __threadfence();
  if (lane == 0) {
    published[chunk] = Add{}(earlier, own).word | kIsPrefixSum;
  }
  return earlier;
}

// The block of the last chunk pads the scan, and records its totals.
__device__ inline void finish_scan(const Job& job, Scan& scan, Counts<u64> total) {
  for (u32 i = threadIdx.x; i < kPaddingBytes - total.bytes() % 4; i += kThreads) {
    reinterpret_cast<u8*>(job[scan.words])[swapped(total.bytes() + i)] = 0;
  }
  if (threadIdx.x == 0) {
    scan.bits = 8 * total.bytes();
    scan.segments_found = min(total.restarts() + 1, scan.segments);
    if (total.restarts() < scan.segments) {
      job[scan.segment_ends][total.restarts()] = scan.bits;
    }
    if (!total.ends()) {
      report(job, scan, Report::kNoEndMarker);
    }
  }
}

__device__ inline void clear_candidates(const Job& job, const Scan& scan, u32 chunk) {
  constexpr u32 kVectors = sizeof(Candidates) / sizeof(uint4);
  const u32 length = job.tuning.speculation.run_subsequences;
  const u32 end =
      divide_up(min((chunk + 1) * kThreads, scan.raw_subsequences()), length) * kVectors;
  for (u32 i = chunk * kThreads / length * kVectors + threadIdx.x; i < end; i += kThreads) {
    reinterpret_cast<uint4*>(job[scan.candidates])[i] = {};
  }
}

__device__ inline void record_restarts(const Job& job, const Scan& scan,
                                       const RawSubsequence& subsequence, u32 start,
                                       u32 bytes_before, u32 segment) {
  for (u32 left = subsequence.restarts; left != 0 && segment < scan.segments;
       left &= left - 1, ++segment) {
    const u32 end = bytes_before + __popc(subsequence.kept & (left ^ (left - 1)));
    job[scan.segment_ends][segment] = 8 * end;
    if (segment + 1 == scan.segments) {
      return;  // Some cameras close the last segment with a marker too.
    }
    atomicOr(job[scan.restart_masks] + end / kSubsequenceBytes, 1U << end % kSubsequenceBytes);
    if (job[scan.raw][start + __ffs(static_cast<int>(left))] != kFirstRestartCode + segment % 8) {
      report_at(job, scan, Report::kWrongMarker, (segment + 1) * scan.mcus_per_segment);
    }
  }
}

// Closes the gaps between the kept bytes, and fills up with zeros. Few subsequences have gaps.
__device__ __forceinline__ void drop_bytes(u32 (&words)[kSubsequenceWords], u32 kept) {
  for (u32 dropped = ~kept; dropped != 0;) {
    const u32 at = 31 - __clz(static_cast<int>(dropped));
    dropped ^= 1U << at;
    const u32 partly = 0x3210 + (0x1111 << 4 * (at % 4));
#pragma unroll
    for (u32 i = 0; i < kSubsequenceWords; ++i) {
      if (i >= at / 4) {
        words[i] = __byte_perm(words[i], i + 1 < kSubsequenceWords ? words[i + 1] : 0,
                               i == at / 4 ? partly : 0x4321);
      }
    }
  }
}

// A chunk's output in the decoder's byte order, aligned within its first word as in global memory.
// Lanes write a subsequence apart, so a padding word after every 32 words avoids bank conflicts.
struct alignas(16) Staged {
  u32 words[(kChunkSubsequences * kSubsequenceWords / 32 + 4) * 33];

  __device__ __forceinline__ u32& word(u32 index) { return words[index + index / 32]; }

  __device__ __forceinline__ void add(const u32 (&bytes)[kSubsequenceWords], u32 at) {
    const u32 selector = 0x4567 - 0x1111 * (at % 4);
#pragma unroll
    for (u32 i = 0; i <= kSubsequenceWords; ++i) {
      atomicOr(&word(at / 4 + i), __byte_perm(i > 0 ? bytes[i - 1] : 0,
                                              i < kSubsequenceWords ? bytes[i] : 0, selector));
    }
  }
};

struct Position {
  u32 chunk;
  Counts<u64> earlier;
};

// Unstuffs the scan's next chunk, with one thread for each raw subsequence. Blocks take the chunks
// in the order in which they start, so those that this one waits for are running.
__device__ inline void unstuff_next_chunk(const Job& job, Scan& scan) {
  auto& position = gpu::shared<Position>();
  if (threadIdx.x == 0) {
    position.chunk = atomicAdd(&scan.chunks_started, 1U);
  }
  auto& staged = gpu::shared<Staged>();
  for (u32 i = threadIdx.x; i < sizeof staged / sizeof(uint4); i += kThreads) {
    reinterpret_cast<uint4*>(staged.words)[i] = {};
  }
  __syncthreads();
  const u32 chunk = position.chunk;
  const u32 index = chunk * kThreads + threadIdx.x;
  const u32 start = index * kSubsequenceBytes;
  RawSubsequence subsequence = read_subsequence(job[scan.raw], scan.raw_bytes, start);
  if (scan.segments > 1 && index < scan.raw_subsequences()) {
    job[scan.restart_masks][index] = 0;
  }
  const auto [before, total] =
      gpu::block_scan<kThreads>(subsequence.counts(), Counts<u32>{}, Add{});
  const auto own = Counts<u64>::make(total.bytes(), total.restarts(), total.ends());
  if (threadIdx.x < gpu::kWarpSize) {
    const Counts<u64> found = look_back(job[job.chunk_statuses] + scan.first_chunk, chunk, own);
    if (threadIdx.x == 0) {
      position.earlier = found;
    }
  }
  if (job.tuning.speculation.guesses > 0 && self_synchronizes(scan.coding)) {
    clear_candidates(job, scan, chunk);
  }
  drop_bytes(subsequence.words, start < scan.raw_bytes ? subsequence.kept : ~0U);
  __syncthreads();
  const Counts<u64> earlier = position.earlier;
  if (chunk + 1 == scan.chunk_count()) {
    finish_scan(job, scan, Add{}(earlier, own));
  }
  if (earlier.ends()) {
    return;
  }
  const u32 skew = earlier.bytes() % 4;
  if (!before.ends() && start < scan.raw_bytes) {
    staged.add(subsequence.words, skew + before.bytes());
    record_restarts(job, scan, subsequence, start, earlier.bytes() + before.bytes(),
                    earlier.restarts() + before.restarts());
    if (subsequence.ends && subsequence.ending_code != kEndCode && scan.ends_file) {
      report(job, scan, Report::kOtherMarker);
    }
    if (subsequence.has_stray_fill) {
      report(job, scan, Report::kWrongMarker);
    }
  }
  __syncthreads();

  // The first and last words are shared with the neighbouring chunks.
  u32* words = job[scan.words] + earlier.bytes() / 4;
  const u32 end = skew + total.bytes();
  for (u32 i = 1 + threadIdx.x; i < end / 4; i += kThreads) {
    words[i] = staged.word(i);
  }
  const u32 edge = threadIdx.x < 4 ? threadIdx.x : max(end / 4, 1U) * 4 + threadIdx.x - 4;
  if (edge >= skew && edge < end) {
    reinterpret_cast<u8*>(words)[swapped(edge)] =
        static_cast<u8>(staged.word(edge / 4) >> 8 * swapped(edge % 4));
  }
}

}  // namespace pixrush::jpeg::unstuff
