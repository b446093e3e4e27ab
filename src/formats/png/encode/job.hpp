// The data that the host gives the PNG encoder's kernels, and that the kernels pass to each other.
//
// An image's stream is its filtered rows, each after its filter type byte. The stream is cut into
// deflate blocks, those into tiles, and those into segments. A thread block takes a tile, and each
// of its threads takes a segment.
#pragma once

#include "codec/file_report.hpp"
#include "formats/png/format.hpp"
#include "gpu/device/offset.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/device.hpp"

namespace pixrush::png::encoder {

using flate::kFirstDistanceSlot;
using flate::kSymbolSlots;
using gpu::Offset;

// A word has a bit for each byte of a segment.
constexpr u32 kSegmentBytes = 32;
// No match leaves its tile. Tiles of four times the size make screenshots just 0.2% smaller.
constexpr u32 kTileSegments = 256;
constexpr u32 kTileBytes = kTileSegments * kSegmentBytes;
// With twice as many tiles in a block, the codes' worse fit costs more than their headers save.
constexpr u32 kBlockTiles = 8;
// A block that is stored becomes several, since a stored block's size is limited.
constexpr u32 kStoredTiles = 4;
static_assert(kStoredTiles * kTileBytes <= flate::kMaxStoredBytes);

// The distance from one IDAT chunk's start to the next. A thread block computes one chunk's CRC.
constexpr u32 kChunkPitchBytes = 64 << 10;
constexpr u32 kChunkDataBytes = kChunkPitchBytes - kChunkOverheadBytes;
constexpr u32 kDataAlignment = 16;

struct alignas(16) FourWords {
  u32 of[4];
};

// Masks with a bit for each byte of a segment.
struct alignas(8) TokenMasks {
  u32 matched;  // The bytes in matches, and those past the stream's end.
  u32 starts;   // The bytes at which a match's tokens start.
};

// A token is a byte, and the masks give its kind. See tokens.cuh.
enum class TokenKind : u32 { literal, distance_part, length };
constexpr u32 kTokens = 3 * 256;

struct Tile {
  FourWords tokens[kSegmentBytes / sizeof(FourWords)][kTileSegments];
  TokenMasks masks[kTileSegments];
  u16 counts[kSymbolSlots];
};

struct TileSummary {
  u32 sum;  // This sum and the next are the arguments of adler_of().
  u32 weighted_sum;
  // The tile's size, with its block's header or end code if it has them, but without the header of
  // a stored block.
  u32 bits;
  // Whether a stored block starts here, with three bits, padding to a byte, and its length.
  bool starts_stored;
  u64 first_bit;  // The tile's position in the zlib stream.
};

// Up to 20 bits for the stream, and their count. Adding packed codes adds their counts.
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

// The location of an image's file, once the kernels have allocated it.
struct FileLocation {
  u32 data_start;  // The offset of the first IDAT chunk's data in Job::files.
  u32 data_bytes;  // The size of the zlib stream.
  u32 used_bits;   // The OR of samples that exceed their precision. It starts at zero.
};

// The pixels of an image, with their channels in the file's order.
struct Samples {
  const u8* data;  // If this is null, the samples are at `staged`.
  Offset<u8> staged;
  std::ptrdiff_t pitch_bytes;
  std::ptrdiff_t pixel_stride_bytes;
  std::ptrdiff_t channel_stride_bytes;
};

struct Frame {
  Samples samples;
  // This equals `samples` if those are interleaved and need no scaling. Other samples are first
  // packed into the memory that will hold the files.
  Samples rows;
  bool is_packed_first;
  Scaler scaler;

  u32 width;
  u32 height;
  u32 sample_bytes;
  u32 pixel_bytes;
  u32 row_bytes;
  u32 stream_pitch_reciprocal;  // (2^32 - 1) / (row_bytes + 1).
  u32 stream_bytes;
  u32 tile_count;
  u32 block_count;
  Offset<Filter> filters;
  Offset<Tile> tiles;
  Offset<TileSummary> summaries;
  Offset<BlockCodes> blocks;
  Offset<u8> header;
  u32 header_bytes;
};

struct Job {
  gpu::Workspace workspace;
  Offset<Frame> frames;
  u32 frame_count;
  bool packs_any;
  gpu::TaskList tasks;  // One task for each deflate block.
  Offset<FileLocation> locations;
  Offset<u8> files;
  Offset<u64> allocated_bytes;  // The used part of `files`. It starts at zero.
  codec::FileReport* reports;

  [[nodiscard]] PIXRUSH_HOST_DEVICE const u8* first_sample(Samples samples) const {
    return samples.data != nullptr ? samples.data : workspace[samples.staged];
  }
  // Returns a thread block's tile, in a grid with kBlockTiles thread blocks for each task. The tile
  // may be past the image's last.
  [[nodiscard]] PIXRUSH_HOST_DEVICE gpu::Task tile_task(u32 thread_block) const {
    const gpu::Task block = workspace[tasks.tasks][thread_block / kBlockTiles];
    return {block.item, block.index * kBlockTiles + thread_block % kBlockTiles};
  }
};

// Returns the offset of a byte of the zlib stream from the data of the first IDAT chunk.
PIXRUSH_HOST_DEVICE constexpr u32 offset_in_chunks(u32 byte) {
  return byte + byte / kChunkDataBytes * kChunkOverheadBytes;
}

// The stream's last byte is followed by its chunk's CRC, and by IEND.
constexpr u32 kTailBytes = 4 + kChunkOverheadBytes;

// The stages, in their order.
PIXRUSH_NEEDS_CUDA(void pack_samples(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void choose_filters(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void find_matches(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void build_codes(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void place_files(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void write_tiles(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void finish_chunks(const Job& job, Stream stream));

}  // namespace pixrush::png::encoder
