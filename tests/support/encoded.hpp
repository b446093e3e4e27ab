// Inputs and reference outputs for the encoders' tests.
#pragma once

#include "support/buffer.hpp"
#include "support/jpeg_files.hpp"

namespace pixrush::test {

// Returns the file that libjpeg-turbo writes for these options. Only the first EXIF, XMP and ICC
// entries are used.
File reference_jpeg(const bench::Canvas& canvas, const EncodeOptions& options);

// Compares an entry's bytes. A failure gives the first byte that differs, or the entry's error.
testing::AssertionResult has_bytes(const EncodedBatch& batch, size_t index, const File& expected);
testing::AssertionResult failed_with(const EncodedBatch& batch, size_t index, ErrorKind kind,
                                     std::string_view cause = {});

// The layout of an image in memory.
struct MemoryLayout {
  gpu::MemoryKind memory = gpu::MemoryKind::device;
  bool planar = false;
  bool alpha = false;       // Adds an opaque alpha channel, except to CMYK.
  bool blue_first = false;  // Applies only to colour images without alpha.
  int first_byte = 0;       // In GPU memory this counts samples, which must be aligned there.
  int row_gap_samples = 0;
  int pixel_gap_samples = 0;
  // A flipped axis is stored backward, and read with a negative stride.
  bool flip_rows = false;
  bool flip_pixels = false;
  bool flip_channels = false;
};

MemoryLayout random_memory_layout(Random& random);

// A copy of an image in a given layout, in an allocation that ends with its last sample.
class StridedImage {
 public:
  StridedImage(const bench::Canvas& canvas, const MemoryLayout& layout);
  // This constructor adds no alpha channel. The first byte may be misaligned only on the host.
  StridedImage(const Pixels& pixels, DType dtype, Mode mode, const MemoryLayout& layout);

  void add_to(ImageList& list, std::optional<int> bits = {},
              const PlaneGeometry& geometry = {}) const {
    list.add(view_, mode_, bits, geometry);
  }

 private:
  void lay_out(const Pixels& pixels, const MemoryLayout& layout);

  ImageView view_;
  Mode mode_ = Mode::rgb;
  std::unique_ptr<Buffer> buffer_;
};

}  // namespace pixrush::test
