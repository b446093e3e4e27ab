// Joins the fragments into whole files, which are stored contiguously.
#include "formats/jpeg/encode/bit_string.cuh"
#include "formats/jpeg/encode/job.hpp"
#include "gpu/device/block.cuh"
#include "gpu/device/dependent_launch.cuh"

namespace pixrush::jpeg::encoder {
namespace assemble_files_kernel {

constexpr u32 kThreads = 256;
constexpr u32 kWarps = kThreads / gpu::kWarpSize;

struct FragmentRange {
  Fragment* first;
  Fragment* end;
};

// Returns range `index`, where each range has `each` fragments.
__device__ __forceinline__ FragmentRange range_of(const Job& job, const Frame& frame, u32 index,
                                                  u32 each) {
  Fragment* fragments = job.workspace[frame.fragments];
  return {fragments + min(index * each, frame.fragment_count),
          fragments + min((index + 1) * each, frame.fragment_count)};
}

__device__ __forceinline__ FragmentRange range_of_thread(const Job& job, const Frame& frame) {
  return range_of(job, frame, threadIdx.x, divide_up(frame.fragment_count, kThreads));
}

// Only the last byte matters here, so the length is reduced to keep it from overflowing.
__device__ __forceinline__ BitString join(BitString earlier, BitString later) {
  BitString both = earlier.then(later);
  both.length -= both.bits() >= 32 ? both.bits() / 8 * 8 - 32 : 0;
  return both;
}

__device__ __forceinline__ BitString string_of(const Fragment& fragment) {
  return fragment.marker != 0 ? BitString{0, BitString::kRestart}
                              : BitString{fragment.tail, fragment.bits};
}

// Finds the bit within a byte at which each fragment starts. One thread block for each image, and
// one thread for a range of its fragments.
__global__ void __launch_bounds__(kThreads) align_fragments(gpu::DependentLaunch launch, Job job) {
  launch.wait();
  const Frame& frame = job.workspace[job.frames][blockIdx.x];
  const auto [first, end] = range_of_thread(job, frame);
  BitString local{};
#pragma unroll 4
  for (const Fragment* fragment = first; fragment < end; ++fragment) {
    local = join(local, string_of(*fragment));
  }
  BitString before = gpu::block_scan<kThreads>(local, BitString{}, join).before;
  for (Fragment* fragment = first; fragment < end; ++fragment) {
    fragment->lead = before.tail;
    fragment->lead_bits = before.length % 8;
    before = join(before, string_of(*fragment));
  }
}

// The bytes that end in a fragment, before stuffing.
class FragmentBytes {
 public:
  __device__ __forceinline__ FragmentBytes(const Job& job, const Fragment& fragment)
      : words_(job.workspace[job.arena] + fragment.first_word),
        word_count_(divide_up(u32{fragment.bits}, 32)),
        lead_(fragment.lead),
        lead_bits_(fragment.lead_bits),
        count_((lead_bits_ + fragment.bits + (fragment.marker != 0 ? 7 : 0)) / 8) {}

  [[nodiscard]] __device__ __forceinline__ u32 count() const { return count_; }

  // Returns four bytes from `first` on, with the earliest highest, and zeros past the end.
  [[nodiscard]] __device__ __forceinline__ u32 packed(u32 first) const {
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

// Returns the top bit of each byte that is 0xFF.
__device__ __forceinline__ u32 ff_bytes(u32 packed) {
  return ((packed & 0x7F7F7F7F) + 0x01010101) & packed & 0x80808080;
}

// One thread block for each task, and a group of lanes for a fragment at a time.
__global__ void __launch_bounds__(kThreads)
    measure_fragments(gpu::DependentLaunch launch, Job job) {
  launch.wait();
  constexpr u32 kLanes = 8;
  const gpu::Task task = job.workspace[job.tasks.tasks][blockIdx.x];
  const Frame& frame = job.workspace[job.frames][task.item];
  const auto [first, end] = range_of(job, frame, task.index, frame.fragments_per_task);
  const u32 count = end - first;
  for (u32 done = 0; done < count; done += kThreads / kLanes) {
    const u32 index = done + threadIdx.x / kLanes;
    const Fragment fragment = index < count ? first[index] : Fragment{};
    const FragmentBytes bytes(
        job, fragment.first_word != Fragment::kUnallocated ? fragment : Fragment{});
    u32 stuffed = 0;
#pragma unroll 4
    for (u32 at = 4 * (threadIdx.x % kLanes); at < bytes.count(); at += 4 * kLanes) {
      stuffed += __popc(ff_bytes(bytes.packed(at)));
    }
#pragma unroll
    for (u32 distance = 1; distance < kLanes; distance *= 2) {
      stuffed += gpu::shuffle(stuffed, threadIdx.x ^ distance);
    }
    if (index < count && threadIdx.x % kLanes == 0) {
      first[index].offset = bytes.count() + stuffed + (fragment.marker != 0 ? 2 : 0);
    }
  }
}

struct Totals {
  u64 bytes;
  u64 words;
  u64 lost_fragments;
};

__device__ __forceinline__ u8* append(u8* to, const u8* from, u32 bytes) {
  for (u32 i = threadIdx.x; i < bytes; i += kThreads) {
    to[i] = from[i];
  }
  return to + bytes;
}

// Allocates the file, computes the fragments' offsets in it, and writes the header. One thread
// block for each image, and one thread for a range of its fragments.
__global__ void __launch_bounds__(kThreads) place_files(gpu::DependentLaunch launch, Job job) {
  launch.wait();
  const Frame& frame = job.workspace[job.frames][blockIdx.x];
  const auto [first, end] = range_of_thread(job, frame);
  Totals local{};
#pragma unroll 4
  for (const Fragment* fragment = first; fragment < end; ++fragment) {
    local.bytes += fragment->offset;
    local.words += divide_up(u32{fragment->bits}, 32);
    local.lost_fragments += fragment->first_word == Fragment::kUnallocated ? 1 : 0;
  }
  const auto [before, total] = gpu::block_scan<kThreads>(local, Totals{}, [](Totals a, Totals b) {
    return Totals{a.bytes + b.bytes, a.words + b.words, a.lost_fragments + b.lost_fragments};
  });
  u32 offset = before.bytes;
  for (Fragment* fragment = first; fragment < end; ++fragment) {
    const u32 bytes = fragment->offset;
    fragment->offset = offset;
    offset += bytes;
  }

  const TableSegment* tables = job.workspace[frame.table_segments];
  const u32 table_count = frame.optimized_tables;
  auto& report = gpu::shared<Report>();
  if (threadIdx.x == 0) {
    u32 header_bytes = frame.header_bytes;
    for (u32 i = 0; i < table_count; ++i) {
      header_bytes += tables[i].bytes;
    }
    const u64 bytes = total.lost_fragments == 0 ? header_bytes + total.bytes : 0;
    const u64 start = gpu::atomic_add(&job.workspace[job.allocators]->file_bytes, bytes);
    const bool fits = bytes > 0 && start + bytes <= job.file_bytes;
    report = {total.words, bytes, start, fits ? 1U : 0U,
              job.is_lossless() ? job.workspace[job.used_bits][blockIdx.x] : 0};
    job.reports[blockIdx.x] = report;
    job.workspace[job.scan_starts][blockIdx.x] =
        fits ? start + header_bytes : Fragment::kUnallocated;
  }
  __syncthreads();
  if (report.is_written != 0) {
    const u8* header = job.workspace[frame.header];
    u8* to = append(job.workspace[job.files] + report.first_byte, header, frame.tables_offset);
    for (u32 i = 0; i < table_count; ++i) {
      to = append(to, tables[i].data, tables[i].bytes);
    }
    append(to, header + frame.tables_offset, frame.header_bytes - frame.tables_offset);
  }
}

// Stores up to four bytes, with a zero after each 0xFF (T.81 F.1.2.3).
__device__ __forceinline__ void store_stuffed(u8* to, u32 packed, int count) {
  if (ff_bytes(packed) == 0) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (i < count) {
        to[i] = packed >> (24 - 8 * i);
      }
    }
    return;
  }
#pragma unroll 1
  for (int left = min(count, 4); left > 0; --left, packed <<= 8) {
    to[0] = packed >> 24;
    if (packed >= 0xFF000000) {
      to[1] = 0;
    }
    to += packed >= 0xFF000000 ? 2 : 1;
  }
}

// The warp writes a fragment, and then its marker.
__device__ __forceinline__ void stuff(const Job& job, const Fragment& fragment, u8* to) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const FragmentBytes bytes(job, fragment);
  u32 zeros = 0;
#pragma unroll 1
  for (u32 done = 0; done < bytes.count(); done += 4 * gpu::kWarpSize) {
    const u32 first = done + 4 * lane;
    const u32 packed = bytes.packed(first);
    u32 offset = first + zeros;
    // Few lanes have a 0xFF, so counting by ballots is cheaper than a prefix scan.
    for (u32 left = ff_bytes(packed);; left &= left - 1) {
      const u32 lanes = __ballot_sync(gpu::kAllLanes, left != 0);
      if (lanes == 0) {
        break;
      }
      offset += __popc(lanes & ~(~0U << lane));
      zeros += __popc(lanes);
    }
    store_stuffed(to + offset, packed, static_cast<int>(bytes.count() - first));
  }
  if (fragment.marker != 0 && lane < 2) {
    to[bytes.count() + zeros + lane] = lane == 0 ? 0xFF : fragment.marker;
  }
}

// One thread block for each task, and one warp for a fragment at a time.
__global__ void __launch_bounds__(kThreads) write_fragments(gpu::DependentLaunch launch, Job job) {
  launch.wait();
  const gpu::Task task = job.workspace[job.tasks.tasks][blockIdx.x];
  const u32 scan_start = job.workspace[job.scan_starts][task.item];
  if (scan_start == Fragment::kUnallocated) {
    return;
  }
  const Frame& frame = job.workspace[job.frames][task.item];
  const auto [first, end] = range_of(job, frame, task.index, frame.fragments_per_task);
  const u32 count = end - first;
  for (u32 index = threadIdx.x / gpu::kWarpSize; index < count; index += kWarps) {
    const Fragment fragment = first[index];
    stuff(job, fragment, job.workspace[job.files] + scan_start + fragment.offset);
  }
}

}  // namespace assemble_files_kernel

void assemble_files(const Job& job, Stream stream) {
  using namespace assemble_files_kernel;
  // The blocks of a larger batch would keep other streams from the GPU while they wait.
  const auto grid_of = [&](u32 blocks) {
    return gpu::Grid{.blocks = blocks, .threads = kThreads, .may_overlap = job.frame_count == 1};
  };
  gpu::launch_dependent(align_fragments, grid_of(job.frame_count), stream, job);
  gpu::launch_dependent(measure_fragments, grid_of(job.tasks.count), stream, job);
  gpu::launch_dependent(place_files, grid_of(job.frame_count), stream, job);
  gpu::launch_dependent(write_fragments, grid_of(job.tasks.count), stream, job);
}

}  // namespace pixrush::jpeg::encoder
