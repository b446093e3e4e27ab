// The data that the host gives the inflate kernels, and that the kernels pass to each other.
// docs/architecture.md follows one stream through them. A token is a literal or a match.
#pragma once

#include "deflate/format.hpp"
#include "gpu/device/offset.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixrush/device.hpp"

namespace pixrush::flate {

using gpu::Offset;

// The number of zeros that must follow a stream, because readers look that far past its end.
constexpr u32 kStreamPaddingBytes = 64;
// Positions of bits and of inflated bytes must fit in 32 bits, with a margin.
constexpr size_t kMaxStreamBytes = 511 * kMiB;
constexpr size_t kMaxInflatedBytes = 2047 * kMiB;

// ---- Finding the deflate blocks

constexpr u32 kFirstBlockBit = 8 * kZlibHeaderBytes;
// A stream is cut into buckets, and at most one chain starts in each.
constexpr u32 kBucketBits = 8 * 1024;
// One thread block searches this many bits, and keeps up to kMaxCandidates positions that may be
// block headers. A photograph has about 17.
constexpr u32 kSearchBits = 8 * 16384;
constexpr u32 kMaxCandidates = 128;
// A long block gets a new chain at this interval.
constexpr u32 kSplitBuckets = 32;

struct alignas(16) BlockHeader {
  // A dynamic block's literal/length code lengths, then its distance code lengths, then zeros.
  u8 lengths[kSymbolSlots];
  u32 literal_count;
  u32 data_bit;  // Where the block's data starts, or where the header was found to be invalid.
  u32 stored_bytes;
  BlockType type;
  bool is_final;
  bool is_valid;
};

// A position at which decoding may start: either a block header at `header_bit`, or the guessed
// start of a token in that header's block. Both fields are zero if a bucket has no start.
struct alignas(8) Start {
  u32 bit;
  u32 header_bit;
};

// The result of decoding from one start until the decoder arrives exactly at another.
struct alignas(16) Chain {
  // Special values of `next`.
  static constexpr u32 kStreamEnds = ~0U;
  static constexpr u32 kDataEnds = ~1U;
  static constexpr u32 kInvalidHeader = ~2U;
  static constexpr u32 kInvalidCode = ~3U;
  static constexpr u32 kTooSlow = ~4U;
  // link_chains has reached this chain, and replaced its counts with those of all earlier chains.
  static constexpr u32 kIsLinked = ~5U;

  u32 next;  // The bucket of the next start.
  u32 end_bit;
  u32 tokens;
  u32 bytes;  // The inflated size, which saturates at one more than the stream's expected size.
};

// The result of decoding one thread's part of a block.
struct alignas(8) Subsequence {
  static constexpr u32 kToken = 1 << 18;  // The bits of `counts` below this count the bytes.
  static constexpr u32 kEndsBlock = 1 << 30;
  static constexpr u32 kIsInvalid = 1U << 31;

  u32 exit_bit;
  u32 counts;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 bytes() const { return counts % kToken; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 tokens() const { return counts % kEndsBlock / kToken; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool stops() const { return counts >= kEndsBlock; }
};

constexpr u32 kMinSubsequenceBits = 256;

// Returns the first log entry of a chain that starts at `bit`. Each bucket has four spare entries.
PIXRUSH_HOST_DEVICE constexpr u32 log_index_of(u32 bit) {
  return bit / kMinSubsequenceBits + bit / kBucketBits * 4;
}

// ---- From tokens to bytes

constexpr u32 kTileBytes = 4096;
constexpr u32 kTilesPerBlock = 4;
// A ring buffer holds the window and the tile that is being filled.
constexpr u32 kRingBytes = kWindowBytes + kTileBytes;

// A token is a match's distance minus one, or kLiteral plus a byte. A cell stands for one inflated
// byte, and is either a position in the ring or kLiteral plus that byte.
using Token = u16;
using Cell = u16;
constexpr u32 kLiteral = kRingBytes;

// A tile first holds the tokens that start in it, each at its index modulo kTileBytes, and later
// its cells. The inflated bytes overwrite the first half of a stream's tiles, unless the stream has
// several segments.
struct alignas(16) Tile {
  Cell cells[kTileBytes];
};

struct alignas(8) TileHeader {
  u32 first_token;     // The index of the first token that starts in the tile.
  u32 previous_token;  // The value of the token before that, which may reach into the tile.
};

// A table of all 256 bytes follows the ring, so that a literal cell is a position too.
struct alignas(16) Ring {
  u8 bytes[kRingBytes + 256];
};

// The ring at the end of a segment. At first this holds the low and high bytes of cells that refer
// to the ring at the segment's start. propagate_windows then stores the actual bytes in `low`.
struct SegmentWindow {
  Ring low;
  Ring high;
};

// One zlib stream, its output and its intermediate arrays.
struct alignas(16) StreamInfo {
  u32 end_bit;
  u32 buckets;
  u32 inflated_bytes;  // The expected size.
  u32 segment_tiles;   // The length of a segment. It is whole rings if there are several segments.
  Offset<u32> data;
  Offset<Start> starts;  // This array and the next two have an entry for each bucket.
  Offset<BlockHeader> headers;
  Offset<Chain> chains;
  Offset<Subsequence> log;
  Offset<u32> start_masks;  // A bit for each inflated byte, which is set where a token starts.
  Offset<TileHeader> tile_headers;
  Offset<Tile> tiles;
  Offset<SegmentWindow> windows;
  Offset<u8> inflated;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 tile_count() const {
    return divide_up(inflated_bytes, kTileBytes);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 segment_count() const {
    return divide_up(tile_count(), segment_tiles);
  }
  // Returns `inflated_bytes` of memory that the caller may use once the stream is inflated.
  [[nodiscard]] Offset<u8> scratch() const {
    return {tiles.bytes + size_t{tile_count()} * kTileBytes};
  }
};

// The status of one stream.
struct Report {
  // The output is complete, and the rest of the stream, with its Adler-32, is not checked.
  static constexpr u32 kTooMuchData = 1 << 0;
  // The other flags are errors.
  static constexpr u32 kInvalidZlibHeader = 1 << 1;
  static constexpr u32 kInvalidHeader = 1 << 2;
  static constexpr u32 kInvalidCode = 1 << 3;
  static constexpr u32 kDataEnds = 1 << 4;
  static constexpr u32 kTooLittleData = 1 << 5;
  static constexpr u32 kTooSlow = 1 << 6;
  static constexpr u32 kTooFarBack = 1 << 7;
  static constexpr u32 kWrongAdler = 1 << 8;
  // The caller's later kernels may use this flag and the higher ones.
  static constexpr u32 kFirstCallerFlag = 1 << 16;

  u32 flags;
  u32 inflated_bytes;  // The size up to the stream's end, or up to an invalid header or code.
  u32 end_byte;  // The position after the Adler-32, or ~0U if the final block's end was not found.
  bool has_output;  // Whether the tokens cover the whole output, so that it is written.
  // The other members pass values between the kernels.
  u64 overrun_microseconds;  // The work of the chains that have run past the next start.
  u32 adler;                 // The checksum that the stream ends with.
  u32 byte_sum;              // This sum and the next are the arguments of adler_of().
  u32 weighted_sum;
  u32 segments_done;
};

// ---- One launch of each kernel, for any number of streams

struct Counters {
  u32 candidates;
  u32 starts;
};

// The item of each task is a stream.
template <class List>
struct TaskLists {
  List searches;
  List splits;
  List tiles;
  List mappings;
  List propagations;
  List segments;
};

struct Job : TaskLists<gpu::TaskList> {
  gpu::Workspace workspace;
  Offset<StreamInfo> streams;
  Offset<gpu::Task> candidates;  // Pairs of a stream and a bit, in the order that they are found.
  Offset<gpu::Task> starts;  // Pairs of a stream and a bucket, in the order that they are found.
  // The memory that must start as zeros is contiguous: the counters, the reports, each stream's
  // starts, chains, start masks and tile headers, and the caller's part.
  Offset<Counters> counters;
  Offset<Report> reports;
  size_t zeroed_bytes;
  u32 stream_count;
  u32 chain_blocks;  // The number of thread blocks that share the starts.

  template <class T>
  PIXRUSH_HOST_DEVICE T* operator[](Offset<T> offset) const {
    return workspace[offset];
  }
};

// The stages, in order.
PIXRUSH_NEEDS_CUDA(void clear_state(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void search_headers(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void find_starts(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void measure_chains(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void link_chains(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void write_tokens(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void expand_tiles(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void fill_from_window(const Job& job, Stream stream));

}  // namespace pixrush::flate
