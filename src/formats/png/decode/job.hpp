// What the host tells the PNG decoder's kernels, and what they leave for each other.
// docs/architecture.md follows one image through them.
#pragma once

#include "formats/png/format.hpp"
#include "formats/png/shape.hpp"
#include "gpu/device/offset.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixel/output.hpp"

namespace pixrush::png {

using gpu::Offset;

PIXRUSH_HOST_DEVICE u32 big_endian_word(const u8* bytes) {
  return u32{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

// ---- From IDAT chunks to one stream

constexpr u32 kPieceBytes = 8192;
// Zeros after a stream, as far as a reader looks past its end.
constexpr u32 kStreamPaddingBytes = 64;

// A warp's share of a chunk.
struct alignas(16) Piece {
  Offset<u8> from;
  Offset<u8> to;
  u16 bytes;
  bool ends_stream;
  u32 pieces_before;  // In its chunk, as are the next.
  u32 bytes_after;
  u32 residue;  // The chunk's first piece gathers the CRC here, which comes to 0 if it is right.
};

// ---- Finding the deflate blocks

constexpr u32 kFirstBlockBit = 8 * kZlibHeadBytes;
// A stream is cut into buckets, and in each at most one chain starts.
constexpr u32 kBucketBits = 8 * 1024;
// One thread block searches this much, and keeps so many places that may be headers: a photograph
// has about 17.
constexpr u32 kSearchBits = 8 * 16384;
constexpr u32 kMaxSuspects = 128;
// A long block gets a new chain this often.
constexpr u32 kSplitBuckets = 32;

// Both alphabets in one numbering. The fixed code has two unused symbols in each.
constexpr u32 kDistancesAt = kLiteralSymbols + 2;
constexpr u32 kCodeLengths = kDistancesAt + kDistanceSymbols + 2;

struct alignas(16) BlockHeader {
  u8 lengths[kCodeLengths];  // Of a dynamic block: the literals', the distances', and zeros.
  u32 literal_count;
  u32 data_bit;  // Where its data starts, or where the header went wrong.
  u32 stored_bytes;
  BlockType type;
  bool is_final;
  bool is_valid;
};

// A place where a token seems to start, in the block whose header is at `header_bit`; or that
// header itself. Zeros if a bucket has none.
struct alignas(8) Start {
  u32 bit;
  u32 header_bit;
};

// What follows from a start, up to another that it lands on.
struct alignas(16) Chain {
  // In the place of the next start's bucket.
  static constexpr u32 kStreamEnds = ~0U;
  static constexpr u32 kDataEnds = ~1U;
  static constexpr u32 kInvalidHeader = ~2U;
  static constexpr u32 kInvalidCode = ~3U;
  static constexpr u32 kTooSlow = ~4U;
  static constexpr u32 kIsTrue = ~5U;  // Set by link_chains, with the counts of all before it.

  u32 next;
  u32 end_bit;
  u32 tokens;
  u32 bytes;  // Inflated. It stops counting at one more than the picture takes.
};

// One thread's share of a block.
struct alignas(8) Stretch {
  static constexpr u32 kToken = 1 << 18;  // Below it are the bytes.
  static constexpr u32 kEndsBlock = 1 << 30;
  static constexpr u32 kIsInvalid = 1U << 31;

  u32 exit_bit;
  u32 counts;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 bytes() const { return counts % kToken; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 tokens() const { return counts % kEndsBlock / kToken; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool stops() const { return counts >= kEndsBlock; }
};

constexpr u32 kShortestStretchBits = 256;

// Where the log of a chain that starts at `bit` begins. Each bucket has some entries to spare.
PIXRUSH_HOST_DEVICE constexpr u32 log_place_of(u32 bit) {
  return bit / kShortestStretchBits + bit / kBucketBits * 4;
}

// ---- From tokens to bytes

constexpr u32 kTileBytes = 4096;
// The window and the tile that is being filled, by their positions modulo this.
constexpr u32 kRingBytes = kWindowBytes + kTileBytes;

// A token is a match's distance less one, or kLiteral plus a byte. A cell stands for one inflated
// byte: it is a place in the ring, or such a literal.
using Token = u16;
using Cell = u16;
constexpr u32 kLiteral = kRingBytes;

// It holds first the tokens that start in it, each at its index modulo kTileBytes, and then its
// cells. The inflated bytes take the place of the first half of a picture's tiles, unless it has
// several segments.
struct alignas(16) Tile {
  Cell cells[kTileBytes];
};

struct alignas(8) TileHead {
  u32 first_token;  // The index of the first that starts in the tile,
  u32 carried;      // and the token before that.
};

// Literals are places too, in a table of all bytes after the ring.
struct alignas(16) Ring {
  u8 bytes[kRingBytes + 256];
};

// Between two segments. At first, the lower and the upper bytes of cells that say what the ring
// holds here, by what it held a segment before. Then `low` holds that itself.
struct Handover {
  Ring low;
  Ring high;
};

// ---- Undoing the filters

// A warp has a band of rows, and its first lane brings the row above.
constexpr u32 kBandRows = 31;
// What a lane does at a time: whole vectors, and whole pixels of any size.
constexpr u32 kStrideBytes = 48;

// A stride of a band's last row, for the next band. Each word has a flag beside it.
struct Edge {
  u64 words[kStrideBytes / sizeof(u32)];
};

// The rows of a picture, or of one of its Adam7 passes.
struct Pass {
  Offset<u8> filtered;
  u8* output;          // If null,
  Offset<u8> samples;  // it is this.
  size_t pitch_bytes;
  Offset<Edge> edges;
  u32 row_bytes;
  u32 rows;
  u32 pixel_bytes;
  u32 strides;  // That take a band's last lane to the end of its row, made even.
  u32 picture;
};

struct alignas(16) Picture {
  Shape shape;
  Mode mode;  // Of its expanded samples.
  pixel::Output output;
  Offset<u32> palette;
  bool has_palette;
  u32 first_piece;
  u32 piece_count;
  u32 first_pass;  // Passes without pixels have their places too.
  u32 end_bit;     // Of the stream.
  u32 buckets;
  u32 inflated_bytes;  // By the header.
  Offset<u32> stream;
  Offset<Start> starts;  // These three for each bucket.
  Offset<BlockHeader> headers;
  Offset<Chain> chains;
  Offset<Stretch> log;
  Offset<u32> marks;  // A bit for each inflated byte at which a token starts.
  Offset<TileHead> tile_heads;
  Offset<Tile> tiles;
  u32 segment_tiles;  // Whole rings.
  Offset<Handover> handovers;
  Offset<u8> inflated;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 tile_count() const {
    return divide_up(inflated_bytes, kTileBytes);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 segment_count() const {
    return divide_up(tile_count(), segment_tiles);
  }
};

struct Report {
  // Oddities.
  static constexpr u32 kSpareBytes = 1 << 0;
  static constexpr u32 kTooMuchData = 1 << 1;
  static constexpr u32 kWrongSpareCrc = 1 << 2;
  // Damage.
  static constexpr u32 kWrongCrc = 1 << 3;
  static constexpr u32 kInvalidZlibHead = 1 << 4;
  static constexpr u32 kInvalidHeader = 1 << 5;
  static constexpr u32 kInvalidCode = 1 << 6;
  static constexpr u32 kDataEnds = 1 << 7;
  static constexpr u32 kTooLittleData = 1 << 8;
  static constexpr u32 kTooSlow = 1 << 9;
  static constexpr u32 kTooFarBack = 1 << 10;
  static constexpr u32 kWrongAdler = 1 << 11;
  static constexpr u32 kInvalidFilter = 1 << 12;

  u32 findings;
  u32 inflated_bytes;
  // Between kernels.
  u64 stray_microseconds;  // Of chains that have run past the next start.
  u32 adler;               // By the stream.
  u32 byte_sum;            // For the true one, as adler_of() takes them.
  u32 weighted_sum;
  u32 segments_done;
  bool is_whole;  // Whether the tokens cover the picture.
};

// ---- One launch of each kernel, for any number of images

struct Counters {
  u32 suspects;
  u32 starts;
  u32 bands_begun;
};

constexpr u32 kTilesPerBlock = 4;

template <class List>
struct TaskLists {
  // Of pictures.
  List searches;
  List splits;
  List tiles;
  List probes;
  List relays;
  List segments;
  List strips;
  // Of passes.
  List bands;
};

struct Job : TaskLists<gpu::TaskList> {
  gpu::Workspace workspace;
  Offset<Piece> pieces;
  Offset<Picture> pictures;
  Offset<Pass> passes;
  Offset<gpu::Task> suspects;  // Pictures and bits, as they are found.
  Offset<gpu::Task> starts;    // Pictures and buckets, likewise.
  // What starts as zeros lies together: these two, and each picture's starts, chains, marks, tile
  // heads and edges.
  Offset<Counters> counters;
  Offset<Report> reports;
  size_t zeroed_bytes;
  u32 piece_count;
  u32 picture_count;
  u32 chain_blocks;  // Thread blocks that share the starts.

  template <class T>
  PIXRUSH_HOST_DEVICE T* operator[](Offset<T> offset) const {
    return workspace[offset];
  }
};

// The stages, in order. Each is a file of its own.
PIXRUSH_NEEDS_CUDA(void join_chunks(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void search_headers(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void find_starts(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void measure_chains(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void link_chains(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void write_tokens(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void expand_tiles(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void fill_from_window(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void unfilter(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void compose(const Job& job, Stream stream));

// All of them.
void run_stages(const Job& job, Stream stream);

}  // namespace pixrush::png
