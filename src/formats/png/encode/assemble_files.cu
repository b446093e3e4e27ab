// All of a file but its tiles: where they go, and the zlib stream and the chunks around them.
#include "formats/png/crc32.cuh"
#include "formats/png/encode/bits.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::png::encoder {
namespace assemble_files_kernel {

constexpr u32 kThreads = 256;

// What some tiles add to the zlib stream. A stored block's padding depends on where it starts.
struct Stretch {
  static constexpr u64 kNoPadding = ~u64{0};

  u64 bits = 0;  // Up to the first padding.
  u64 bits_after_padding = kNoPadding;
  u64 sum = 0;
  u64 weighted_sum = 0;

  [[nodiscard]] __device__ __forceinline__ u64 end_from(u64 first_bit) const {
    return bits_after_padding == kNoPadding ? first_bit + bits
                                            : round_up(first_bit + bits, 8) + bits_after_padding;
  }

  [[nodiscard]] __device__ __forceinline__ Stretch then(const Stretch& later) const {
    const bool pads = bits_after_padding != kNoPadding;
    return {pads ? bits : bits + later.bits,
            pads ? later.end_from(bits_after_padding) : later.bits_after_padding, sum + later.sum,
            weighted_sum + later.weighted_sum};
  }
};

__device__ __forceinline__ Stretch stretch_of(const TileSummary& tile) {
  return tile.starts_stored ? Stretch{kBlockTypeBits, 32 + tile.bits, tile.sum, tile.weighted_sum}
                            : Stretch{tile.bits, Stretch::kNoPadding, tile.sum, tile.weighted_sum};
}

// Finds room for a file, such that the data of its chunks is aligned.
__device__ __forceinline__ void claim_room(const Job& job, const Frame& frame, u32 data_bytes) {
  static_assert(kDataAlignment == sizeof(uint4));
  const u32 bytes_before = frame.head_bytes + kChunkHeaderBytes;
  const u32 bytes_after = place_in_chunks(data_bytes - 1) + 1 + kTailBytes;
  const u32 room_before = round_up(bytes_before, kDataAlignment);
  FilePlace& place = job.workspace[job.places][blockIdx.x];
  place.data_bytes = data_bytes;
  place.data_start =
      room_before + gpu::add_atomically(job.workspace[job.claimed_bytes],
                                        room_before + round_up(bytes_after, kDataAlignment));
  // The gaps that this leaves are downloaded with the files.
  u8* data = job.workspace[job.files] + place.data_start;
  *reinterpret_cast<uint4*>(data - room_before) = {};
  *reinterpret_cast<uint4*>(data + round_up(bytes_after, kDataAlignment) - kDataAlignment) = {};
  job.reports[blockIdx.x] = {0, bytes_before + bytes_after, place.data_start - bytes_before,
                             place.used_bits == 0 ? 1U : 0U, place.used_bits};
}

// A block takes an image, and a thread a run of its tiles. It writes the file's head and both ends
// of the zlib stream, and clears the words that tiles share.
__global__ void __launch_bounds__(kThreads) place_tiles(Job job) {
  // Deflate with the whole window, by a fast compressor (RFC 1950).
  constexpr u32 kZlibHead = 0x0178;
  constexpr u32 kZlibHeadBits = 8 * kZlibHeadBytes;
  const Frame& frame = job.workspace[job.frames][blockIdx.x];
  TileSummary* tiles = job.workspace[frame.summaries];
  const u32 each = divide_up(frame.tile_count, kThreads);
  const u32 end = min((threadIdx.x + 1) * each, frame.tile_count);
  Stretch own;
  for (u32 i = threadIdx.x * each; i < end; ++i) {
    own = own.then(stretch_of(tiles[i]));
  }
  const auto [before, total] = gpu::block_scan<kThreads>(
      own, Stretch{},
      [](const Stretch& earlier, const Stretch& later) { return earlier.then(later); });
  const u64 end_bit = total.end_from(kZlibHeadBits);
  const u32 adler_at = divide_up(end_bit, 8);
  if (threadIdx.x == 0) {
    claim_room(job, frame, adler_at + flate::kAdlerBytes);
  }
  __syncthreads();

  u8* data = job.workspace[job.files] + job.workspace[job.places][blockIdx.x].data_start;
  const auto clear_word_of = [data](u64 bit) {
    *reinterpret_cast<u32*>(data + place_in_chunks(bit / 32 * 4)) = bit < 32 ? kZlibHead : 0;
  };
  u64 bit = before.end_from(kZlibHeadBits);
  for (u32 i = threadIdx.x * each; i < end; ++i) {
    tiles[i].first_bit = bit;
    clear_word_of(bit);
    bit = stretch_of(tiles[i]).end_from(bit);
    if (i + 1 == frame.tile_count) {
      clear_word_of(bit);
    }
  }
  u8* head = data - kChunkHeaderBytes - frame.head_bytes;
  for (u32 i = threadIdx.x; i < frame.head_bytes; i += kThreads) {
    head[i] = job.workspace[frame.head][i];
  }
  __syncthreads();
  if (threadIdx.x < flate::kAdlerBytes) {
    data[place_in_chunks(adler_at + threadIdx.x)] =
        flate::adler_of(frame.stream_bytes, total.sum, total.weighted_sum) >> (24 - 8 * threadIdx.x);
  }
}

// A thread has every kThreads-th word of a chunk.
struct CrcFactors {
  CrcTable to_next_word;
  u32 to_end[kThreads];  // By the number of words that follow its last.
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

// To any address.
__device__ __forceinline__ void store_word(u8* to, u32 word) {
#pragma unroll
  for (u32 i = 0; i < sizeof word; ++i) {
    to[i] = word >> 8 * i;
  }
}

// Of an IDAT chunk with this data, for the whole block.
__device__ __forceinline__ u32 crc_of_chunk(const u8* data, u32 bytes, const CrcTable& table) {
  constexpr u32 kWordsAtOnce = 16;  // So that their loads overlap.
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

// A block takes an IDAT chunk. Noise may have a few more of those than the image has tasks.
__global__ void __launch_bounds__(kThreads) frame_chunks(Job job) {
  const gpu::Task task = job.workspace[job.tasks.tasks][blockIdx.x];
  const FilePlace place = job.workspace[job.places][task.item];
  const u32 chunks = divide_up(place.data_bytes, kChunkDataBytes);
  if (task.index >= chunks) {
    return;
  }
  auto& table = gpu::shared<CrcTable>();
  gpu::block_copy(&table, &kCrcFactors.to_next_word);
  __syncthreads();
  const u32 tasks = job.workspace[job.frames][task.item].block_count;
  for (u32 chunk = task.index; chunk < chunks; chunk += tasks) {
    u8* data = job.workspace[job.files] + place.data_start + chunk * kChunkPitchBytes;
    const u32 bytes = min(place.data_bytes - chunk * kChunkDataBytes, kChunkDataBytes);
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

void close_chunks(const Job& job, Stream stream) {
  using namespace assemble_files_kernel;
  gpu::launch(frame_chunks, {job.tasks.count, kThreads}, stream, job);
}

}  // namespace pixrush::png::encoder
