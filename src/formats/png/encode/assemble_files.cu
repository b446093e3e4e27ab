// Positions the files and their tiles, and writes the zlib wrapper and the chunks around the tiles.
#include "formats/png/crc32.cuh"
#include "formats/png/encode/bits.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::png::encoder {
namespace assemble_files_kernel {

constexpr u32 kThreads = 256;

// What a range of tiles adds to the zlib stream. A stored block's padding depends on its start.
struct TileRange {
  static constexpr u64 kNoPadding = ~u64{0};

  u64 bits = 0;  // The number of bits up to the first padding.
  u64 bits_after_padding = kNoPadding;
  u64 sum = 0;
  u64 weighted_sum = 0;

  [[nodiscard]] __device__ __forceinline__ u64 end_from(u64 first_bit) const {
    return bits_after_padding == kNoPadding ? first_bit + bits
                                            : round_up(first_bit + bits, 8) + bits_after_padding;
  }

  [[nodiscard]] __device__ __forceinline__ TileRange then(const TileRange& later) const {
    const bool pads = bits_after_padding != kNoPadding;
    return {pads ? bits : bits + later.bits,
            pads ? later.end_from(bits_after_padding) : later.bits_after_padding, sum + later.sum,
            weighted_sum + later.weighted_sum};
  }
};

__device__ __forceinline__ TileRange range_of(const TileSummary& tile) {
  return tile.starts_stored
             ? TileRange{kBlockTypeBits, 32 + tile.bits, tile.sum, tile.weighted_sum}
             : TileRange{tile.bits, TileRange::kNoPadding, tile.sum, tile.weighted_sum};
}

// Allocates a file so that the data of its chunks is aligned.
__device__ __forceinline__ void allocate_file(const Job& job, const Frame& frame, u32 data_bytes) {
  static_assert(kDataAlignment == sizeof(uint4));
  const u32 bytes_before = frame.header_bytes + kChunkHeaderBytes;
  const u32 bytes_after = offset_in_chunks(data_bytes - 1) + 1 + kTailBytes;
  const u32 padded_before = round_up(bytes_before, kDataAlignment);
  FileLocation& location = job.workspace[job.locations][blockIdx.x];
  location.data_bytes = data_bytes;
  location.data_start =
      padded_before + gpu::atomic_add(job.workspace[job.allocated_bytes],
                                      padded_before + round_up(bytes_after, kDataAlignment));
  // The alignment gaps are downloaded with the files, so they are cleared.
  u8* data = job.workspace[job.files] + location.data_start;
  *reinterpret_cast<uint4*>(data - padded_before) = {};
  *reinterpret_cast<uint4*>(data + round_up(bytes_after, kDataAlignment) - kDataAlignment) = {};
  job.reports[blockIdx.x] = {0, bytes_before + bytes_after, location.data_start - bytes_before,
                             location.used_bits == 0 ? 1U : 0U, location.used_bits};
}

// A block takes an image, and a thread a range of its tiles. The block writes the file's header and
// both ends of the zlib stream, and clears the words that tiles share.
__global__ void __launch_bounds__(kThreads) place_tiles(Job job) {
  // This header declares deflate, a window of 32 KiB and the fastest compressor (RFC 1950).
  constexpr u32 kZlibHeader = 0x0178;
  constexpr u32 kZlibHeaderBits = 8 * kZlibHeaderBytes;
  const Frame& frame = job.workspace[job.frames][blockIdx.x];
  TileSummary* tiles = job.workspace[frame.summaries];
  const u32 tiles_per_thread = divide_up(frame.tile_count, kThreads);
  const u32 end = min((threadIdx.x + 1) * tiles_per_thread, frame.tile_count);
  TileRange range;
  for (u32 i = threadIdx.x * tiles_per_thread; i < end; ++i) {
    range = range.then(range_of(tiles[i]));
  }
  const auto [before, total] = gpu::block_scan<kThreads>(
      range, TileRange{},
      [](const TileRange& earlier, const TileRange& later) { return earlier.then(later); });
  const u64 end_bit = total.end_from(kZlibHeaderBits);
  const u32 adler_at = divide_up(end_bit, 8);
  if (threadIdx.x == 0) {
    allocate_file(job, frame, adler_at + flate::kAdlerBytes);
  }
  __syncthreads();

  u8* data = job.workspace[job.files] + job.workspace[job.locations][blockIdx.x].data_start;
  const auto clear_word_of = [data](u64 bit) {
    *reinterpret_cast<u32*>(data + offset_in_chunks(bit / 32 * 4)) = bit < 32 ? kZlibHeader : 0;
  };
  u64 bit = before.end_from(kZlibHeaderBits);
  for (u32 i = threadIdx.x * tiles_per_thread; i < end; ++i) {
    tiles[i].first_bit = bit;
    clear_word_of(bit);
    bit = range_of(tiles[i]).end_from(bit);
    if (i + 1 == frame.tile_count) {
      clear_word_of(bit);
    }
  }
  u8* header = data - kChunkHeaderBytes - frame.header_bytes;
  for (u32 i = threadIdx.x; i < frame.header_bytes; i += kThreads) {
    header[i] = job.workspace[frame.header][i];
  }
  __syncthreads();
  if (threadIdx.x < flate::kAdlerBytes) {
    data[offset_in_chunks(adler_at + threadIdx.x)] =
        flate::adler_of(frame.stream_bytes, total.sum, total.weighted_sum) >>
        (24 - 8 * threadIdx.x);
  }
}

// A thread has every kThreads-th word of a chunk.
struct CrcFactors {
  CrcTable to_next_word;
  // The index is the number of words that follow the thread's last word.
  u32 to_end[kThreads];
};

constexpr CrcFactors crc_factors() {
  CrcFactors factors{crc_table_of(crc_shift(kThreads * sizeof(u32))), {crc_shift(sizeof(u32))}};
  for (u32 i = 1; i < kThreads; ++i) {
    factors.to_end[i] = crc_multiply(factors.to_end[i - 1], factors.to_end[0]);
  }
  return factors;
}

__device__ constexpr CrcFactors kCrcFactors = crc_factors();

// Chunk types, as little-endian words.
constexpr u32 kIdat = 0x54414449;
constexpr u32 kIend = 0x444E4549;
constexpr u32 kIendCrc = 0xAE426082;

__device__ __forceinline__ u32 reversed(u32 word) { return __byte_perm(word, 0, 0x0123); }

// Stores a word at any alignment.
__device__ __forceinline__ void store_word(u8* to, u32 word) {
#pragma unroll
  for (u32 i = 0; i < sizeof word; ++i) {
    to[i] = word >> 8 * i;
  }
}

// Returns the CRC of an IDAT chunk with this data. The whole thread block calls this function.
__device__ __forceinline__ u32 crc_of_chunk(const u8* data, u32 bytes, const CrcTable& table) {
  constexpr u32 kWordsAtOnce = 16;  // Their loads overlap.
  const u32* words = reinterpret_cast<const u32*>(data);
  const u32 count = bytes / sizeof(u32);
  // The last thread also has the type, which comes before the first word.
  u32 remainder = threadIdx.x == kThreads - 1 ? ~kIdat : 0;
  for (u32 first = threadIdx.x; first < count; first += kWordsAtOnce * kThreads) {
    u32 loaded[kWordsAtOnce];
#pragma unroll
    for (u32 i = 0; i < kWordsAtOnce; ++i) {
      loaded[i] = __ldg(words + min(first + i * kThreads, count - 1));
    }
#pragma unroll
    for (u32 i = 0; i < kWordsAtOnce; ++i) {
      const u32 next = table.times(remainder) ^ loaded[i];
      remainder = first + i * kThreads < count ? next : remainder;
    }
  }
  remainder = crc_multiply(remainder, kCrcFactors.to_end[(count - 1 - threadIdx.x) % kThreads]);
  remainder = gpu::block_scan<kThreads>(remainder, 0U, [](u32 a, u32 b) { return a ^ b; }).total;
  for (u32 i = count * sizeof(u32); i < bytes; ++i) {
    constexpr u32 kByteShift = crc_shift(1);
    remainder = crc_multiply(remainder ^ data[i], kByteShift);
  }
  return ~remainder;
}

// A block takes an IDAT chunk. An image of noise may have a few more chunks than tasks.
__global__ void __launch_bounds__(kThreads) write_chunk_fields(Job job) {
  const gpu::Task task = job.workspace[job.tasks.tasks][blockIdx.x];
  const FileLocation location = job.workspace[job.locations][task.item];
  const u32 chunks = divide_up(location.data_bytes, kChunkDataBytes);
  if (task.index >= chunks) {
    return;
  }
  auto& table = gpu::shared<CrcTable>();
  gpu::block_copy(&table, &kCrcFactors.to_next_word);
  __syncthreads();
  const u32 tasks = job.workspace[job.frames][task.item].block_count;
  for (u32 chunk = task.index; chunk < chunks; chunk += tasks) {
    u8* data = job.workspace[job.files] + location.data_start + chunk * kChunkPitchBytes;
    const u32 bytes = min(location.data_bytes - chunk * kChunkDataBytes, kChunkDataBytes);
    const u32 crc = crc_of_chunk(data, bytes, table);
    if (threadIdx.x == 0) {
      store_word(data - 8, reversed(bytes));
      store_word(data - 4, kIdat);
      store_word(data + bytes, reversed(crc));
    }
    if (threadIdx.x == 0 && chunk + 1 == chunks) {
      store_word(data + bytes + 4, 0);
      store_word(data + bytes + 8, kIend);
      store_word(data + bytes + 12, reversed(kIendCrc));
    }
  }
}

}  // namespace assemble_files_kernel

void place_files(const Job& job, Stream stream) {
  using namespace assemble_files_kernel;
  gpu::launch(place_tiles, {job.frame_count, kThreads}, stream, job);
}

void finish_chunks(const Job& job, Stream stream) {
  using namespace assemble_files_kernel;
  gpu::launch(write_chunk_fields, {job.tasks.count, kThreads}, stream, job);
}

}  // namespace pixrush::png::encoder
