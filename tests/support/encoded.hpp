// What an encode is given, and what it should make of that.
#pragma once

#include "support/buffer.hpp"
#include "support/jpeg_files.hpp"

namespace pixrush::test {

// What libjpeg-turbo writes for these options, of which it takes the first EXIF and ICC.
File reference_jpeg(const bench::Canvas& canvas, const EncodeOptions& options);

// Names the first byte that differs, or gives the entry's error.
testing::AssertionResult holds(const EncodedBatch& batch, size_t index, const File& expected);
testing::AssertionResult failed_with(const EncodedBatch& batch, size_t index, ErrorKind kind,
                                     std::string_view cause = {});

// How a picture lies in memory.
struct Arrangement {
  gpu::MemoryKind memory = gpu::MemoryKind::device;
  bool planar = false;
  bool alpha = false;       // It is opaque. Not for CMYK.
  bool blue_first = false;  // For colour without alpha.
  int first_byte = 0;       // On the GPU it counts samples, which must be aligned there.
  int row_gap_samples = 0;
  int pixel_gap_samples = 0;
  // Each is stored backward, and read with a negative stride.
  bool flip_rows = false;
  bool flip_pixels = false;
  bool flip_channels = false;
};

Arrangement random_arrangement(Random& random);

// A picture in an allocation that ends with its last sample.
class Arranged {
 public:
  Arranged(const bench::Canvas& canvas, const Arrangement& arrangement);
  // With just these channels. Only on the host may the first byte be misaligned.
  Arranged(const Pixels& pixels, DType dtype, Mode mode, const Arrangement& arrangement);

  void add_to(ImageList& list, std::optional<int> bits = {},
              const PlaneGeometry& geometry = {}) const {
    list.add(view_, mode_, bits, geometry);
  }

 private:
  void lay_out(const Pixels& pixels, const Arrangement& arrangement);

  ImageView view_;
  Mode mode_ = Mode::rgb;
  std::unique_ptr<Buffer> buffer_;
};

}  // namespace pixrush::test
