// The data that the host gives the TIFF decoder's kernels. Each scheme's kernels leave the rows of
// each chunk in the workspace. place_rows then gathers the region, and compose converts that if it
// is not yet the output.
#pragma once

#include "deflate/job.hpp"
#include "formats/tiff/parse/tags.hpp"
#include "pixel/placement.hpp"
#include "pixel/sample_format.hpp"

namespace pixrush::tiff {

using gpu::Offset;

// One thread block decodes the LZW segments that start within this many bytes of a chunk. A segment
// is the codes between two clear codes.
constexpr u32 kSpanBytes = 64 << 10;
// The kernels read this many bytes past a chunk's compressed data.
constexpr u32 kDataPaddingBytes = 8;
// One lane of place_rows has as many whole pixels as fit this many bytes. The odd number of words
// keeps the lanes in different banks.
constexpr u32 kLaneBytes = 60;
constexpr u32 kMaxChunkSamples = 32;
constexpr u32 kRowsPerBlock = 4;

struct Span {
  u32 first_bit;  // This is 0 if the chunk's codes end before the span.
  u32 bytes;      // The decoded size, which saturates at the chunk's.
};

struct alignas(16) ChunkJob {
  static constexpr u32 kNoStream = ~0U;

  Offset<u8> data;  // This and `rows` are aligned to 16 bytes.
  Offset<u8> rows;
  u32 data_bytes;
  u32 decoded_bytes;
  u32 row_bytes;  // This is 0 for a chunk that the file leaves out, whose samples are zeros.
  u32 frame;
  u32 stream;  // The index among the zlib streams.
  u32 first_span;
  u32 spans;
  // The rectangle of the chunk that the region shows, and where its first sample goes there.
  u32 left;
  u32 top;
  u32 width;
  u32 height;
  size_t region_bytes_before;
};

// How a stored sample becomes one of the region's, which may be twice as wide.
enum class Widening : u8 { none, signed_byte, half };

// One image.
struct alignas(16) Frame {
  u8* output;  // The region goes here, or to `region` if this is null.
  Offset<u8> region;
  size_t pitch_bytes;
  u32 pixel_stride_bytes;
  u32 chunk_samples;
  u32 sample_bytes;  // The size of a stored sample.
  Widening widening;
  Predictor predictor;
  bool swaps_bytes;

  // Only compose uses the remaining members.
  bool has_palette;
  bool inverts_inks;
  pixel::SampleFormat format;
  pixel::Output composed;
  Offset<u32> palette;
};

// The flags of one image, besides those of flate::Report.
struct Status {
  static constexpr u32 kTooLittleData = flate::Report::kTooLittleData;
  static constexpr u32 kTooSlow = flate::Report::kTooSlow;
  static constexpr u32 kNoClearCode = flate::Report::kFirstCallerFlag;

  u32 flags;
};

// The item of each task is a chunk, but for `strips`, where it is a frame.
template <class List>
struct TaskLists {
  List streams;      // Each chunk with deflate.
  List long_lzw;     // Each chunk that has several spans.
  List early_spans;  // All spans but each chunk's last.
  List spans;
  List packbits;
  List row_groups;
  List strips;
};

// One launch of each kernel serves any number of images.
struct Job : TaskLists<gpu::TaskList> {
  gpu::Workspace workspace;
  Offset<ChunkJob> chunks;
  Offset<Frame> frames;
  Offset<Span> span_records;
  Offset<flate::Report> stream_reports;
  Offset<Status> statuses;

  template <class T>
  PIXRUSH_HOST_DEVICE T* operator[](Offset<T> offset) const {
    return workspace[offset];
  }
};

PIXRUSH_NEEDS_CUDA(void pad_streams(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void decode_lzw(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void decode_packbits(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void place_rows(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void compose(const Job& job, Stream stream));

}  // namespace pixrush::tiff
