// Corrects the guesses, and then numbers the blocks.
//
// The first piece's entry state is true. So all are, once each piece's entry is the exit of the
// piece before it. Where it is not, a chaser walks on from that exit until it meets the recorded
// walk.
//
// In a flat or regularly patterned area chasers would never meet it: the bits are periodic, and
// hold a wrong phase for ever. But there the state is periodic too, so it is handed to the whole
// area at once.
#include "formats/jpeg/decode/every_state.cuh"
#include "formats/jpeg/decode/period.cuh"
#include "formats/jpeg/decode/report.cuh"
#include "formats/jpeg/decode/walk.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::jpeg {
namespace repair_starts_kernel {

constexpr u32 kThreads = 512;
// Most chasers are done by then. Only those that go on ask whether their piece is periodic.
constexpr u32 kRoundsBeforePeriodTest = 8;
// A photograph needs under half as many. After these, and twice as many each time, the chase pauses
// to look for another period.
constexpr int kPassesBeforePause = 256;
// A crafted file never synchronises. A pass of the thread block over its chasers takes 2 to 6
// microseconds; noisy pictures need more of them, so the allowance grows with the data.
constexpr u32 kMinPassesAllowed = 1 << 14;
constexpr u32 kPiecesPerPassAllowed = 4;
// Where walking from every state is open and takes under a second, it follows once the chase has
// taken a share of its time.
constexpr u32 kMaxPiecesFromEveryState = 1 << 16;
constexpr u32 kMinPassesBeforeEveryState = 64;

struct Lists {
  // Three counters in turn let a round read one, fill the next and clear the third, with one
  // barrier.
  u32 sizes[3];
  // The start of each list. The last few chasers run for long, and each round waits for the
  // slowest.
  Chaser heads[2][kThreads];
  u32 first_wrong;
  u32 period;
};

// A launch fails past this. The rest is for the block's scans.
static_assert(WalkTables::shared_bytes(kMaxComponents, true) + sizeof(Lists) + 256 <= 48 << 10);

class Repair {
 public:
  __device__ Repair(const Job& job, const Scan& scan)
      : job_(job),
        scan_(scan),
        tables_(WalkTables::load<true>(job, scan)),
        pieces_(job[scan.pieces]),
        count_(scan.piece_count()),
        passes_left_(static_cast<int>(kMinPassesAllowed + count_ / kPiecesPerPassAllowed)) {
    if (threadIdx.x < 3) {
      gpu::shared<Lists>().sizes[threadIdx.x] = 0;
    }
    __syncthreads();
  }

  // False if the work allowed runs out.
  __device__ bool run() {
    const EveryState<kThreads> every_state(job_, scan_, tables_);
    const bool has_last_resort =
        scan_.band.last == 0 && every_state.pieces_each() <= kMaxPiecesFromEveryState;
    if (has_last_resort) {
      passes_left_ = static_cast<int>(kMinPassesBeforeEveryState + every_state.pieces_each() / 2);
    }
    if (chase_all()) {
      return true;
    }
    if (has_last_resort) {
      __syncthreads();
      every_state.run(reinterpret_cast<u32*>(gpu::shared<Lists>().heads));
    }
    return has_last_resort;
  }

 private:
  __device__ bool chase_all() {
    seed_at_guesses();
    for (bool guessed = false; passes_left_ > 0; guessed = true) {
      const bool any_seed = next_round() > 0;
      if (!any_seed || (chase() && !guessed)) {
        return true;
      }
      choose_period();
      seed_everywhere();
    }
    return false;
  }

  [[nodiscard]] __device__ Chaser& slot(u32 round, u32 at) const {
    return at < kThreads ? gpu::shared<Lists>().heads[round % 2][at]
                         : job_[scan_.chasers][round % 2 * count_ + at];
  }

  __device__ void push(u32 piece, u32 entry) {
    const u32 at = atomicAdd(&gpu::shared<Lists>().sizes[(round_ + 1) % 3], 1U);
    slot(round_ + 1, at) = {piece, entry};
  }

  // Makes the pushed chasers the current ones, and returns their number.
  __device__ u32 next_round() {
    u32* sizes = gpu::shared<Lists>().sizes;
    if (threadIdx.x == 0) {
      sizes[(round_ + 2) % 3] = 0;
    }
    __syncthreads();
    ++round_;
    chasers_ = sizes[round_ % 3];
    return chasers_;
  }

  [[nodiscard]] __device__ bool is_wrong(u32 piece) const {
    return piece > 0 && pieces_[piece].entry != pieces_[piece - 1].exit;
  }

  __device__ void seed_at_guesses() {
    const u32 stride = kLinePieces * job_.tuning.lines_per_walker;
    for (u32 piece = threadIdx.x * stride; piece < count_; piece += kThreads * stride) {
      if (is_wrong(piece)) {
        push(piece, pieces_[piece - 1].exit);
      }
    }
  }

  // All chasers move a piece each round, so no two are ever on the same one. Returns whether they
  // all came to their end, rather than to a periodic area or a pause.
  __device__ bool chase() {
    bool gave_up = false;
    const int pause_at = max(passes_left_ - passes_before_pause_, 0);
    for (u32 age = 0; chasers_ > 0; ++age, next_round()) {
      if (passes_left_ <= pause_at && (age > kRoundsBeforePeriodTest || passes_left_ <= 0)) {
        passes_before_pause_ *= 2;
        gave_up = true;
        break;
      }
      passes_left_ -= static_cast<int>(divide_up(chasers_, kThreads));
      if (age == kRoundsBeforePeriodTest && period_ == 0) {
        period_ = flat_period(job_, scan_);
      }
      for (u32 i = threadIdx.x; i < chasers_; i += kThreads) {
        const Chaser chaser = slot(round_, i);
        if (age >= kRoundsBeforePeriodTest && is_periodic(chaser.piece)) {
          gave_up = true;
        } else {
          advance(chaser);
        }
      }
    }
    return __syncthreads_or(gave_up) == 0;
  }

  __device__ void advance(Chaser chaser) {
    const Piece recorded = pieces_[chaser.piece];
    const u32* words = job_[scan_.words] + chaser.piece * kPieceWords;
    const PieceData data = PieceData::load(job_, scan_, chaser.piece, words);
    if (recorded.entry == chaser.entry) {
      return;
    }
    gpu::prefetch(words + 2 * kPieceWords);
    gpu::prefetch(pieces_ + chaser.piece + 1);
    const Walked walked = walk_piece(tables_, scan_, data, tables_.unpack(chaser.entry));
    walked.store(job_[scan_.marks] + chaser.piece * kPieceWords, pieces_[chaser.piece]);
    const u32 exit = WalkTables::pack(walked.exit);
    if (exit != recorded.exit && chaser.piece + 1 < count_) {
      push(chaser.piece + 1, exit);
    }
  }

  [[nodiscard]] __device__ bool is_periodic(u32 piece) const {
    return repeats(job_, scan_, piece * kPieceBits, kPieceBits, period_) &&
           (scan_.segments == 1 || job_[scan_.cuts][piece] == 0);
  }

  // That of the pattern in which the true walk stands, if it is in one, and otherwise a flat
  // area's.
  __device__ void choose_period() {
    auto& lists = gpu::shared<Lists>();
    if (threadIdx.x == 0) {
      lists.first_wrong = count_;
    }
    __syncthreads();
    u32 piece = threadIdx.x;
    while (piece < count_ && !is_wrong(piece)) {
      piece += kThreads;
    }
    atomicMin(&lists.first_wrong, piece);
    __syncthreads();
    if (threadIdx.x == 0) {
      const u32 pattern = pattern_period(job_, scan_, lists.first_wrong * kPieceBits);
      lists.period = pattern > 0 ? pattern : flat_period(job_, scan_);
    }
    __syncthreads();
    period_ = lists.period;
  }

  // The entry state of `piece`, if the state in which `head` should be entered recurs with the
  // period.
  [[nodiscard]] __device__ u32 shifted_entry(u32 head, u32 piece) const {
    const u32 packed = pieces_[head - 1].exit;
    const u32 head_bit = head * kPieceBits + (packed & walk::kBitMask);
    const u32 bit = piece * kPieceBits - (piece * kPieceBits - head_bit) % period_;
    Walker walker = tables_.walker_at((tables_.unpack(packed) & ~walk::kBitMask) | bit % 32);
    const u32* words = job_[scan_.words];
    for (u32 word = bit / 32; word < piece * kPieceWords; ++word) {
      tables_.walk_word(walker, words[word], words[word + 1], 32);
      walker.state -= 32;
    }
    return WalkTables::pack(walker.state);
  }

  // Seeds every wrong piece; but in a periodic area the first wrong one, its head, speaks for the
  // rest. Those entries are guesses, which the next call checks.
  __device__ void seed_everywhere() {
    constexpr u32 kAreaEnds = 1U << 31;
    constexpr u32 kNoHead = kAreaEnds - 1;
    const auto first_head = [](u32 earlier, u32 later) {
      return (later & kAreaEnds) != 0 ? later
                                      : (earlier & kAreaEnds) | min(earlier & kNoHead, later);
    };
    passes_left_ -= static_cast<int>(divide_up(count_, kThreads) * divide_up(period_, kPieceBits));
    u32 carried = kNoHead;
    for (u32 first = 0; first < count_; first += kThreads) {
      const u32 piece = first + threadIdx.x;
      const bool wrong = piece < count_ && is_wrong(piece);
      const bool periodic = piece < count_ && is_periodic(piece);
      const u32 own = wrong ? piece : kNoHead;
      const auto scanned =
          gpu::block_scan<kThreads>(periodic ? own : kAreaEnds | kNoHead, kNoHead, first_head);
      const u32 head = first_head(carried, scanned.before) & kNoHead;
      carried = first_head(carried, scanned.total);
      if (periodic && head != kNoHead) {
        push(piece, shifted_entry(head, piece));
      } else if (wrong) {
        push(piece, pieces_[piece - 1].exit);
      }
    }
  }

  const Job& job_;
  const Scan& scan_;
  WalkTables tables_;
  Piece* pieces_;
  u32 count_;
  int passes_left_;
  int passes_before_pause_ = kPassesBeforePause;
  u32 round_ = 0;
  u32 chasers_ = 0;
  u32 period_ = 0;
};

// Turns each piece's count of blocks into that of all before it, sets the signposts, and returns
// the total.
__device__ u32 number_blocks(Piece* pieces, u32 count, u32* signposts) {
  constexpr u32 kEach = 4;
  u32 carried = 0;
  for (u32 base = 0; base < count; base += kThreads * kEach) {
    const u32 first = base + threadIdx.x * kEach;
    u32 blocks[kEach];
    u32 sum = 0;
#pragma unroll
    for (u32 i = 0; i < kEach; ++i) {
      blocks[i] = first + i < count ? pieces[first + i].blocks : 0;
      sum += blocks[i];
    }
    const gpu::Scanned<u32> scanned = gpu::block_sum<kThreads>(sum);
    u32 before = carried + scanned.before;
#pragma unroll
    for (u32 i = 0; i < kEach && first + i < count; ++i) {
      pieces[first + i].blocks = before;
#pragma unroll 1
      for (u32 post = divide_up(before, kSignpostBlocks);
           post * kSignpostBlocks < before + blocks[i]; ++post) {
        signposts[post] = first + i;
      }
      before += blocks[i];
    }
    carried += scanned.total;
  }
  if (threadIdx.x == 0) {
    signposts[divide_up(carried, kSignpostBlocks)] = count - 1;
  }
  return carried;
}

// One block for each scan.
__global__ void __launch_bounds__(kThreads) repair_scans(Job job) {
  const Scan scan = job[job.scans][blockIdx.x];
  if (!is_walked(scan.coding)) {
    return;
  }
  const bool repaired = Repair(job, scan).run();
  const u32 block_starts =
      repaired ? number_blocks(job[scan.pieces], scan.piece_count(), job[scan.signposts]) : 0;
  if (threadIdx.x == 0) {
    job[job.scans][blockIdx.x].block_starts = block_starts;
    if (!repaired) {
      report(job, scan, Report::kTooSlow);
    }
  }
}

}  // namespace repair_starts_kernel

void repair_starts(const Job& job, Stream stream) {
  using namespace repair_starts_kernel;
  gpu::launch(repair_scans,
              {job.scan_count, kThreads, WalkTables::shared_bytes(job.max_pairs, true)}, stream,
              job);
}

}  // namespace pixrush::jpeg
