// The data that the host gives the PNG decoder's kernels. join_chunks runs before the kernels of
// deflate/, and unfilter and compose run after them. Image i is zlib stream i.
#pragma once

#include "deflate/job.hpp"
#include "formats/png/format.hpp"
#include "pixel/placement.hpp"

namespace pixrush::png {

using gpu::Offset;

constexpr u32 kSliceBytes = 8192;

// The part of an IDAT chunk that one warp copies to the zlib stream.
struct alignas(16) Slice {
  Offset<u8> from;
  Offset<u8> to;
  u16 bytes;
  bool ends_stream;
  u32 slices_before;  // The number of earlier slices in the chunk.
  u32 bytes_after;    // The number of later bytes in the chunk's data.
  u32 residue;  // A chunk's CRC accumulates in its first slice, and ends as 0 if it is correct.
};

// A warp unfilters a band of rows. Its first lane supplies the row above the band.
constexpr u32 kBandRows = 31;
// A lane handles its row in fragments of this size: whole vectors, and whole pixels of any size.
constexpr u32 kFragmentBytes = 48;

// A fragment of a band's last row, which the next band reads. The low half of each word has four
// bytes of the row, and the high half is 1 once they are written.
struct Boundary {
  u64 words[kFragmentBytes / sizeof(u32)];
};

// The rows of an image, or of one of its Adam7 passes.
struct Pass {
  Offset<u8> filtered;
  u8* output;  // The unfiltered rows go here, or to `samples` if this is null.
  Offset<u8> samples;
  size_t pitch_bytes;
  Offset<Boundary> boundaries;
  u32 row_bytes;
  u32 rows;
  u32 pixel_bytes;
  u32 fragments;  // The even number of steps that takes a band's last lane to the end of its row.
  u32 frame;
  bool is_first;  // An image's first pass always has pixels.
};

// One image.
struct alignas(16) Frame {
  Shape shape;
  Mode mode;  // The mode of the expanded samples.
  pixel::Output output;
  Offset<u32> palette;
  bool has_palette;
  u32 first_slice;
  u32 slice_count;
  u32 first_pass;  // Passes without pixels have entries too.
};

// The report of an image's zlib stream, with more flags.
struct Report : flate::Report {
  // Warnings.
  static constexpr u32 kExtraBytes = kFirstCallerFlag;
  static constexpr u32 kWrongExtraCrc = kFirstCallerFlag << 1;
  // Errors.
  static constexpr u32 kWrongCrc = kFirstCallerFlag << 2;
  static constexpr u32 kInvalidFilter = kFirstCallerFlag << 3;
};
static_assert(sizeof(Report) == sizeof(flate::Report));

// One launch of each kernel serves any number of images.
struct Job {
  gpu::Workspace workspace;
  Offset<Slice> slices;
  Offset<Frame> frames;
  Offset<Pass> passes;
  Offset<flate::Report> reports;
  Offset<u32> bands_started;  // This counter and the passes' boundaries start as zeros.
  gpu::TaskList bands;        // The item of each task is a pass.
  gpu::TaskList strips;       // The item of each task is a frame.
  u32 slice_count;

  template <class T>
  PIXRUSH_HOST_DEVICE T* operator[](Offset<T> offset) const {
    return workspace[offset];
  }
};

PIXRUSH_NEEDS_CUDA(void join_chunks(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void unfilter(const Job& job, Stream stream));
PIXRUSH_NEEDS_CUDA(void compose(const Job& job, Stream stream));

}  // namespace pixrush::png
