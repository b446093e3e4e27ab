#include "support/samples.hpp"

#include <cmath>

#include "core/samples.hpp"
#include "core/views.hpp"

namespace pixrush::test {
namespace {

constexpr u8 kPaddingByte = 0xA5;

size_t index_of(const Samples& samples, int x, int y, int channel) {
  return (static_cast<size_t>(y) * samples.width + x) * samples.channels + channel;
}

File padded_rows(const Samples& samples, size_t offset_bytes, size_t pitch_bytes) {
  const size_t row_bytes = samples.view().row_bytes();
  File padded(offset_bytes + (samples.height - 1) * pitch_bytes + row_bytes, kPaddingByte);
  for (int y = 0; y < samples.height; ++y) {
    std::copy_n(&samples.bytes[y * row_bytes], row_bytes, &padded[offset_bytes + y * pitch_bytes]);
  }
  return padded;
}

ImageView with_padding(ImageView view, int padding) {
  view.pitch_bytes += static_cast<std::ptrdiff_t>(padding * size_of(view.dtype));
  return view;
}

}  // namespace

Samples::Samples(int image_width, int image_height, int image_channels, DType image_dtype)
    : width(image_width), height(image_height), channels(image_channels), dtype(image_dtype) {
  bytes.resize(view().packed_bytes());
}

Samples::Samples(const Image& image, Stream stream)
    : Samples(image.view().width, image.view().height, image.channels(), image.dtype()) {
  std::memcpy(bytes.data(), image.copy(Device::cpu(), stream).data(), bytes.size());
}

double Samples::at(int x, int y, int channel) const {
  return with_sample_type(dtype, [&]<class Sample>(Sample sample) {
    std::memcpy(&sample, &bytes[index_of(*this, x, y, channel) * sizeof sample], sizeof sample);
    return to_float(sample);
  });
}

void Samples::set(int x, int y, int channel, double value) {
  with_sample_type(dtype, [&]<class Sample>(Sample sample) {
    sample = from_float<Sample>(static_cast<float>(is_floating(dtype) ? value : std::rint(value)));
    std::memcpy(&bytes[index_of(*this, x, y, channel) * sizeof sample], &sample, sizeof sample);
  });
}

Samples noise(Random& random, int width, int height, int channels, DType dtype) {
  Samples samples(width, height, channels, dtype);
  if (!is_floating(dtype)) {
    std::ranges::generate(samples.bytes, [&] { return random.bits(); });
    return samples;
  }
  for (int y = 0; y < height; ++y) {
    for (int i = 0; i < width * channels; ++i) {
      samples.set(i / channels, y, i % channels, random.bits() * 0x1p-32);
    }
  }
  return samples;
}

int mirrored(int position, int size) {
  while (size > 1 && (position < 0 || position >= size)) {
    position = position < 0 ? -position : 2 * size - 2 - position;
  }
  return size > 1 ? position : 0;
}

testing::AssertionResult within(const Samples& actual, const Samples& expected, double tolerance) {
  if (!same_shape(actual.view(), expected.view())) {
    return testing::AssertionFailure() << "the image is " << shape_of(actual.view()) << ", and not "
                                       << shape_of(expected.view());
  }
  if (actual.bytes == expected.bytes) {
    return testing::AssertionSuccess();
  }
  for (int y = 0; y < actual.height; ++y) {
    for (int i = 0; i < actual.width * actual.channels; ++i) {
      const auto [x, channel] = std::div(i, actual.channels);
      const double found = actual.at(x, y, channel);
      const double wanted = expected.at(x, y, channel);
      if (!(std::abs(found - wanted) <= tolerance) && bits_as<u64>(found) != bits_as<u64>(wanted)) {
        return testing::AssertionFailure()
               << "channel " << channel << " at (" << x << ", " << y << ") of "
               << shape_of(actual.view()) << " is " << found << ", and not " << wanted;
      }
    }
  }
  return tolerance > 0 ? testing::AssertionSuccess()
                       : testing::AssertionFailure() << "zeros differ in their signs";
}

OnGpu::OnGpu(const Samples& samples, int offset, int padding)
    : view_(with_padding(samples.view(), padding)),
      offset_bytes_(offset * size_of(samples.dtype)),
      buffer_(gpu::MemoryKind::device, padded_rows(samples, offset_bytes_, view_.pitch_bytes)) {
  view_.data = buffer_.data() + offset_bytes_;
}

Samples OnGpu::content() const {
  gpu::driver::synchronize_device();
  const File padded = buffer_.content();
  Samples samples(view_.width, view_.height, view_.channels, view_.dtype);
  for (int y = 0; y < view_.height; ++y) {
    std::copy_n(&padded[offset_bytes_ + y * view_.pitch_bytes], view_.row_bytes(),
                &samples.bytes[y * view_.row_bytes()]);
  }
  EXPECT_TRUE(padded == padded_rows(samples, offset_bytes_, view_.pitch_bytes))
      << "something was written between the rows";
  return samples;
}

}  // namespace pixrush::test
