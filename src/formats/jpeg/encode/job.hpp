// What the host tells the encoder's kernels, and what they leave for each other.
// docs/architecture.md follows one image through them.
#pragma once

#include "codec/file_report.hpp"
#include "formats/jpeg/encode/codes.hpp"
#include "formats/jpeg/encode/tree.hpp"
#include "gpu/device/offset.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixel/placement.hpp"
#include "pixrush/device.hpp"

namespace pixrush::jpeg::encoder {

using gpu::Offset;
using Report = gpu::FileReport;

// A warp codes a run of MCUs in passes. In a pass each lane has one block, of as many whole MCUs as
// fit. All runs but an image's first start one MCU early, for the DC values there.
constexpr u32 kRunsPerTask = 4;
// In a lossless file an MCU is a pixel, and a lane has this many samples in a pass. Runs do not
// overlap, and no pass crosses a restart marker.
constexpr u32 kSamplesPerLane = 32;

// The bits of one pass, or of as much of it as lies in one restart interval.
struct alignas(16) Piece {
  static constexpr u32 kNowhere = 0xFFFFFFFF;

  u32 first_word;  // In the arena, or nowhere if that was full. Ones fill the last word.
  u16 bits;
  u8 tail;    // The last eight of them.
  u8 marker;  // The code of the marker that follows, or 0.
  // The earlier bits that share a byte with its first. A byte belongs to the piece in which it
  // ends.
  u16 lead;
  u16 lead_bits;
  u32 place;  // At first its stuffed size in bytes, and then where it starts in the scan.
};

// The pixels of an image. Their channels are the file's, unless they are converted.
struct Samples {
  const u8* data;  // Or null, and they are at `staged`.
  Offset<u8> staged;
  std::ptrdiff_t pitch_bytes;
  std::ptrdiff_t pixel_stride_bytes;
  std::ptrdiff_t channel_stride_bytes;
  // Whole words may be read around eight pixels that start in this range, counted from `data`.
  std::ptrdiff_t safe_start;
  size_t safe_bytes;
  std::ptrdiff_t alpha_offset_bytes;  // From a pixel's first sample, if there is a background.
  u32 width;
  u32 height;
  pixel::Background background;  // In the order of the channels.

  bool is_wide;  // Whether a sample has two bytes.
  bool is_subsampled;
  bool converts;  // From RGB to YCbCr.
  bool blue_first;
  bool is_plain;  // Whether it converts, pixels are three bytes each, and rows go forward.
  bool aligned;   // Whether each row of each plane starts on a multiple of 8 bytes.
};

// Reading eight pixels by whole words goes this far before and after their first byte.
constexpr u32 kBytesReadBefore = 3;
constexpr u32 kBytesReadAfter = 8 * 4 + 4;

// A component as its file has it. The rest tells where its samples are, if they are subsampled
// already.
struct Component {
  enum class Access : u8 {
    bytes,
    words,  // Rows start on multiples of 8 bytes.
    pairs,  // So do those of Cb and Cr, which lie between each other.
  };

  u32 width;
  u32 height;
  u8 across;  // Its blocks in an MCU.
  u8 down;
  Access access;
  std::ptrdiff_t offset_bytes;  // From the image's data.
  std::ptrdiff_t pitch_bytes;
  std::ptrdiff_t step_bytes;
};

// One of an MCU's blocks, and its place among those of its component.
struct alignas(4) BlockRole {
  u8 component;
  u8 column;
  u8 row;
};

struct alignas(16) Frame {
  Samples samples;
  u8 components;
  u8 across;  // An MCU's size in blocks. Only subsampled planes have more than one of chroma.
  u8 down;
  u8 precision;
  u8 table_pairs;    // Chroma has its own. A lossless file has just the first DC table.
  u8 fitted_tables;  // Those that are made on the GPU.
  u8 quantizer_slots[kMaxComponents];
  u32 blocks_per_mcu;
  u32 mcus_across;
  u32 over_mcus_across;  // 2^32 - 1 divided by it.
  u32 mcus;
  u32 mcus_per_pass;
  u32 passes_per_run;
  u32 piece_count;
  u32 pieces_per_task;
  Offset<Piece> pieces;
  // Tables that are to be optimised start as zeros, and hold counts before they hold codes.
  Offset<SymbolTables> codes;
  // All that comes before the scan. Tables made on the GPU go in at `tables_at`.
  Offset<u8> head;
  u32 head_bytes;
  u32 tables_at;
  Offset<TableSegment> table_segments;
  Component planes[kMaxComponents];
  BlockRole roles[kMaxBlocksPerMcu];
};

// For each coefficient, column by column, a little over the inverse of its divisor.
struct alignas(16) Reciprocals {
  // The spare ones put each table in other banks of shared memory.
  float of[kMaxComponents][kBlockSamples + 4];
};

// How much of each has been asked for. Both start at zero.
struct Claims {
  u64 arena_words;
  u64 file_bytes;
};

struct Job {
  gpu::Workspace workspace;
  Offset<Frame> frames;
  u32 frame_count;
  gpu::TaskList tasks;
  Offset<Reciprocals> reciprocals;
  u32 restart_interval;
  int predictor;          // 0 for lossy files.
  bool has_alpha;         // Whether any frame is laid on a background.
  Offset<u32> used_bits;  // For each lossless frame. They start at zero.

  Offset<Claims> claims;
  Offset<u32> arena;
  u32 arena_words;
  Offset<u8> files;
  u32 file_bytes;
  Offset<u32> scan_starts;  // For each frame: among the files, or Piece::kNowhere.
  Report* reports;

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_lossless() const { return predictor != 0; }
};

// In the order in which they run. The first two are for optimised tables.
PIXRUSH_NEEDS_CUDA(void count_symbols(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void optimize_tables(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void code_blocks(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void assemble_files(const Job& job, Stream stream));
// For lossless files, in place of the first and the third.
PIXRUSH_NEEDS_CUDA(void count_differences(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void code_differences(const Job& job, Stream stream));

}  // namespace pixrush::jpeg::encoder
