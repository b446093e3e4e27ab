// Images of any type on the host, for the operators' tests.
#pragma once

#include "support/buffer.hpp"
#include "support/random.hpp"

namespace pixrush::test {

struct Samples {
  Samples(int image_width, int image_height, int image_channels, DType image_dtype);
  // Copies an image from any device.
  explicit Samples(const Image& image, Stream stream = nullptr);

  [[nodiscard]] double at(int x, int y, int channel) const;
  // For integer types the value is rounded, with ties to even, and saturated.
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

// Integer samples cover their whole range, and floating-point samples 0 to 1.
Samples noise(Random& random, int width, int height, int channels, DType dtype);

// Reflects a position into a side of this size, as OpenCV's default border does.
int mirrored(int position, int size);

// Compares two images. A failure gives the first sample that exceeds the tolerance. With no
// tolerance the bits must be the same.
testing::AssertionResult within(const Samples& actual, const Samples& expected,
                                double tolerance = 0);

// A copy of an image in a GPU allocation that ends with the last sample. The image starts `offset`
// samples into the allocation, and has `padding` samples between its rows.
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

// How ArrayOnGpu lays out its images. The offset and the padding are those of OnGpu.
struct ArrayLayout {
  bool is_planar = false;
  int offset = 0;
  int padding = 0;

  // Half of these layouts are packed and aligned.
  static ArrayLayout any(Random& random);
};

// Copies of images of one shape in one GPU allocation, with the channels last or first.
class ArrayOnGpu {
 public:
  ArrayOnGpu(const std::vector<Samples>& images, const ArrayLayout& layout);

  [[nodiscard]] const std::vector<ImageView>& views() const { return views_; }
  // Fails the test if anything between the rows has changed.
  [[nodiscard]] std::vector<Samples> content() const;

 private:
  bool is_planar_;
  OnGpu rows_;
  std::vector<ImageView> views_;
};

using ImageCall = std::function<Batch(const ImageList&, const RunOptions&)>;

// Compares the CPU engine with the kernels, which get the images and outputs in random layouts.
testing::AssertionResult engines_agree(Random& random, const std::vector<Samples>& images,
                                       std::optional<Mode> mode, const ImageCall& call);

}  // namespace pixrush::test
