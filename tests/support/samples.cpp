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

// Calls copy(sample in the images, sample in their rows) for each sample.
template <class Images, class Rows, class Copy>
void for_each_sample(Images& images, Rows& rows, bool is_planar, const Copy& copy) {
  const size_t sample_bytes = size_of(rows.dtype);
  auto* in_rows = rows.bytes.data();
  for (auto& image : images) {
    const size_t planes = is_planar ? image.channels : 1;
    for (size_t plane = 0; plane < planes; ++plane) {
      for (size_t at = plane * sample_bytes; at < image.bytes.size(); at += planes * sample_bytes) {
        copy(&image.bytes[at], in_rows, sample_bytes);
        in_rows += sample_bytes;
      }
    }
  }
}

// Returns the rows of all images, or of all their planes, as one image of one channel.
Samples joined_rows(const std::vector<Samples>& images, bool is_planar) {
  const Samples& first = images.front();
  const int planes = is_planar ? first.channels : 1;
  Samples rows(first.width * first.channels / planes,
               first.height * planes * static_cast<int>(images.size()), 1, first.dtype);
  for_each_sample(images, rows, is_planar,
                  [](const u8* from, u8* to, size_t bytes) { std::copy_n(from, bytes, to); });
  return rows;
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

ArrayLayout ArrayLayout::any(Random& random) {
  const bool is_planar = random.one_in(3);
  return random.one_in(2) ? ArrayLayout{is_planar}
                          : ArrayLayout{is_planar, random.between(0, 19), random.between(0, 5)};
}

ArrayOnGpu::ArrayOnGpu(const std::vector<Samples>& images, const ArrayLayout& layout)
    : is_planar_(layout.is_planar),
      rows_(joined_rows(images, is_planar_), layout.offset, layout.padding) {
  ImageView view = images.front().view();
  view.data = rows_.view().data;
  view.pitch_bytes = rows_.view().pitch_bytes;
  std::ptrdiff_t image_bytes = view.height * view.pitch_bytes;
  if (is_planar_) {
    view.pixel_stride_bytes = view.channel_stride_bytes;
    view.channel_stride_bytes = image_bytes;
    image_bytes *= view.channels;
  }
  for (; views_.size() < images.size(); view = moved_by(view, image_bytes)) {
    views_.push_back(view);
  }
}

std::vector<Samples> ArrayOnGpu::content() const {
  const ImageView& view = views_.front();
  std::vector<Samples> images(views_.size(), {view.width, view.height, view.channels, view.dtype});
  const Samples rows = rows_.content();
  for_each_sample(images, rows, is_planar_,
                  [](u8* to, const u8* from, size_t bytes) { std::copy_n(from, bytes, to); });
  return images;
}

testing::AssertionResult engines_agree(Random& random, const std::vector<Samples>& images,
                                       std::optional<Mode> mode, const ImageCall& call) {
  const ArrayOnGpu in(images, ArrayLayout::any(random));
  ImageList list;
  for (const ImageView& view : in.views()) {
    list.add(view, mode);
  }
  std::vector<Samples> expected;
  std::vector<Samples> blanks;
  const Batch by_cpu = call(list, {.device = Device::cpu(), .engine = Engine::cpu});
  for (size_t i = 0; i < images.size(); ++i) {
    const Samples& made = expected.emplace_back(by_cpu[i]);
    blanks.push_back(noise(random, made.width, made.height, made.channels, made.dtype));
  }
  ArrayLayout layout = ArrayLayout::any(random);
  layout.is_planar = layout.is_planar && blanks.front().channels > 1;
  const ArrayOnGpu out(blanks, layout);
  if (call(list, {.out = out.views()})[0].engine() != Engine::cuda) {
    return testing::AssertionFailure() << "the kernels did not run";
  }
  const std::vector<Samples> actual = out.content();
  for (size_t i = 0; i < images.size(); ++i) {
    if (testing::AssertionResult result = within(actual[i], expected[i]); !result) {
      return result << ", in result " << i << " from " << shape_of(images[i].view());
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace pixrush::test
