// Decodes LZW (TIFF 6.0, section 13). After a clear code, a code's width follows from its index, so
// a thread block reads all codes of a segment at once. The table needs no building either: entry
// 258 + i is the string of code i, followed by the first byte of the string of code i + 1.
#include "formats/tiff/decode/job.hpp"
#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::tiff {
namespace decode_lzw_kernel {

constexpr u32 kClearCode = 256;
constexpr u32 kEndCode = 257;
constexpr u32 kFirstEntry = 258;
constexpr u32 kMinCodeBits = 9;

constexpr u32 kThreads = 256;
constexpr u32 kMaxCodes = 4096;  // The table is full after 3,838 codes.
constexpr u32 kRounds = kMaxCodes / kThreads;
constexpr u32 kGroups = kMaxCodes / gpu::kWarpSize;  // A group is the codes of one warp in a round.
// The walks through the table wait for shared memory, so they need many warps.
[[maybe_unused]] constexpr u32 kBlocksPerMultiprocessor = gpu::clamp_blocks_per_sm(kThreads, 5);
constexpr u32 kSpanBits = 8 * kSpanBytes;

// Each wider code starts one entry before the table needs it.
__device__ __forceinline__ u32 bits_before(u32 index) {
  const auto wider = [index](u32 entries) {
    return max(index, entries - kFirstEntry) - (entries - kFirstEntry);
  };
  return kMinCodeBits * index + wider(512) + wider(1024) + wider(2048);
}

struct alignas(4) Node {
  u16 code;
  u16 next_first_byte;
};

struct Table {
  Node nodes[kMaxCodes];
  u32 group_bytes[kGroups];
};

// Walks the segments of one chunk. All threads of the block call each method.
class SegmentReader {
 public:
  __device__ __forceinline__ SegmentReader(const Job& job, const ChunkJob& chunk, u32 first_bit)
      : words_(reinterpret_cast<const u32*>(job[chunk.data])),
        end_bit_(8 * chunk.data_bytes),
        flags_(&job[job.statuses][chunk.frame].flags),
        bit_(first_bit) {}

  [[nodiscard]] __device__ __forceinline__ u32 bit() const { return bit_; }
  [[nodiscard]] __device__ __forceinline__ bool has_ended() const { return has_ended_; }

  __device__ __forceinline__ void report(u32 flag) {
    has_ended_ = true;
    if (threadIdx.x == 0) {
      atomicOr(flags_, flag);
    }
  }

  __device__ __forceinline__ void check_first_code() {
    if (code_at(0, kMinCodeBits) != kClearCode) {
      report(Status::kNoClearCode);
    }
  }

  // Ends the walk if it has taken more segments than an encoder writes. libtiff's has at least 141
  // codes in each.
  __device__ __forceinline__ void limit_segments(u32 bytes) {
    constexpr u32 kMinMeanBytes = 128;
    constexpr u32 kMinSegments = 16;
    if (!has_ended_ && segments_ > kMinSegments + bytes / kMinMeanBytes) {
      report(Status::kTooSlow);
    }
  }

  // Reads the next segment, and returns its number of codes. They go to `nodes` unless that is
  // null. An invalid code ends the data, which libtiff accepts if the rows are complete.
  __device__ __forceinline__ u32 read(Node* nodes) {
    // The index of the first code that is no string, times 2, plus 1 unless it is a clear code.
    u32 stop = 2 * kMaxCodes + 1;
#pragma unroll
    for (u32 round = kRounds; round-- > 0;) {
      const u32 index = round * kThreads + threadIdx.x % kThreads;
      const u32 offset = bits_before(index);
      const u32 code = code_at(bit_ + offset, bits_before(index + 1) - offset);
      if (code >= kClearCode && code - kFirstEntry >= index) {
        stop = 2 * index + (code == kClearCode ? 0 : 1);
      }
      if (nodes != nullptr) {
        nodes[index].code = static_cast<u16>(code);
      }
    }
    stop = gpu::block_scan<kThreads>(stop, ~0U, [](u32 a, u32 b) { return min(a, b); }).total;
    bit_ += bits_before(stop / 2 + 1);
    has_ended_ = stop % 2 != 0;
    ++segments_;
    if (stop / 2 == kMaxCodes) {
      report(Status::kNoClearCode);
    }
    return stop / 2;
  }

 private:
  [[nodiscard]] __device__ __forceinline__ u32 code_at(u32 bit, u32 width) const {
    // Without a branch, the loads of all rounds are in flight together.
    const u32* at = words_ + min(bit, end_bit_) / 32;
    const auto word = [&](u32 index) { return __byte_perm(__ldg(at + index), 0, 0x0123); };
    const u32 code = __funnelshift_l(word(1), word(0), bit) >> (32 - width);
    return bit + width > end_bit_ ? kEndCode : code;
  }

  const u32* words_;
  u32 end_bit_;
  u32* flags_;
  u32 bit_;
  u32 segments_ = 0;
  bool has_ended_ = false;
};

// Finds the length and the first byte of each string, and returns the segment's decoded size.
// `ends` gets the end of each of this thread's strings within the segment.
__device__ __forceinline__ u32 measure(Table& table, u32 count, u32 (&ends)[kRounds]) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
#pragma unroll
  for (u32 round = 0; round < kRounds; ++round) {
    const u32 index = round * kThreads + threadIdx.x % kThreads;
    u32 length = 0;
    if (index < count) {
      u32 code = table.nodes[index].code;
      for (length = 1; code >= kFirstEntry; ++length) {
        code = table.nodes[code - kFirstEntry].code;
      }
      table.nodes[(index - 1) % kMaxCodes].next_first_byte = static_cast<u16>(code);
    }
    const auto [before, total] = gpu::warp_prefix_sum(length);
    ends[round] = before + length;
    if (lane == 0) {
      table.group_bytes[index / gpu::kWarpSize] = total;
    }
  }
  __syncthreads();
  // Lane r of each warp adds up the groups of round r.
  constexpr u32 kWarps = kThreads / gpu::kWarpSize;
  u32 in_round = 0;
  u32 before_warp = 0;
#pragma unroll
  for (u32 warp = 0; warp < kWarps; ++warp) {
    before_warp = warp == threadIdx.x / gpu::kWarpSize ? in_round : before_warp;
    in_round += lane < kRounds ? table.group_bytes[lane * kWarps + warp] : 0;
  }
  const auto [before, total] = gpu::warp_prefix_sum(in_round);
#pragma unroll
  for (u32 round = 0; round < kRounds; ++round) {
    ends[round] += gpu::shuffle(before + before_warp, round);
  }
  return total;
}

// Each thread writes its strings backwards, leaving out the bytes from `room` on.
__device__ __forceinline__ void write_strings(const Table& table, u32 count,
                                              const u32 (&ends)[kRounds], u8* out, u32 room) {
#pragma unroll
  for (u32 round = 0; round < kRounds; ++round) {
    if (const u32 index = round * kThreads + threadIdx.x % kThreads; index < count) {
      u32 at = ends[round] - 1;
      u32 code = table.nodes[index].code;
      for (; code >= kFirstEntry; --at) {
        const Node node = table.nodes[code - kFirstEntry];
        if (at < room) {
          out[at] = static_cast<u8>(node.next_first_byte);
        }
        code = node.code;
      }
      if (at < room) {
        out[at] = static_cast<u8>(code);
      }
    }
  }
}

// One block for each chunk that has several spans. It finds the first segment of each span.
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor) find_spans(Job job) {
  constexpr u32 kLineBytes = 128;
  const ChunkJob chunk = job[job.chunks][job[job.long_lzw.tasks][blockIdx.x].item];
  SegmentReader reader(job, chunk, kMinCodeBits);
  for (u32 span = 1; span < chunk.spans && !reader.has_ended();) {
    gpu::prefetch(job[chunk.data] +
                  min(reader.bit() / 8 + threadIdx.x * kLineBytes, chunk.data_bytes));
    reader.read(nullptr);
    reader.limit_segments(reader.bit() / 8);
    if (!reader.has_ended() && reader.bit() >= span * kSpanBits) {
      if (threadIdx.x == 0) {
        job[job.span_records][chunk.first_span + span].first_bit = reader.bit();
      }
      ++span;
    }
  }
}

// One block for each span. If kWrites is false, it only records the span's decoded size.
template <bool kWrites>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor) decode_spans(Job job) {
  const gpu::Task task = job[(kWrites ? job.spans : job.early_spans).tasks][blockIdx.x];
  const ChunkJob chunk = job[job.chunks][task.item];
  Span* spans = job[job.span_records] + chunk.first_span;
  const u32 first_bit = task.index == 0 ? kMinCodeBits : spans[task.index].first_bit;
  if (first_bit == 0) {
    return;
  }
  const auto saturating_sum = [&](u32 a, u32 b) { return min(a + b, chunk.decoded_bytes); };
  u32 done = 0;
  if (kWrites && task.index > 0) {
    for (u32 earlier = threadIdx.x; earlier < task.index; earlier += kThreads) {
      done = saturating_sum(done, spans[earlier].bytes);
    }
    done = gpu::block_scan<kThreads>(done, 0U, saturating_sum).total;
  }
  SegmentReader reader(job, chunk, first_bit);
  if (task.index == 0) {
    reader.check_first_code();
  }
  const u32 end_bit = task.index + 1 == chunk.spans ? ~0U : (task.index + 1) * kSpanBits;
  auto& table = gpu::shared<Table>();
  while (!reader.has_ended() && reader.bit() < end_bit && done < chunk.decoded_bytes) {
    const u32 count = reader.read(table.nodes);
    u32 ends[kRounds];
    const u32 bytes = measure(table, count, ends);
    if (kWrites) {
      write_strings(table, count, ends, job[chunk.rows] + done, chunk.decoded_bytes - done);
    }
    done = saturating_sum(done, bytes);
    reader.limit_segments((reader.bit() - first_bit) / 8);
    __syncthreads();
  }
  if (!kWrites && threadIdx.x == 0) {
    spans[task.index].bytes = done;
  }
  if (kWrites && reader.has_ended() && done < chunk.decoded_bytes) {
    reader.report(Status::kTooLittleData);
  }
}

}  // namespace decode_lzw_kernel

void decode_lzw(const Job& job, Stream stream) {
  using namespace decode_lzw_kernel;
  gpu::launch(find_spans, {job.long_lzw.count, kThreads}, stream, job);
  gpu::launch(decode_spans<false>, {job.early_spans.count, kThreads}, stream, job);
  gpu::launch(decode_spans<true>, {job.spans.count, kThreads}, stream, job);
}

}  // namespace pixrush::tiff
