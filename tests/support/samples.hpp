// Images of any type on the host, for the operators' tests.
#pragma once

#include "support/buffer.hpp"
#include "support/random.hpp"

namespace pixrush::test {

struct Samples {
  Samples(int image_width, int image_height, int image_channels, DType image_dtype);
  // From any device.
  explicit Samples(const Image& image, Stream stream = nullptr);

  [[nodiscard]] double at(int x, int y, int channel) const;
  // Integers round to even, and saturate.
  void set(int x, int y, int channel, double value);
  [[nodiscard]] ImageView view() const {
    return {const_cast<u8*>(bytes.data()), width, height, channels, dtype};
  }

  int width;
  int height;
  int channels;
  DType dtype;
  File bytes;
};

// Integers have their whole range, and the others 0 to 1.
Samples noise(Random& random, int width, int height, int channels, DType dtype);

// A place outside a side of this size, reflected as by OpenCV's default border.
int mirrored(int place, int size);

// Names the first sample that is further off. With no tolerance the bits must be the same.
testing::AssertionResult within(const Samples& actual, const Samples& expected,
                                double tolerance = 0);

// A copy in GPU memory of its own, which ends with the last sample. Its start and its rows are
// shifted by so many samples.
class OnGpu {
 public:
  explicit OnGpu(const Samples& samples, int offset = 0, int padding = 0);

  [[nodiscard]] const ImageView& view() const { return view_; }
  // Fails the test if anything between the rows has changed.
  [[nodiscard]] Samples content() const;

 private:
  ImageView view_;
  size_t offset_bytes_;
  Buffer buffer_;
};

}  // namespace pixrush::test
