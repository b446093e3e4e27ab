// Stage 5: for each block, where its AC coefficients start, and its DC coefficient.
#include "gpu/block.cuh"
#include "jpeg/decode/report.cuh"
#include "jpeg/decode/symbol.cuh"

namespace pixrush::jpeg {
namespace {

// The starts of blocks within one restart segment. Its padding may add some that are no blocks, so
// each segment counts from its own beginning. Where there is no such start, the answer is >= `end`.
struct SegmentMarks {
  const u32* marks;
  const Piece* pieces;
  u32 begin;
  u32 end;

  [[nodiscard]] __device__ u32 nth(u32 n) const {
    if (begin >= end) {
      return end;
    }
    u32 piece = begin / kPieceBits;
    u32 rank = pieces[piece].blocks + n + __popc(marks[begin / 32] & ((1U << begin % 32) - 1));
    for (u32 word = piece * kPieceWords; word < begin / 32; ++word) {
      rank += __popc(marks[word]);
    }
    for (u32 left = (end - 1) / kPieceBits - piece + 1; left > 1; left -= left / 2) {
      piece += pieces[piece + left / 2].blocks <= rank ? left / 2 : 0;
    }
    rank -= pieces[piece].blocks;
    for (u32 word = piece * kPieceWords; word < (piece + 1) * kPieceWords; ++word) {
      u32 bits = marks[word];
      if (rank < static_cast<u32>(__popc(bits))) {
        for (; rank > 0; --rank) {
          bits &= bits - 1;
        }
        return first_of(word, bits);
      }
      rank -= __popc(bits);
    }
    return end;
  }

  [[nodiscard]] __device__ u32 after(u32 bit) const {
    u32 word = bit / 32;
    u32 bits = marks[word] & (~1U << bit % 32);
    while (bits == 0) {
      if (++word * 32 >= end) {
        return end;
      }
      bits = marks[word];
    }
    return first_of(word, bits);
  }

  static __device__ u32 first_of(u32 word, u32 bits) { return 32 * word + __ffs(static_cast<int>(bits)) - 1; }
};

// Four sums that each wrap at 16 bits, as libjpeg-turbo's coefficients do.
__device__ __forceinline__ u64 add_packed(u64 a, u64 b) {
  constexpr u64 kTops = 0x8000'8000'8000'8000;
  return ((a & ~kTops) + (b & ~kTops)) ^ ((a ^ b) & kTops);
}

__device__ __forceinline__ DcSums followed_by(DcSums earlier, DcSums later) {
  return later.restarted != 0 ? later : DcSums{add_packed(earlier.packed, later.packed), earlier.restarted};
}

__device__ __forceinline__ gpu::Scanned<DcSums> scan_sums(DcSums own) {
  return gpu::block_scan(own, DcSums{}, [](DcSums a, DcSums b) { return followed_by(a, b); });
}

// Fills an MCU's records as if all DC predictions were zero before it.
__device__ DcSums index_mcu(const Job& job, const Scan& scan, u32 mcu, BlockRecord* records) {
  const u32 segment = mcu / scan.mcus_per_segment;
  const u32 place = mcu % scan.mcus_per_segment;
  SegmentMarks marks{job[scan.marks], job[scan.pieces], 0, 0};
  if (segment < scan.segments_found) {
    marks.begin = segment > 0 ? job[scan.segment_ends][segment - 1] : 0;
    marks.end = job[scan.segment_ends][segment];
  }

  DcSums sums{0, place == 0 ? 1U : 0U};
  u32 findings = 0;
  u32 bit = marks.nth(place * scan.blocks_per_mcu);
  for (u32 block = 0; block < scan.blocks_per_mcu; ++block) {
    if (bit >= marks.end) {
      findings |= Report::kDataEnds;
      records[block] = {0, 0, BlockRecord::kMissing};
      continue;
    }
    const u32 window = window_at(job[scan.words], bit);
    const Symbol symbol = read_symbol(job[job.symbol_tables][2 * (scan.first_pair + scan.pair_of(block))], window);
    findings |= symbol.run() != 0 ? Report::kInvalidCode : 0;
    const u32 shift = 16 * scan.slot_of(block);
    sums.packed = add_packed(sums.packed, u64{static_cast<u16>(symbol.value(window))} << shift);
    const u32 first_ac_bit = min(bit + symbol.length(), marks.end);
    const u32 room = min(marks.end - first_ac_bit, u32{BlockRecord::kRoomMask});
    records[block] = {first_ac_bit, static_cast<u16>(sums.packed >> shift), static_cast<u16>(room)};
    bit = marks.after(bit);
  }
  if (place + 1 == scan.mcus_per_segment || mcu + 1 == scan.mcus) {
    records[scan.blocks_per_mcu - 1].room_and_flags |= BlockRecord::kEndsSegment;
  }
  if (findings != 0) {
    report_damage(job, scan, findings, mcu);
  }
  return sums;
}

// Turns each group's sums into those of all before it.
__device__ void carry_across_groups(DcSums* carries, u32 count) {
  DcSums total{};
  for (u32 first = 0; first < count; first += kGroupMcus) {
    const u32 i = first + threadIdx.x;
    const auto scanned = scan_sums(i < count ? DcSums{__ldcg(&carries[i].packed), __ldcg(&carries[i].restarted)} : DcSums{});
    if (i < count) {
      carries[i] = followed_by(total, scanned.before);
    }
    total = followed_by(total, scanned.total);
  }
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

  const DcSums sums = threadIdx.x < mcus ? index_mcu(job, scan, first_mcu + threadIdx.x, own) : DcSums{};
  const auto [before, total] = scan_sums(sums);
  if (threadIdx.x < mcus && sums.restarted == 0) {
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
  const bool last = gpu::is_last_to_arrive(&job[job.scans][task.item].groups_summed, scan.group_count());
  for (u32 i = threadIdx.x; i < mcus * scan.blocks_per_mcu; i += kGroupMcus) {
    job[scan.records][first_mcu * scan.blocks_per_mcu + i] = staged[i];
  }
  if (last) {
    carry_across_groups(job[scan.carries], scan.group_count());
  }
}

}  // namespace

void index_blocks(const Job& job, Stream stream) {
  gpu::launch(index_groups, {job.groups.count, kGroupMcus}, stream, job);
}

}  // namespace pixrush::jpeg
