// From a scan's bytes in the file to plain bits (T.81 B.1.1.5). Finds the marker that ends
// the scan, notes where restart markers stood, and drops them, the fill bytes and the stuffed
// zeros.
#include "formats/jpeg/decode/report.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg {
namespace unstuff_kernel {

constexpr u32 kThreads = kStretchPieces;
constexpr u32 kFirstRestartCode = marker::kRst0;
constexpr u32 kEndCode = marker::kEoi;

// The bytes kept and the restart markers in some part of a scan, and whether the scan ends in it.
// One word holds a stretch's, and two a whole scan's.
template <class Word>
struct Tally {
  static constexpr int kHalf = 4 * sizeof(Word);
  static constexpr Word kEnds = Word{1} << (2 * kHalf - 1);

  Word word;

  static __device__ Tally make(u32 bytes, u32 restarts, bool ends) {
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
  __device__ Tally<Word> operator()(Tally<Word> earlier, Tally<Word> later) const {
    return {earlier.ends() ? earlier.word
                           : earlier.word + later.word};  // Nothing counts after the end.
  }
};

// The masks have a bit for each byte.
struct RawPiece {
  u32 words[kPieceWords];
  u32 kept;
  u32 restarts;  // At each marker's first byte.
  bool ends;
  u8 ending_code;
  // libjpeg-turbo's fast and slow paths disagree on a fill byte before a stuffed one.
  bool has_stray_fill;

  [[nodiscard]] __device__ Tally<u32> tally() const {
    return Tally<u32>::make(__popc(kept), __popc(restarts), ends);
  }
};

__device__ __forceinline__ void load_bytes(const u8* from, u32 count, u32 (&words)[kPieceWords]) {
  if (count == kPieceBytes) {
    const uint4 low = reinterpret_cast<const uint4*>(from)[0];
    const uint4 high = reinterpret_cast<const uint4*>(from)[1];
    const u32 loaded[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    memcpy(words, loaded, sizeof loaded);
    return;
  }
#pragma unroll
  for (u32 i = 0; i < kPieceWords; ++i) {
#pragma unroll 1
    for (u32 at = 4 * i; at < min(4 * i + 4, count); ++at) {
      words[i] |= u32{from[at]} << 8 * (at % 4);
    }
  }
}

__device__ __forceinline__ u32 find_ff_bytes(const u32 (&words)[kPieceWords]) {
  u32 found = 0;
#pragma unroll
  for (int i = kPieceWords - 1; i >= 0; --i) {
    const u32 top_bits = ((words[i] & 0x7F7F7F7F) + 0x01010101) & words[i] & 0x80808080;
    found =
        __funnelshift_l(top_bits * 0x00204081, found, 4);  // The product gathers them at its top.
  }
  return found;
}

__device__ __forceinline__ RawPiece read_piece(const u8* raw, u32 size, u32 start) {
  RawPiece piece{};
  if (start >= size) {
    return piece;
  }
  const u32 count = min(size - start, kPieceBytes);
  const bool follows_ff = start > 0 && raw[start - 1] == 0xFF;
  load_bytes(raw + start, count, piece.words);
  const u32 ff = find_ff_bytes(piece.words);
  const u32 after_ff = ff << 1 | (follows_ff ? 1 : 0);
  piece.kept = ~(ff | after_ff) & 0xFFFFFFFF >> (kPieceBytes - count);
  for (u32 left = ff; left != 0 && !piece.ends; left &= left - 1) {
    const u32 bit = left & (0 - left);
    const u32 next_at = start + __ffs(static_cast<int>(left));
    const u32 next = next_at < size ? raw[next_at] : 0xFF;
    if (next == 0) {
      piece.kept |= bit;
      piece.has_stray_fill |= (after_ff & bit) != 0;
    } else if ((next & ~7U) == kFirstRestartCode) {
      piece.restarts |= bit;
    } else if (next != 0xFF) {
      piece.kept &= bit - 1;
      piece.ends = true;
      piece.ending_code = next;
    }
  }
  return piece;
}

// Readers take words with the first byte highest.
__device__ __forceinline__ u32 swapped(u32 byte) { return byte ^ 3; }

// One warp turns each stretch's tally into that of all before it, and closes the scan.
__device__ void total_stretches(const Job& job, Scan& scan) {
  const Tally<u64> total =
      gpu::warp_scan_in_place(reinterpret_cast<Tally<u64>*>(job[scan.stretches]),
                              scan.stretch_count(), Tally<u64>{}, Add{});
  for (u32 i = threadIdx.x; i < kPaddingBytes - total.bytes() % 4; i += gpu::kWarpSize) {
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

// One thread for each raw piece.
__global__ void __launch_bounds__(kThreads) count_stretches(Job job) {
  const gpu::Task task = job[job.stretches.tasks][blockIdx.x];
  Scan& scan = job[job.scans][task.item];
  const u32 index = task.index * kThreads + threadIdx.x;
  if (scan.segments > 1 && index < scan.raw_pieces()) {
    job[scan.cuts][index] = 0;
  }
  const RawPiece piece = read_piece(job[scan.raw], scan.raw_bytes, index * kPieceBytes);
  const Tally<u32> total = gpu::block_scan<kThreads>(piece.tally(), Tally<u32>{}, Add{}).total;
  if (threadIdx.x == 0) {
    job[scan.stretches][task.index] =
        Tally<u64>::make(total.bytes(), total.restarts(), total.ends()).word;
  }
  if (gpu::is_last_to_arrive(&scan.stretches_counted, scan.stretch_count())) {
    total_stretches(job, scan);
  }
}

__device__ void note_restarts(const Job& job, const Scan& scan, const RawPiece& piece, u32 start,
                              u32 bytes_before, u32 segment) {
  for (u32 left = piece.restarts; left != 0 && segment < scan.segments;
       left &= left - 1, ++segment) {
    const u32 end = bytes_before + __popc(piece.kept & (left ^ (left - 1)));
    job[scan.segment_ends][segment] = 8 * end;
    if (segment + 1 == scan.segments) {
      return;  // Some cameras close the last segment with a marker too.
    }
    atomicOr(job[scan.cuts] + end / kPieceBytes, 1U << end % kPieceBytes);
    if (job[scan.raw][start + __ffs(static_cast<int>(left))] != kFirstRestartCode + segment % 8) {
      report_at(job, scan, Report::kWrongMarker, (segment + 1) * scan.mcus_per_segment);
    }
  }
}

// Closes the gaps between the kept bytes, and fills up with zeros. Few pieces have any.
__device__ __forceinline__ void drop_bytes(u32 (&words)[kPieceWords], u32 kept) {
  for (u32 dropped = ~kept; dropped != 0;) {
    const u32 at = 31 - __clz(static_cast<int>(dropped));
    dropped ^= 1U << at;
    const u32 partly = 0x3210 + (0x1111 << 4 * (at % 4));
#pragma unroll
    for (u32 i = 0; i < kPieceWords; ++i) {
      if (i >= at / 4) {
        words[i] = __byte_perm(words[i], i + 1 < kPieceWords ? words[i + 1] : 0,
                               i == at / 4 ? partly : 0x4321);
      }
    }
  }
}

// A stretch's output as readers want it, after as many bytes as its place in global memory has
// before it in its word. Lanes write a piece apart, so a spare word after every 32 spreads the
// banks.
struct alignas(16) Staged {
  u32 words[(kStretchPieces * kPieceWords / 32 + 4) * 33];

  __device__ __forceinline__ u32& word(u32 index) { return words[index + index / 32]; }

  __device__ __forceinline__ void add(const u32 (&bytes)[kPieceWords], u32 at) {
    const u32 picks = 0x4567 - 0x1111 * (at % 4);
#pragma unroll
    for (u32 i = 0; i <= kPieceWords; ++i) {
      atomicOr(&word(at / 4 + i),
               __byte_perm(i > 0 ? bytes[i - 1] : 0, i < kPieceWords ? bytes[i] : 0, picks));
    }
  }
};

// One thread for each raw piece.
__global__ void __launch_bounds__(kThreads) compact_stretches(Job job) {
  const gpu::Task task = job[job.stretches.tasks][blockIdx.x];
  const Scan& scan = job[job.scans][task.item];
  const Tally<u64> earlier{job[scan.stretches][task.index]};
  if (earlier.ends()) {
    return;
  }
  const u32 start = (task.index * kThreads + threadIdx.x) * kPieceBytes;
  RawPiece piece = read_piece(job[scan.raw], scan.raw_bytes, start);
  auto& staged = gpu::shared<Staged>();
  for (u32 i = threadIdx.x; i < sizeof staged / sizeof(uint4); i += kThreads) {
    reinterpret_cast<uint4*>(staged.words)[i] = {};
  }
  const auto [before, total] = gpu::block_scan<kThreads>(piece.tally(), Tally<u32>{}, Add{});

  const u32 lead = earlier.bytes() % 4;
  if (!before.ends() && start < scan.raw_bytes) {
    drop_bytes(piece.words, piece.kept);
    staged.add(piece.words, lead + before.bytes());
    note_restarts(job, scan, piece, start, earlier.bytes() + before.bytes(),
                  earlier.restarts() + before.restarts());
    if (piece.ends && piece.ending_code != kEndCode && scan.ends_file) {
      report(job, scan, Report::kOtherMarker);
    }
    if (piece.has_stray_fill) {
      report(job, scan, Report::kWrongMarker);
    }
  }
  __syncthreads();

  // The first and last words are shared with the neighbouring stretches.
  u32* words = job[scan.words] + earlier.bytes() / 4;
  const u32 end = lead + total.bytes();
  for (u32 i = 1 + threadIdx.x; i < end / 4; i += kThreads) {
    words[i] = staged.word(i);
  }
  const u32 edge = threadIdx.x < 4 ? threadIdx.x : max(end / 4, 1U) * 4 + threadIdx.x - 4;
  if (edge >= lead && edge < end) {
    reinterpret_cast<u8*>(words)[swapped(edge)] =
        static_cast<u8>(staged.word(edge / 4) >> 8 * swapped(edge % 4));
  }
}

}  // namespace unstuff_kernel

void unstuff(const Job& job, Stream stream) {
  using namespace unstuff_kernel;
  gpu::launch(count_stretches, {job.stretches.count, kThreads}, stream, job);
  gpu::launch(compact_stretches, {job.stretches.count, kThreads}, stream, job);
}

}  // namespace pixrush::jpeg
