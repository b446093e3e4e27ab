// What the host tells the PNG encoder's kernels, and what they leave for each other.
//
// An image's stream is its filtered rows, each behind the byte that names its filter. It is cut
// into deflate blocks, those into tiles, and those into segments. A thread block has a tile, and
// each of its threads a segment.
#pragma once

#include "codec/file_report.hpp"
#include "formats/png/encode/scaler.hpp"
#include "formats/png/format.hpp"
#include "gpu/device/offset.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/device.hpp"

namespace pixrush::png::encoder {

using flate::kFirstDistanceSlot;
using flate::kSymbolSlots;
using gpu::Offset;

// A word has a bit for each.
constexpr u32 kSegmentBytes = 32;
// No match leaves its tile. Tiles of four times the size make screenshots just 0.2% smaller.
constexpr u32 kTileSegments = 256;
constexpr u32 kTileBytes = kTileSegments * kSegmentBytes;
// With twice as many, the codes' worse fit costs more than their headers save.
constexpr u32 kBlockTiles = 8;
// A block that is stored becomes several, since each is limited.
constexpr u32 kStoredTiles = 4;
static_assert(kStoredTiles * kTileBytes <= flate::kMaxStoredBytes);

// From the start of one IDAT chunk to the next. A thread block computes the CRC of one.
constexpr u32 kChunkPitchBytes = 64 << 10;
constexpr u32 kChunkDataBytes = kChunkPitchBytes - kChunkFrameBytes;
constexpr u32 kDataAlignment = 16;



struct alignas(16) FourWords {
  u32 of[4];
};

// A bit for each byte of a segment.
struct alignas(8) Marks {
  u32 matched;  // Also past the stream's end.
  u32 starts;   // Where a match's tokens are.
};

// A token is a byte, and its marks tell of which kind: tokens.cuh.
enum class TokenKind : u32 { literal, distance_part, length };
constexpr u32 kTokens = 3 * 256;

struct Tile {
  FourWords tokens[kSegmentBytes / sizeof(FourWords)][kTileSegments];
  Marks marks[kTileSegments];
  u16 counts[kSymbolSlots];
};

struct TileSummary {
  u32 sum;  // These two are for flate::adler_of().
  u32 weighted_sum;
  u32 bits;            // With its block's header or end, if it has them, but for what follows.
  bool starts_stored;  // Then three bits and the padding to a byte come first.
  u64 first_bit;       // In the zlib stream.
};

// Up to 20 bits for the stream. Adding codes adds their counts.
struct Code {
  static constexpr u32 kShift = 12;

  u32 packed;

  PIXRUSH_HOST_DEVICE static Code of(u32 bits, u32 count) { return {bits << kShift | count}; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 bits() const { return packed >> kShift; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 count() const { return packed % (1U << kShift); }
};

struct alignas(16) TokenCodes {
  Code of[kTokens];
};

constexpr u32 kMaxHeaderWords =
    divide_up(17 + 3 * flate::kCodeLengthSymbols + flate::kMaxCodeLengthBits * kSymbolSlots, 32);

struct BlockCodes {
  TokenCodes tokens;
  Code end;         // A stored block has no end and no header here.
  u32 header_bits;  // The rest of `header` is zero.
  u32 header[kMaxHeaderWords];
};

// Where an image's file is, once the kernels have placed it.
struct FilePlace {
  u32 data_start;  // Of its first IDAT chunk, among the files.
  u32 data_bytes;  // Of the zlib stream.
  u32 used_bits;   // It starts at zero.
};

// The pixels of an image, with their channels in the file's order.
struct Samples {
  const u8* data;  // Or null, and they are at `staged`.
  Offset<u8> staged;
  std::ptrdiff_t pitch_bytes;
  std::ptrdiff_t pixel_stride_bytes;
  std::ptrdiff_t channel_stride_bytes;
};

struct Frame {
  Samples samples;
  // The same if they are interleaved and need no scaling. Others are first packed where the files
  // will be.
  Samples rows;
  bool is_packed_first;
  Scaler scaler;

  u32 width;
  u32 height;
  u32 sample_bytes;
  u32 pixel_bytes;
  u32 row_bytes;
  u32 over_stream_pitch;  // 2^32 - 1 divided by one more than that.
  u32 stream_bytes;
  u32 tile_count;
  u32 block_count;
  Offset<Filter> filters;
  Offset<Tile> tiles;
  Offset<TileSummary> summaries;
  Offset<BlockCodes> blocks;
  Offset<u8> head;
  u32 head_bytes;
};

struct Job {
  gpu::Workspace workspace;
  Offset<Frame> frames;
  u32 frame_count;
  bool packs_any;
  gpu::TaskList tasks;  // One for each deflate block.
  Offset<FilePlace> places;
  Offset<u8> files;
  Offset<u64> claimed_bytes;  // Of the files. It starts at zero.
  gpu::FileReport* reports;

  [[nodiscard]] PIXRUSH_HOST_DEVICE const u8* first_sample(Samples samples) const {
    return samples.data != nullptr ? samples.data : workspace[samples.staged];
  }
  // Of a grid with kBlockTiles thread blocks for each task. It may be past the image's last.
  [[nodiscard]] PIXRUSH_HOST_DEVICE gpu::Task tile_task(u32 thread_block) const {
    const gpu::Task block = workspace[tasks.tasks][thread_block / kBlockTiles];
    return {block.item, block.index * kBlockTiles + thread_block % kBlockTiles};
  }
};

// Where a byte of the zlib stream lies, from the data of the first IDAT chunk on.
PIXRUSH_HOST_DEVICE constexpr u32 place_in_chunks(u32 byte) {
  return byte + byte / kChunkDataBytes * kChunkFrameBytes;
}

// What follows the stream's last byte: its chunk's CRC, and IEND.
constexpr u32 kTailBytes = 4 + kChunkFrameBytes;

void run_stages(const Job& job, Stream stream);

// The stages, in their order.
PIXRUSH_NEEDS_CUDA(void pack_samples(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void choose_filters(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void find_matches(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void build_codes(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void place_files(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void write_tiles(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void close_chunks(const Job& job, Stream stream));

}  // namespace pixrush::png::encoder
