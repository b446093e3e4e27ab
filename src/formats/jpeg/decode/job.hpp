// What the host tells the decoder's kernels, and what they leave for each other.
// docs/architecture.md follows one image through them.
#pragma once

#include "formats/jpeg/decode/planes.hpp"
#include "formats/jpeg/decode/symbol.hpp"
#include "gpu/device/offset.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixel/output.hpp"

namespace pixrush::jpeg {

using gpu::Offset;

// ---- Huffman tables. They come in pairs: one for a block's first symbol, and one for the rest. In
// a sequential scan those are DC and AC. Other scans have one table, which fills both places.

struct HuffmanSpec {
  u8 counts[kMaxCodeBits];
  u8 symbols[256];
  Alphabet alphabet;
  // Added to each run. With the coefficients that a scan lacks counted to the first symbol, its
  // blocks are full at 64, and the walks need not know what kind of scan they are in.
  u8 lead;
};

constexpr int kLookupBits = 10;
constexpr int kLookupEntries = 1 << kLookupBits;
// Longer codes have a second level. Where all codes under a prefix are equally long it has an entry
// for each symbol; the prefixes where the length changes, or the codes end, add 2^2 + ... + 2^6 +
// 2^6.
constexpr int kLongCodeEntries = 256 + 192;

// From the next bits to one Symbol.
struct alignas(16) SymbolTable {
  u16 entries[kLookupEntries + kLongCodeEntries];
};

// The same for AC symbols, in the wider form that makes the fewest instructions of a coefficient.
struct alignas(16) CoefficientTable {
  u32 entries[kLookupEntries + kLongCodeEntries];
};

// From the next bits to the effect of all the symbols that they hold, for walks that want no
// values.
struct alignas(16) SkipTable {
  u16 entries[kLookupEntries];
};

// ---- The entropy-coded data

// A piece is the unit in which the data is read, walked and repaired: one sector of memory.
constexpr u32 kPieceWords = 8;
constexpr u32 kPieceBytes = 4 * kPieceWords;
constexpr u32 kPieceBits = 8 * kPieceBytes;
// Walkers that guess take their pieces a cache line at a time.
constexpr u32 kLinePieces = 4;
// Zeros after the data: a block that starts at its last bit may have 64 symbols of 31 bits.
constexpr u32 kPaddingBytes = 320;

// One thread block unstuffs a stretch, a piece for each thread.
constexpr u32 kStretchPieces = 256;

struct alignas(8) Piece {
  // The decoder's state as it enters and leaves the piece.
  u16 entry;
  u16 exit;
  // The blocks that start in the piece; after repair, those that start before it.
  u32 blocks;
};

constexpr u32 kSignpostBlocks = 64;

// A piece that is to be walked again, from a better entry state.
struct alignas(8) Chaser {
  u32 piece;
  u32 entry;
};

// ---- Blocks

struct alignas(8) BlockRecord {
  static constexpr u16 kRoomMask = 0x0FFF;    // The bits left in its restart segment, capped.
  static constexpr u16 kNeedsCarry = 0x1000;  // `dc` lacks what came before its group of MCUs.
  static constexpr u16 kEndsSegment = 0x2000;
  static constexpr u16 kMissing = 0x4000;

  u32 first_ac_bit;
  u16 dc;
  u16 room_and_flags;
};

// One thread block sums the DC differences of a group, an MCU for each thread.
constexpr u32 kGroupMcus = 128;

// Sums of DC differences, in 16 bits for each of a scan's components.
struct alignas(16) DcSums {
  u64 packed;
  u64 restarted;  // Whether a restart has made all before them irrelevant.
};

// One warp decodes a tile of blocks, a block for each lane.
constexpr u32 kTileBlocksAcross = 16;
constexpr u32 kTileBlocksDown = 2;
constexpr u32 kTileWarps = 4;  // In a thread block.

// In a progressive AC scan, a block's first bit has this flag unless an earlier symbol has ended
// the block.
constexpr u32 kHasSymbols = 1U << 31;

// A coefficient's refinements come in the order of their shifts, so those of one shift have no
// coefficient in common.
constexpr u32 kRefinedShifts = 13;

// ---- Lossless samples

// One thread decodes a run of pixels in a row, and later predicts as many columns.
constexpr u32 kRunPixels = 8;
constexpr u32 kRowsPerBlock = 4;
constexpr u32 kPredictedRows = 4;  // At a time.

// ---- Output

constexpr u32 kSheetRunsPerBlock = 2048;

// ---- Descriptions

// Whether a decoder that starts in the middle of such a scan falls into step.
PIXRUSH_HOST_DEVICE bool is_walked(Coding coding) {
  return coding != Coding::dc_refinement && coding != Coding::ac_refinement;
}

struct Scan {
  u32 picture;
  u32 raw_bytes;
  u32 mcus;
  u32 mcus_across;
  u32 mcu_rows;  // An MCU's height in pixels.
  u32 mcus_per_segment;
  u32 segments;
  u32 blocks_per_mcu;
  // The blocks after which the tables repeat. A wrong place within the MCU beyond that would have
  // no effect, and so would never correct itself.
  u32 cycle;
  u32 first_pair;
  u32 pairs;
  // Two bits for each block of the MCU: its pair of tables, and its component within the scan.
  u32 block_pairs;
  u32 block_slots;
  u8 slot_components;  // Two bits for each of its components: which of the frame's it is.
  bool ends_file;      // Whether the host has not looked at what follows it.
  Coding coding;
  Band band;  // In a sequential scan, without DC.
  u8 predictor;

  Offset<u8> raw;
  Offset<u64> stretches;
  Offset<u32> words;         // Unstuffed, with the first bit highest.
  Offset<u32> cuts;          // For each piece, the bytes at which a restart segment starts.
  Offset<u32> segment_ends;  // In bits.
  Offset<u32> marks;         // The bits at which a block starts, with the first bit lowest.
  Offset<Piece> pieces;
  Offset<u32> signposts;   // The piece in which every kSignpostBlocks'th block starts.
  Offset<Chaser> chasers;  // Two lists, each with room for every piece.
  Offset<BlockRecord> records;
  Offset<DcSums> carries;  // For each group; with predictor 1, for each row.
  Offset<u32> starts;      // Of each block of a progressive AC scan.

  // Of an AC refinement.
  u32 component;
  u32 blocks_per_walk;  // All, unless restart markers let walks start between.

  // The kernels write these.
  u32 bits;
  u32 segments_found;
  u32 block_starts;  // With those in padding, which are no blocks.
  u32 stretches_counted;
  u32 groups_summed;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 pair_of(u32 block) const {
    return block_pairs >> 2 * block & 3;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 slot_of(u32 block) const {
    return block_slots >> 2 * block & 3;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 component_of(u32 slot) const {
    return slot_components >> 2 * slot & 3;
  }
  // The second of a block's pair, which has no lead.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 plain_table(u32 block = 0) const {
    return 2 * (first_pair + pair_of(block)) + 1;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool has_dc_differences() const {
    return coding == Coding::sequential || coding == Coding::dc_first;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 raw_pieces() const {
    return round_up(divide_up(raw_bytes, kPieceBytes), kLinePieces);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 stretch_count() const {
    return raw_bytes / (kStretchPieces * kPieceBytes) + 1;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 group_count() const { return divide_up(mcus, kGroupMcus); }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 piece_count() const { return divide_up(bits, kPieceBits); }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 row_of(u32 mcu) const {
    return mcu / mcus_across * mcu_rows;
  }
};

// A component's blocks in the MCUs of one scan.
struct Share {
  u32 scan;
  u8 first_block;
  u8 across;
  u8 down;
};

// The steps that make a component's blocks once their DC values are known, as indexes into the
// job's list of shares: DC refinements, then first AC scans, then AC refinements.
struct Steps {
  u32 begin;
  u32 first_ac;
  u32 first_refinement;
  u32 end;
};

// Its scan is the one that has its DC differences.
struct alignas(16) Component {
  // Larger quantisers put any 8-bit block that uses them out of range, just as this one does.
  static constexpr u32 kLargestQuantizer = 8192;

  u32 quantizer[kBlockSamples];  // In zig-zag order.
  u32 scan;
  u32 picture;
  u32 pair;
  u32 slot;
  u32 blocks_across;  // In a sequential file, with the blocks that pad an MCU.
  u32 blocks_down;
  u32 mcus_across;
  u32 blocks_per_mcu;
  // Its share of an MCU: where it starts, its size, and 2^16 over its size, rounded up.
  u32 first_block;
  u32 across;
  u32 down;
  u32 over_across;
  u32 over_down;
  u32 tiles_across;
  u32 over_tiles_across;  // 2^31 over it, rounded up.
  u32 tiles;
  Offset<u32> words;
  Offset<BlockRecord> records;
  Offset<DcSums> carries;
  Plane plane;

  // For progressive and 12-bit files.
  Steps steps;
  u32 dc_shift;
  u32 max_slow_symbols;  // For one walk of a refinement, which otherwise gives up.
  Offset<u64> masks;     // The coefficients of each block that are not zero so far.
};

// The layouts whose luma goes from its bits to output pixels in one kernel, without a plane.
enum class Chroma : u8 { none, full, half_across, half_both };

struct alignas(16) Picture {
  Planes planes;
  pixel::Output output;
  // If decode_pixels takes the layout. It writes 8 bits, upright: to the output if that is so too,
  // and otherwise to the workspace, for compose to finish.
  bool fused;
  Chroma chroma;
  pixel::Output upright;
  bool is_own_plane;  // Whether the output serves as the one plane of a lossless file.
};

struct Report {
  // Oddities.
  static constexpr u32 kNoEndMarker = 1 << 0;
  static constexpr u32 kSpareBytes = 1 << 1;
  static constexpr u32 kOtherMarker = 1 << 2;
  // Signs of the Cornell encoder in a lossless scan. judge() weighs them.
  static constexpr u32 kOddPadding = 1 << 3;
  static constexpr u32 kCategory16 = 1 << 4;
  static constexpr u32 kExtra32768 = 1 << 5;  // The 16 bits after that category stand for 32,768.
  // What leaves the image to the CPU engine, which has libjpeg-turbo's rules for recovery.
  static constexpr u32 kDataEnds = 1 << 6;
  static constexpr u32 kInvalidCode = 1 << 7;
  static constexpr u32 kWrongMarker = 1 << 8;
  static constexpr u32 kOutOfRange = 1 << 9;
  static constexpr u32 kTooSlow = 1 << 10;
  static constexpr u32 kBlocksMissing = 1 << 11;  // As they are after an invalid code too.

  u32 findings;
  u32 first_bad_row;
};

// ---- One launch of each kernel, for any number of images

struct Tuning {
  u32 lines_per_walker;
  u32 run_up_lines;
  u32 tiles_per_warp;
};

constexpr u32 kWalkersPerBlock = 128;

// A list of tasks for each kernel that has one.
template <class List>
struct TaskLists {
  // Of scans.
  List stretches;
  List walks;
  List groups;
  List first_columns;
  List differences;
  List predictions;
  // Of components.
  List bands;
  List refinements;
  // Of steps, for the components whose refinements cannot run behind each other.
  List refinement_steps[kRefinedShifts];
  List plane_tiles;
  List pixel_tiles;
  List replayed_plane_tiles;
  List replayed_pixel_tiles;
  List deep_tiles;
  // Of pictures.
  List strips;
  List sheets;
};

struct Job : TaskLists<gpu::TaskList> {
  gpu::Workspace workspace;
  Tuning tuning;
  Offset<HuffmanSpec> specs;
  Offset<SymbolTable> symbol_tables;
  Offset<SkipTable> skip_tables;
  Offset<CoefficientTable> coefficient_tables;  // One for each pair.
  Offset<Scan> scans;
  Offset<Share> shares;
  Offset<Component> components;
  Offset<Picture> pictures;
  Offset<Report> reports;
  u32 pair_count;
  u32 max_pairs;  // Of any one scan.
  u32 scan_count;

  template <class T>
  PIXRUSH_HOST_DEVICE T* operator[](Offset<T> offset) const {
    return workspace[offset];
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE gpu::Workspace planes_memory(const Picture& picture) const {
    return picture.is_own_plane ? gpu::Workspace{picture.output.memory(workspace)} : workspace;
  }
};

// The stages, in order. Each is a file of its own.
PIXRUSH_NEEDS_CUDA(void build_tables(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void unstuff(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void guess_starts(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void repair_starts(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void index_blocks(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void index_bands(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void walk_refinements(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void decode_differences(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void predict_samples(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void decode_planes(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void decode_pixels(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void compose(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void fill_sheets(const Job& job, Stream stream));

// All of them.
void run_stages(const Job& job, Stream stream);

}  // namespace pixrush::jpeg
