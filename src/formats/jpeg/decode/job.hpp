// The parameters of the decoder's kernels, and the data that passes between them.
// docs/architecture.md follows one image through the kernels.
#pragma once

#include "formats/jpeg/decode/planes.hpp"
#include "formats/jpeg/decode/symbol.hpp"
#include "gpu/device/offset.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixel/placement.hpp"

namespace pixrush::jpeg {

using gpu::Offset;

// ---- Huffman tables. They come in pairs: a table for a block's first symbol, and a table for its
// other symbols. In a sequential scan those are DC and AC. Other scans use one table for both.

struct HuffmanSpec {
  u8 counts[kMaxCodeBits];
  u8 symbols[256];
  Alphabet alphabet;
  // An amount added to each run. The coefficients that a scan lacks are counted to a block's first
  // symbol, so all blocks end at index 64, and synchronisation is the same for every kind of scan.
  u8 run_bias;
};

constexpr int kLookupBits = 10;
constexpr int kLookupEntries = 1 << kLookupBits;
// Longer codes have a second level. Where all codes under a prefix are equally long, that level has
// one entry for each symbol. The prefixes where the length changes, or the codes end, add at most
// 2^2 + ... + 2^6 + 2^6 entries.
constexpr int kLongCodeEntries = 256 + 192;

// Maps the next bits to one Symbol.
struct alignas(16) SymbolTable {
  u16 entries[kLookupEntries + kLongCodeEntries];
};

// Maps the next bits to an AC symbol, in a wider form that takes the fewest instructions to decode.
struct alignas(16) CoefficientTable {
  u32 entries[kLookupEntries + kLongCodeEntries];
};

// Maps the next bits to the combined effect of all their symbols, for parsing without values.
struct alignas(16) SkipTable {
  u16 entries[kLookupEntries];
};

// ---- The entropy-coded data

// A subsequence is the unit of reading, parsing and synchronisation: one sector of memory.
constexpr u32 kSubsequenceWords = 8;
constexpr u32 kSubsequenceBytes = 4 * kSubsequenceWords;
constexpr u32 kSubsequenceBits = 8 * kSubsequenceBytes;
// Speculative decoding reads subsequences a cache line at a time.
constexpr u32 kLineSubsequences = 4;
// Zeros follow the data, since a block that starts at the last bit may have 64 symbols of 31 bits.
constexpr u32 kPaddingBytes = 320;

// One thread block unstuffs a chunk, with a thread for each subsequence.
constexpr u32 kChunkSubsequences = 256;

struct alignas(8) Subsequence {
  // The decoder's states on entering and leaving the subsequence.
  u16 entry;
  u16 exit;
  // The number of blocks that start in the subsequence or, after resynchronize(), before it.
  u32 blocks;
};

// The states in which speculative decoders have entered a run of subsequences.
struct alignas(16) Candidates {
  static constexpr u32 kSlots = 32;
  static constexpr u32 kIsSet = 1 << 15;  // Each entry is a packed state with this flag.

  u16 entries[kSlots];
  u8 links[kSlots];  // The slot of the next run that each candidate leads to.
  u32 count;         // This count includes the candidates that found no slot.
};

constexpr u32 kSeekIndexBlocks = 64;

// A subsequence that is to be parsed again, from a better entry state.
struct alignas(8) ResyncTask {
  u32 subsequence;
  u32 entry;
};

// ---- Blocks

struct alignas(8) BlockRecord {
  static constexpr u16 kBitsLeftMask = 0x0FFF;  // The bits left in the restart segment, capped.
  static constexpr u16 kNeedsCarry = 0x1000;    // `dc` lacks the sum of the earlier groups.
  static constexpr u16 kEndsSegment = 0x2000;
  static constexpr u16 kMissing = 0x4000;

  u32 first_ac_bit;
  u16 dc;
  u16 bits_left_and_flags;
};

// One thread block sums the DC differences of a group, with a thread for each MCU.
constexpr u32 kGroupMcus = 128;

// Sums of DC differences, in 16 bits for each of a scan's components.
struct alignas(16) DcSums {
  u64 packed;
  u64 restarted;  // Whether a restart has discarded all earlier sums.
};

// One warp decodes a tile of blocks, with a lane for each block.
constexpr u32 kTileBlocksAcross = 16;
constexpr u32 kTileBlocksDown = 2;
constexpr u32 kTileWarps = 4;  // The warps in a thread block.

// In a progressive AC scan, a block's first bit has this flag unless an EOB run covers the block.
constexpr u32 kHasSymbols = 1U << 31;

// A coefficient's refinements come in the order of their shifts, so scans with the same shift have
// no coefficient in common.
constexpr u32 kRefinedShifts = 13;

// ---- Lossless samples

// One thread decodes a run of pixels in a row, and later predicts as many columns.
constexpr u32 kRunPixels = 8;
constexpr u32 kRowsPerBlock = 4;
constexpr u32 kPredictedRows = 4;  // The rows that a thread predicts in one step.

// ---- Output

constexpr u32 kOutputRunsPerBlock = 2048;

// ---- Descriptions

// Returns whether a decoder that starts in the middle of such a scan reaches the true state.
PIXRUSH_HOST_DEVICE bool self_synchronizes(Coding coding) {
  return coding != Coding::dc_refinement && coding != Coding::ac_refinement;
}

struct Scan {
  u32 frame;
  u32 raw_bytes;
  u32 first_chunk;
  u32 mcus;
  u32 mcus_across;
  u32 mcu_rows;  // An MCU's height in pixels.
  u32 mcus_per_segment;
  u32 segments;
  u32 blocks_per_mcu;
  // The number of blocks after which the tables repeat. States count blocks modulo this number,
  // since an error of a whole cycle has no effect, and so would never correct itself.
  u32 cycle;
  u32 first_pair;
  u32 pairs;
  // Two bits for each block of the MCU give its pair of tables, and its component within the scan.
  u32 block_pairs;
  u32 block_slots;
  u8 slot_components;  // Two bits for each component of the scan give its index in the frame.
  bool ends_file;      // Whether the host has not parsed what follows the scan.
  Coding coding;
  Band band;  // In a sequential scan the band excludes DC.
  u8 predictor;

  Offset<u8> raw;
  Offset<u32> words;  // The unstuffed data, with the first bit highest.
  // A mask for each subsequence of the bytes that start a restart segment.
  Offset<u32> restart_masks;
  Offset<u32> segment_ends;  // The end of each restart segment, in bits.
  Offset<u32> start_bitmap;  // The bits at which a block starts, with the first bit lowest.
  Offset<Subsequence> subsequences;
  Offset<Candidates> candidates;  // One for each run, if the tuning has guesses.
  Offset<u32> seek_index;  // The subsequence in which every kSeekIndexBlocks'th block starts.
  Offset<ResyncTask> resync_queues;  // Two queues, each with a slot for every subsequence.
  Offset<BlockRecord> records;
  Offset<DcSums> carries;  // The sums before each group or, with predictor 1, each row.
  Offset<u32> starts;      // The first bit of each block of a progressive AC scan.

  // Only AC refinements use these.
  u32 component;
  u32 blocks_per_task;  // All blocks, unless restart markers let the scan be split.

  // The kernels write these.
  u32 bits;
  u32 segments_found;
  u32 block_starts;  // This count includes spurious starts in the padding.
  u32 chunks_started;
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
  // Returns the second table of a block's pair, which has no run bias.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 plain_table(u32 block = 0) const {
    return 2 * (first_pair + pair_of(block)) + 1;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool has_dc_differences() const {
    return coding == Coding::sequential || coding == Coding::dc_first;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 raw_subsequences() const {
    return round_up(divide_up(raw_bytes, kSubsequenceBytes), kLineSubsequences);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 chunk_count() const {
    return raw_bytes / (kChunkSubsequences * kSubsequenceBytes) + 1;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 group_count() const { return divide_up(mcus, kGroupMcus); }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 subsequence_count() const {
    return divide_up(bits, kSubsequenceBits);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 row_of(u32 mcu) const {
    return mcu / mcus_across * mcu_rows;
  }
};

// A component's blocks in the MCUs of one scan.
struct ComponentScan {
  u32 scan;
  u8 first_block;
  u8 across;
  u8 down;
};

// The scans that complete a component's blocks once their DC values are known, as indexes into
// Job::component_scans: DC refinements, then first AC scans, then AC refinements.
struct Steps {
  u32 begin;
  u32 first_ac;
  u32 first_refinement;
  u32 end;
};

struct alignas(16) Quantizer {
  // A larger divisor puts any 8-bit block that uses it out of range, and so does this value.
  static constexpr u32 kMaxDivisor = 8192;

  u32 divisors[kBlockSamples];  // The divisors are in zig-zag order.
};

// A component of a frame. `scan` is the scan that has its DC differences.
struct alignas(16) Component {
  u32 quantizer;
  u32 scan;
  u32 frame;
  u32 pair;
  u32 slot;
  u32 blocks_across;  // In a sequential file this includes the blocks that pad an MCU.
  u32 blocks_down;
  u32 mcus_across;
  u32 blocks_per_mcu;
  // The component's part of an MCU: the first block, the size, and 2^16 / size, rounded up.
  u32 first_block;
  u32 across;
  u32 down;
  u32 reciprocal_across;
  u32 reciprocal_down;
  u32 tiles_across;
  u32 reciprocal_tiles_across;  // 2^31 / tiles_across, rounded up.
  u32 tiles;
  Offset<u32> words;
  Offset<BlockRecord> records;
  Offset<DcSums> carries;
  Plane plane;

  // Only progressive and 12-bit files use these.
  Steps steps;
  u32 dc_shift;
  u32 max_slow_symbols;  // The limit at which a task of index_refinements gives up.
  Offset<u64> masks;     // The coefficients of each block that are nonzero so far.
};

// The layouts whose luma goes from its bits to output pixels in one kernel, without a plane.
// With `green_and_blue`, red takes the place of luma, and no colours are converted.
enum class Chroma : u8 { none, full, green_and_blue, half_across, half_both };

struct alignas(16) Frame {
  Planes planes;
  pixel::Output output;
  // Whether decode_pixels handles the layout. That kernel writes upright 8-bit pixels, directly if
  // the output has that form, and otherwise to the workspace, for compose to finish.
  bool fused;
  Chroma chroma;
  pixel::Output upright;
  bool output_is_plane;  // Whether the output serves as the only plane of a lossless file.
};

struct Report {
  // Warnings.
  static constexpr u32 kNoEndMarker = 1 << 0;
  static constexpr u32 kExtraneousBytes = 1 << 1;
  static constexpr u32 kOtherMarker = 1 << 2;
  // Signs of the Cornell encoder in a lossless scan, which check_status() evaluates.
  static constexpr u32 kNonstandardPadding = 1 << 3;
  static constexpr u32 kCategory16 = 1 << 4;
  static constexpr u32 kExtra32768 = 1 << 5;  // The 16 bits after category 16 stand for 32,768.
  // Errors, which leave the image to the CPU engine with libjpeg-turbo's rules for recovery.
  static constexpr u32 kDataEnds = 1 << 6;
  static constexpr u32 kInvalidCode = 1 << 7;
  static constexpr u32 kWrongMarker = 1 << 8;
  static constexpr u32 kOutOfRange = 1 << 9;
  static constexpr u32 kTooSlow = 1 << 10;
  static constexpr u32 kBlocksMissing = 1 << 11;  // An invalid code also causes this.

  u32 flags;
  u32 first_bad_row;
};

// ---- One launch of each kernel, for any number of images

// How the search for block starts is divided among threads.
struct Speculation {
  u32 run_subsequences;  // The subsequences whose block starts one thread finds.
  // The states from which find_candidates() starts in each run. With 0, speculative_decode() takes
  // its place, and a run is whole lines.
  u32 guesses;
};

struct Tuning {
  Speculation speculation;
  u32 tiles_per_warp;
  bool launches_overlap;  // Whether each stage may be launched before its predecessor ends.
};

constexpr u32 kSpeculativeThreads = 128;

// The task lists of the kernels.
template <class List>
struct TaskLists {
  // The items of these lists are scans.
  List chunks;
  List speculations;
  List guesses;
  List choices;
  List groups;
  List first_columns;
  List differences;
  List predictions;
  // The items of these lists are components, except in `refinement_steps`.
  List bands;
  List refinements;
  // The items here are steps, of the components whose refinements cannot be pipelined.
  List refinement_steps[kRefinedShifts];
  List plane_tiles;
  List pixel_tiles;
  List multi_scan_plane_tiles;
  List multi_scan_pixel_tiles;
  List tiles_12bit;
  // The items of these lists are frames.
  List strips;
  List output_planes;
};

struct Job : TaskLists<gpu::TaskList> {
  gpu::Workspace workspace;
  Tuning tuning;
  Offset<HuffmanSpec> specs;
  Offset<SymbolTable> symbol_tables;
  Offset<SkipTable> skip_tables;
  Offset<CoefficientTable> coefficient_tables;  // One for each pair.
  Offset<Quantizer> quantizers;
  Offset<Scan> scans;
  Offset<ComponentScan> component_scans;
  Offset<Component> components;
  Offset<Frame> frames;
  Offset<Report> reports;
  Offset<u64> chunk_statuses;
  u32 pair_count;
  u32 max_pairs;  // The most pairs that any scan has.
  u32 scan_count;

  template <class T>
  PIXRUSH_HOST_DEVICE T* operator[](Offset<T> offset) const {
    return workspace[offset];
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE gpu::Workspace planes_memory(const Frame& frame) const {
    return frame.output_is_plane ? gpu::Workspace{frame.output.memory(workspace)} : workspace;
  }
};

// The stages in the order in which they run. Each stage has its own file.
PIXRUSH_NEEDS_CUDA(void prepare_scans(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void speculative_decode(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void find_candidates(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void choose_candidates(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void resynchronize(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void index_blocks(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void index_bands(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void index_refinements(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void decode_differences(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void predict_samples(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void decode_planes(const Job& job, Stream stream));
// `has_rare_layouts` says whether any file is RGB, or any output has a plane for each channel.
PIXRUSH_NEEDS_CUDA(void decode_pixels(const Job& job, bool has_rare_layouts, Stream stream));
PIXRUSH_NEEDS_CUDA(void compose(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void fill_output_planes(const Job& job, Stream stream));

}  // namespace pixrush::jpeg
