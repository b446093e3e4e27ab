// A first guess at where blocks start. A Huffman decoder that sets out from a wrong state
// soon falls into step with the true one (Weissenberger and Schmidt, arXiv 2111.09219), so each
// walker takes a run-up to its own pieces, and most are right by the time that they reach them.
#include "formats/jpeg/decode/walk.cuh"

namespace pixrush::jpeg {
namespace guess_starts_kernel {

constexpr u32 kLineWords = kLinePieces * kPieceWords;

// What a walker has in hand. Its size puts neighbouring lanes in different banks.
struct alignas(16) Line {
  u32 words[kLineWords + 4];  // With the next line's first. The marks take their place.
  Piece pieces[kLinePieces];
};

struct Lines {
  Line of[kWalkersPerBlock];
};

// The walkers of a warp lie far apart. If each moved its own line, 16 bytes at a time, the requests
// would cost more than the walking; so kLanes lanes move each line together.
// Calls move(walker, piece_of_16_bytes) for all of them.
template <u32 kLanes, class Move>
__device__ __forceinline__ void for_each_part(Move move) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
#pragma unroll
  for (u32 walker = 0; walker < gpu::kWarpSize; walker += gpu::kWarpSize / kLanes) {
    move(walker + lane / kLanes, lane % kLanes);
  }
}

template <class T>
__device__ __forceinline__ uint4& part_of(T* memory, u32 part) {
  return reinterpret_cast<uint4*>(memory)[part];
}

// One thread for each run of lines.
__global__ void __launch_bounds__(kWalkersPerBlock) walk_from_guesses(Job job) {
  constexpr u32 kWordLanes = kLineWords * sizeof(u32) / sizeof(uint4);
  constexpr u32 kPieceLanes = kLinePieces * sizeof(Piece) / sizeof(uint4);
  const gpu::Task task = job[job.walks.tasks][blockIdx.x];
  const Scan scan = job[job.scans][task.item];
  const u32 length = job.tuning.lines_per_walker;
  const u32 line_count = divide_up(scan.piece_count(), kLinePieces);
  if (task.index * kWalkersPerBlock * length >= line_count) {
    return;
  }
  const WalkTables tables = WalkTables::load<false>(job, scan);
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  Line* lines = gpu::shared<Lines>().of + (threadIdx.x - lane);
  const u32 warp_start = (task.index * kWalkersPerBlock + threadIdx.x - lane) * length;

  u32 state = tables.block_starts[0];
  for (int turn = -static_cast<int>(job.tuning.run_up_lines); turn < static_cast<int>(length);
       ++turn) {
    // Before the scan's start, this wraps to a line that is not there.
    const auto line_of = [&](u32 walker) { return warp_start + walker * length + turn; };
    const u32 own = line_of(lane);
    uint4 loaded[kWordLanes] = {};
    uint4* next = loaded;
    for_each_part<kWordLanes>([&](u32 walker, u32 part) {
      *next++ = part_of(job[scan.words] + min(line_of(walker), line_count - 1) * kLineWords, part);
    });
    lines[lane].words[kLineWords] = job[scan.words][(min(own, line_count - 1) + 1) * kLineWords];
    next = loaded;
    for_each_part<kWordLanes>(
        [&](u32 walker, u32 part) { part_of(lines[walker].words, part) = *next++; });
    __syncwarp();

#pragma unroll 1
    for (u32 i = 0; i < kLinePieces && own < line_count; ++i) {
      u32* words = lines[lane].words + i * kPieceWords;
      const Walked walked =
          walk_piece(tables, scan, PieceData::load(job, scan, own * kLinePieces + i, words), state);
      walked.store(words, lines[lane].pieces[i]);
      state = walked.exit;
    }
    __syncwarp();

    for_each_part<kWordLanes>([&](u32 walker, u32 part) {
      if (turn >= 0 && line_of(walker) < line_count) {
        part_of(job[scan.marks] + line_of(walker) * kLineWords, part) =
            part_of(lines[walker].words, part);
      }
    });
    for_each_part<kPieceLanes>([&](u32 walker, u32 part) {
      if (turn >= 0 && line_of(walker) < line_count) {
        part_of(job[scan.pieces] + line_of(walker) * kLinePieces, part) =
            part_of(lines[walker].pieces, part);
      }
    });
  }
}

}  // namespace guess_starts_kernel

void guess_starts(const Job& job, Stream stream) {
  using namespace guess_starts_kernel;
  gpu::launch(walk_from_guesses,
              {job.walks.count, kWalkersPerBlock, WalkTables::shared_bytes(job.max_pairs, false)},
              stream, job);
}

}  // namespace pixrush::jpeg
