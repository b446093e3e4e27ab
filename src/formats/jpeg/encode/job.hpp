// The parameters of the encoder's kernels, and the data that passes between them.
// docs/architecture.md follows one image through the kernels.
#pragma once

#include "codec/file_report.hpp"
#include "formats/jpeg/encode/codes.hpp"
#include "gpu/device/offset.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "pixel/placement.hpp"
#include "pixrush/device.hpp"

namespace pixrush::jpeg::encoder {

using gpu::Offset;
using Report = codec::FileReport;

// A warp codes a run of MCUs in passes. A pass has as many whole MCUs as fit, with a lane for each
// block. All runs but an image's first start one MCU early, to get the DC predictions.
constexpr u32 kRunsPerTask = 4;
// In a lossless file an MCU is a pixel, and a lane has this many samples in a pass. Runs do not
// overlap, and no pass crosses a restart marker.
constexpr u32 kSamplesPerLane = 32;

// The bits of one pass, or of the part of a pass that lies in one restart interval.
struct alignas(16) Fragment {
  static constexpr u32 kUnallocated = 0xFFFFFFFF;

  // The index in the arena, or kUnallocated if the arena was full. Ones pad the last word.
  u32 first_word;
  u16 bits;
  u8 tail;    // The last eight bits.
  u8 marker;  // The code of the marker that follows, or 0.
  // The earlier bits that share a byte with the fragment's first bit. A byte belongs to the
  // fragment in which it ends.
  u16 lead;
  u16 lead_bits;
  u32 offset;  // The stuffed size in bytes at first, and then the offset in the scan.
};

// The pixels of an image. Their channels are the file's components, unless they are converted.
struct Samples {
  const u8* data;  // If this is null, the pixels are at `staged`.
  Offset<u8> staged;
  std::ptrdiff_t pitch_bytes;
  std::ptrdiff_t pixel_stride_bytes;
  std::ptrdiff_t channel_stride_bytes;
  // Whole words may be read around eight pixels that start in this range, counted from `data`.
  std::ptrdiff_t safe_start;
  size_t safe_bytes;
  // The offset from a pixel's first sample, if there is a background.
  std::ptrdiff_t alpha_offset_bytes;
  u32 width;
  u32 height;
  pixel::Background background;  // The colour is in the order of the channels.

  bool is_wide;  // Whether a sample has two bytes.
  bool is_subsampled;
  bool converts;  // Whether RGB is converted to YCbCr.
  bool blue_first;
  // Whether pixels are converted and have three bytes each, and rows run forward.
  bool is_packed_rgb;
  bool aligned;  // Whether each row of each plane starts on a multiple of 8 bytes.
};

// Reading eight pixels by whole words reaches this far before and after their first byte.
constexpr u32 kBytesReadBefore = 3;
constexpr u32 kBytesReadAfter = 8 * 4 + 4;

// A component of the file. The fields from `access` on locate samples that are already subsampled.
struct Component {
  enum class Access : u8 {
    bytes,
    words,  // Rows start on multiples of 8 bytes.
    pairs,  // The rows of interleaved Cb and Cr start on multiples of 8 bytes.
  };

  u32 width;
  u32 height;
  u8 across;  // The component's size in an MCU, in blocks.
  u8 down;
  Access access;
  std::ptrdiff_t offset_bytes;  // The offset from the image's data.
  std::ptrdiff_t pitch_bytes;
  std::ptrdiff_t step_bytes;
};

// A block of an MCU, and its position among the blocks of its component.
struct alignas(4) McuBlock {
  u8 component;
  u8 column;
  u8 row;
};

struct alignas(16) Frame {
  Samples samples;
  u8 components;
  // An MCU's size in blocks. Only subsampled planes can have several blocks of a chroma component.
  u8 across;
  u8 down;
  u8 precision;
  u8 table_pairs;       // Chroma has a separate pair. A lossless file has just the first DC table.
  u8 optimized_tables;  // The number of tables that are built on the GPU.
  u8 quantizer_slots[kMaxComponents];
  u32 blocks_per_mcu;
  u32 mcus_across;
  u32 reciprocal_mcus_across;  // (2^32 - 1) / mcus_across.
  u32 mcus;
  u32 mcus_per_pass;
  u32 passes_per_run;
  u32 fragment_count;
  u32 fragments_per_task;
  Offset<Fragment> fragments;
  // Tables that are to be optimised start as zeros, and hold counts before they hold codes.
  Offset<SymbolTables> codes;
  // The segments before the scan. Tables built on the GPU are inserted at `tables_offset`.
  Offset<u8> header;
  u32 header_bytes;
  u32 tables_offset;
  Offset<TableSegment> table_segments;
  Component planes[kMaxComponents];
  McuBlock mcu_blocks[kMaxBlocksPerMcu];
};

// The reciprocal of each coefficient's divisor, slightly too large, in column-major order.
struct alignas(16) Reciprocals {
  // The padding puts each table in different banks of shared memory.
  float of[kMaxComponents][kBlockSamples + 4];
};

// The amounts that have been requested of the arena and of the files' buffer. Both start at zero.
struct Allocators {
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
  int predictor;          // The predictor is 0 for lossy files.
  bool has_alpha;         // Whether any frame is composited on a background.
  Offset<u32> used_bits;  // The OR of the samples of each lossless frame, initially zero.

  Offset<Allocators> allocators;
  Offset<u32> arena;
  u32 arena_words;
  Offset<u8> files;
  u32 file_bytes;
  // The offset of each frame's scan in `files`, or Fragment::kUnallocated.
  Offset<u32> scan_starts;
  Report* reports;

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_lossless() const { return predictor != 0; }
};

// The stages in the order in which they run. Only optimised tables need the first two.
PIXRUSH_NEEDS_CUDA(void count_symbols(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void optimize_tables(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void code_blocks(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void assemble_files(const Job& job, Stream stream));
// Lossless files use these in place of count_symbols and code_blocks.
PIXRUSH_NEEDS_CUDA(void count_differences(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void code_differences(const Job& job, Stream stream));

}  // namespace pixrush::jpeg::encoder
