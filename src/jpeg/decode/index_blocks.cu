// Stage 5: for each block, where its AC coefficients start, and its DC coefficient.
#include "gpu/block.cuh"
#include "gpu/intrinsics.cuh"
#include "jpeg/decode/report.cuh"
#include "jpeg/decode/symbol.cuh"

namespace pixrush::jpeg {
namespace {

// The starts of blocks within one restart segment, in order. Its padding may add some that are no
// blocks, so each segment counts from its own beginning.
class BlockStarts {
 public:
  // Goes to the segment's nth.
  __device__ BlockStarts(const Job& job, const Scan& scan, u32 begin, u32 end, u32 nth)
      : marks_(job[scan.marks]), end_(end), first_bit_(end) {
    const Piece* pieces = job[scan.pieces];
    if (begin >= end || scan.block_starts == 0) {
      return;
    }
    const u32 rank = nth + (begin > 0 ? count_before(pieces, begin) : 0);
    if (rank >= scan.block_starts) {
      return;
    }
    const u32* signpost = job[scan.signposts] + rank / kSignpostBlocks;
    u32 piece = signpost[0];
    for (u32 left = signpost[1] - piece + 1; left > 1; left -= left / 2) {
      piece += pieces[piece + left / 2].blocks <= rank ? left / 2 : 0;
    }
    gpu::prefetch(job[scan.words] + piece * kPieceWords);
    seek(piece, rank - pieces[piece].blocks);
  }

  // Where there is none, the answer is at least the segment's end.
  __device__ __forceinline__ u32 next() {
    while (pending_ == 0) {
      first_bit_ += 64;
      if (first_bit_ >= end_) {
        return end_;
      }
      pending_ = reinterpret_cast<const u64*>(marks_)[first_bit_ / 64];
    }
    const u64 below = pending_ - 1;
    const u32 bit = first_bit_ + __popcll(below & ~pending_);
    pending_ &= below;
    return bit;
  }

 private:
  [[nodiscard]] __device__ u32 count_before(const Piece* pieces, u32 bit) const {
    u32 count = pieces[bit / kPieceBits].blocks + __popc(marks_[bit / 32] & ((1U << bit % 32) - 1));
    for (u32 word = bit / kPieceBits * kPieceWords; word < bit / 32; ++word) {
      count += __popc(marks_[word]);
    }
    return count;
  }

  __device__ __forceinline__ void seek(u32 piece, u32 skipped) {
    const u64* words = reinterpret_cast<const u64*>(marks_ + piece * kPieceWords);
    first_bit_ = piece * kPieceBits;
    pending_ = words[0];
    bool further = true;
#pragma unroll
    for (u32 i = 1; i < kPieceBits / 64; ++i) {
      const u64 word = words[i];
      const u32 count = __popcll(pending_);
      further = further && skipped >= count;
      if (further) {
        skipped -= count;
        pending_ = word;
        first_bit_ += 64;
      }
    }
#pragma unroll 1
    for (; skipped > 0; --skipped) {
      pending_ &= pending_ - 1;
    }
  }

  const u32* marks_;
  u32 end_;
  u32 first_bit_;    // Of the 64 marks in hand.
  u64 pending_ = 0;  // Those of them that are yet to come.
};

// Four sums that each wrap at 16 bits, as libjpeg-turbo's coefficients do.
__device__ __forceinline__ u64 add_packed(u64 a, u64 b) {
  constexpr u64 kTops = 0x8000'8000'8000'8000;
  return ((a & ~kTops) + (b & ~kTops)) ^ ((a ^ b) & kTops);
}

struct FollowedBy {
  __device__ __forceinline__ DcSums operator()(DcSums earlier, DcSums later) const {
    return later.restarted != 0
               ? later
               : DcSums{add_packed(earlier.packed, later.packed), earlier.restarted};
  }
};

// Fills an MCU's records as if all DC predictions were zero before it.
__device__ DcSums index_mcu(const Job& job, const Scan& scan, u32 mcu, BlockRecord* records) {
  const u32 segment = mcu / scan.mcus_per_segment;
  const u32 place = mcu % scan.mcus_per_segment;
  const bool found = segment < scan.segments_found;
  const u32 begin = found && segment > 0 ? job[scan.segment_ends][segment - 1] : 0;
  const u32 end = found ? job[scan.segment_ends][segment] : 0;
  BlockStarts starts(job, scan, begin, end, place * scan.blocks_per_mcu);
  const u32* words = job[scan.words];

  DcSums sums{0, place == 0 ? 1U : 0U};
  u32 findings = 0;
  for (u32 block = 0; block < scan.blocks_per_mcu;) {
    const u32 slot = scan.slot_of(block);
    const SymbolTable& table = job[job.symbol_tables][2 * (scan.first_pair + scan.pair_of(block))];
    u16 dc = 0;
    for (; block < scan.blocks_per_mcu && scan.slot_of(block) == slot; ++block) {
      const u32 bit = starts.next();
      if (bit >= end) {
        findings |= Report::kDataEnds;
        records[block] = {0, 0, BlockRecord::kMissing};
        continue;
      }
      const u32 window = window_at(words, bit);
      const Symbol symbol = read_symbol(table, window);
      findings |= symbol.run() != 0 ? Report::kInvalidCode : 0;
      dc += symbol.value(window);
      const u32 first_ac_bit = min(bit + symbol.length(), end);
      records[block] = {first_ac_bit, dc,
                        static_cast<u16>(min(end - first_ac_bit, u32{BlockRecord::kRoomMask}))};
    }
    sums.packed |= u64{dc} << 16 * slot;
  }
  if (place + 1 == scan.mcus_per_segment || mcu + 1 == scan.mcus) {
    records[scan.blocks_per_mcu - 1].room_and_flags |= BlockRecord::kEndsSegment;
  }
  if (findings != 0) {
    report_damage(job, scan, findings, mcu);
  }
  return sums;
}

struct GroupRecords {
  BlockRecord of[kGroupMcus * kMaxBlocksPerMcu];
};

// One thread for each MCU.
__global__ void __launch_bounds__(kGroupMcus) index_groups(Job job) {
  const gpu::Task task = job[job.groups.tasks][blockIdx.x];
  const Scan scan = job[job.scans][task.item];
  const u32 first_mcu = task.index * kGroupMcus;
  const u32 mcus = min(scan.mcus - first_mcu, kGroupMcus);
  BlockRecord* staged = gpu::shared<GroupRecords>().of;
  BlockRecord* own = staged + threadIdx.x * scan.blocks_per_mcu;

  const DcSums sums =
      threadIdx.x < mcus ? index_mcu(job, scan, first_mcu + threadIdx.x, own) : DcSums{};
  const auto [before, total] = gpu::block_scan<kGroupMcus>(sums, DcSums{}, FollowedBy{});
  if (threadIdx.x < mcus && sums.restarted == 0) {
#pragma unroll 1
    for (u32 block = 0; block < scan.blocks_per_mcu; ++block) {
      BlockRecord record = own[block];
      record.dc += static_cast<u16>(before.packed >> 16 * scan.slot_of(block));
      record.room_and_flags |= before.restarted == 0 ? BlockRecord::kNeedsCarry : 0;
      own[block] = record;
    }
  }
  if (threadIdx.x == 0) {
    job[scan.carries][task.index] = total;
  }
  __syncthreads();
  BlockRecord* records = job[scan.records] + first_mcu * scan.blocks_per_mcu;
#pragma unroll 2
  for (u32 i = threadIdx.x; i < mcus * scan.blocks_per_mcu; i += kGroupMcus) {
    records[i] = staged[i];
  }
  if (gpu::is_last_to_arrive(&job[job.scans][task.item].groups_summed, scan.group_count())) {
    gpu::warp_scan_in_place(job[scan.carries], scan.group_count(), DcSums{}, FollowedBy{});
  }
}

}  // namespace

void index_blocks(const Job& job, Stream stream) {
  gpu::launch(index_groups, {job.groups.count, kGroupMcus}, stream, job);
}

}  // namespace pixrush::jpeg
