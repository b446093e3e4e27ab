// From pieces of bits to whole files, which lie end to end.
#include "formats/jpeg/encode/bit_string.cuh"
#include "formats/jpeg/encode/job.hpp"
#include "gpu/device/block.cuh"

namespace pixrush::jpeg::encoder {
namespace assemble_files_kernel {

constexpr u32 kThreads = 256;
constexpr u32 kWarps = kThreads / gpu::kWarpSize;

struct Share {
  Piece* first;
  Piece* end;
};

// The `index`th run of `each` pieces.
__device__ __forceinline__ Share share_of(const Job& job, const Frame& frame, u32 index, u32 each) {
  Piece* pieces = job.workspace[frame.pieces];
  return {pieces + min(index * each, frame.piece_count),
          pieces + min((index + 1) * each, frame.piece_count)};
}

__device__ __forceinline__ Share share_of_thread(const Job& job, const Frame& frame) {
  return share_of(job, frame, threadIdx.x, divide_up(frame.piece_count, kThreads));
}

// Here only the last byte counts, so a length is kept from overflowing.
__device__ __forceinline__ BitString join(BitString earlier, BitString later) {
  BitString both = earlier.then(later);
  both.length -= both.bits() >= 32 ? both.bits() / 8 * 8 - 32 : 0;
  return both;
}

__device__ __forceinline__ BitString string_of(const Piece& piece) {
  return piece.marker != 0 ? BitString{0, BitString::kCut} : BitString{piece.tail, piece.bits};
}

// A block takes an image, and a thread a run of its pieces. It finds where in a byte each starts.
__global__ void __launch_bounds__(kThreads) align_pieces(Job job) {
  const Frame& frame = job.workspace[job.frames][blockIdx.x];
  const auto [first, end] = share_of_thread(job, frame);
  BitString own{};
#pragma unroll 4
  for (const Piece* piece = first; piece < end; ++piece) {
    own = join(own, string_of(*piece));
  }
  BitString before = gpu::block_scan<kThreads>(own, BitString{}, join).before;
  for (Piece* piece = first; piece < end; ++piece) {
    piece->lead = before.tail;
    piece->lead_bits = before.length % 8;
    before = join(before, string_of(*piece));
  }
}

// The bytes that end in a piece, before stuffing.
class PieceBytes {
 public:
  __device__ __forceinline__ PieceBytes(const Job& job, const Piece& piece)
      : words_(job.workspace[job.arena] + piece.first_word),
        word_count_(divide_up(u32{piece.bits}, 32)),
        lead_(piece.lead),
        lead_bits_(piece.lead_bits),
        count_((lead_bits_ + piece.bits + (piece.marker != 0 ? 7 : 0)) / 8) {}

  [[nodiscard]] __device__ __forceinline__ u32 count() const { return count_; }

  // Four from `first` on, with the earliest on top, and zeros for those past the end.
  [[nodiscard]] __device__ __forceinline__ u32 four(u32 first) const {
    if (first >= count_) {
      return 0;
    }
    const u32* word = words_ + first / 4;
    const u32 later = first / 4 < word_count_ ? __ldg(word) : ~0U;
    const u32 earlier = first > 0 ? __ldg(word - 1) : lead_;
    return __funnelshift_r(later, earlier, lead_bits_) &
           __funnelshift_rc(0, ~0U, 8 * (count_ - first));
  }

 private:
  const u32* words_;
  u32 word_count_;
  u32 lead_;
  u32 lead_bits_;
  u32 count_;
};

// The top bit of each byte that is 0xFF.
__device__ __forceinline__ u32 full_bytes(u32 four) {
  return ((four & 0x7F7F7F7F) + 0x01010101) & four & 0x80808080;
}

// A block takes a task's pieces, and a group of lanes one at a time.
__global__ void __launch_bounds__(kThreads) measure_pieces(Job job) {
  constexpr u32 kLanes = 8;
  const gpu::Task task = job.workspace[job.tasks.tasks][blockIdx.x];
  const Frame& frame = job.workspace[job.frames][task.item];
  const auto [first, end] = share_of(job, frame, task.index, frame.pieces_per_task);
  const u32 count = end - first;
  for (u32 done = 0; done < count; done += kThreads / kLanes) {
    const u32 index = done + threadIdx.x / kLanes;
    const Piece piece = index < count ? first[index] : Piece{};
    const PieceBytes bytes(job, piece.first_word != Piece::kNowhere ? piece : Piece{});
    u32 stuffed = 0;
#pragma unroll 4
    for (u32 at = 4 * (threadIdx.x % kLanes); at < bytes.count(); at += 4 * kLanes) {
      stuffed += __popc(full_bytes(bytes.four(at)));
    }
#pragma unroll
    for (u32 distance = 1; distance < kLanes; distance *= 2) {
      stuffed += gpu::shuffle(stuffed, threadIdx.x ^ distance);
    }
    if (index < count && threadIdx.x % kLanes == 0) {
      first[index].place = bytes.count() + stuffed + (piece.marker != 0 ? 2 : 0);
    }
  }
}

struct Needs {
  u64 bytes;
  u64 words;
  u64 lost_pieces;
};

__device__ __forceinline__ u8* append(u8* to, const u8* from, u32 bytes) {
  for (u32 i = threadIdx.x; i < bytes; i += kThreads) {
    to[i] = from[i];
  }
  return to + bytes;
}

// A block takes an image, and a thread a run of its pieces. It finds room for the file and for each
// piece in it, and writes all that comes before the scan.
__global__ void __launch_bounds__(kThreads) place_files(Job job) {
  const Frame& frame = job.workspace[job.frames][blockIdx.x];
  const auto [first, end] = share_of_thread(job, frame);
  Needs own{};
#pragma unroll 4
  for (const Piece* piece = first; piece < end; ++piece) {
    own.bytes += piece->place;
    own.words += divide_up(u32{piece->bits}, 32);
    own.lost_pieces += piece->first_word == Piece::kNowhere ? 1 : 0;
  }
  const auto [before, total] = gpu::block_scan<kThreads>(own, Needs{}, [](Needs a, Needs b) {
    return Needs{a.bytes + b.bytes, a.words + b.words, a.lost_pieces + b.lost_pieces};
  });
  u32 place = before.bytes;
  for (Piece* piece = first; piece < end; ++piece) {
    const u32 bytes = piece->place;
    piece->place = place;
    place += bytes;
  }

  const TableSegment* tables = job.workspace[frame.table_segments];
  const u32 table_count = frame.fitted_tables;
  auto& report = gpu::shared<Report>();
  if (threadIdx.x == 0) {
    u32 head_bytes = frame.head_bytes;
    for (u32 i = 0; i < table_count; ++i) {
      head_bytes += tables[i].bytes;
    }
    const u64 bytes = total.lost_pieces == 0 ? head_bytes + total.bytes : 0;
    const u64 start = gpu::add_atomically(&job.workspace[job.claims]->file_bytes, bytes);
    const bool fits = bytes > 0 && start + bytes <= job.file_bytes;
    report = {total.words, bytes, start, fits ? 1U : 0U,
              job.is_lossless() ? job.workspace[job.used_bits][blockIdx.x] : 0};
    job.reports[blockIdx.x] = report;
    job.workspace[job.scan_starts][blockIdx.x] = fits ? start + head_bytes : Piece::kNowhere;
  }
  __syncthreads();
  if (report.is_written != 0) {
    const u8* head = job.workspace[frame.head];
    u8* to = append(job.workspace[job.files] + report.first_byte, head, frame.tables_at);
    for (u32 i = 0; i < table_count; ++i) {
      to = append(to, tables[i].text, tables[i].bytes);
    }
    append(to, head + frame.tables_at, frame.head_bytes - frame.tables_at);
  }
}

// Up to four bytes, with a zero after each 0xFF (T.81 F.1.2.3).
__device__ __forceinline__ void store_stuffed(u8* to, u32 four, int count) {
  if (full_bytes(four) == 0) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (i < count) {
        to[i] = four >> (24 - 8 * i);
      }
    }
    return;
  }
#pragma unroll 1
  for (int left = min(count, 4); left > 0; --left, four <<= 8) {
    to[0] = four >> 24;
    if (four >= 0xFF000000) {
      to[1] = 0;
    }
    to += four >= 0xFF000000 ? 2 : 1;
  }
}

// The warp writes a piece, and then its marker.
__device__ __forceinline__ void stuff(const Job& job, const Piece& piece, u8* to) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const PieceBytes bytes(job, piece);
  u32 zeros = 0;
#pragma unroll 1
  for (u32 done = 0; done < bytes.count(); done += 4 * gpu::kWarpSize) {
    const u32 first = done + 4 * lane;
    const u32 four = bytes.four(first);
    u32 place = first + zeros;
    // Few lanes have any, so counting them off is cheaper than a scan.
    for (u32 left = full_bytes(four);; left &= left - 1) {
      const u32 lanes = __ballot_sync(gpu::kAllLanes, left != 0);
      if (lanes == 0) {
        break;
      }
      place += __popc(lanes & ~(~0U << lane));
      zeros += __popc(lanes);
    }
    store_stuffed(to + place, four, static_cast<int>(bytes.count() - first));
  }
  if (piece.marker != 0 && lane < 2) {
    to[bytes.count() + zeros + lane] = lane == 0 ? 0xFF : piece.marker;
  }
}

// A block takes a task's pieces, and a warp one at a time.
__global__ void __launch_bounds__(kThreads) write_pieces(Job job) {
  const gpu::Task task = job.workspace[job.tasks.tasks][blockIdx.x];
  const u32 scan_start = job.workspace[job.scan_starts][task.item];
  if (scan_start == Piece::kNowhere) {
    return;
  }
  const Frame& frame = job.workspace[job.frames][task.item];
  const auto [first, end] = share_of(job, frame, task.index, frame.pieces_per_task);
  const u32 count = end - first;
  for (u32 index = threadIdx.x / gpu::kWarpSize; index < count; index += kWarps) {
    const Piece piece = first[index];
    stuff(job, piece, job.workspace[job.files] + scan_start + piece.place);
  }
}

}  // namespace assemble_files_kernel

void assemble_files(const Job& job, Stream stream) {
  using namespace assemble_files_kernel;
  gpu::launch(align_pieces, {job.frame_count, kThreads}, stream, job);
  gpu::launch(measure_pieces, {job.tasks.count, kThreads}, stream, job);
  gpu::launch(place_files, {job.frame_count, kThreads}, stream, job);
  gpu::launch(write_pieces, {job.tasks.count, kThreads}, stream, job);
}

}  // namespace pixrush::jpeg::encoder
