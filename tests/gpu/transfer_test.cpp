// Tests uploads, downloads and outputs with any strides.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <deque>

#include "support/buffer.hpp"
#include "support/jpeg_files.hpp"
#include "support/platform.hpp"

namespace pixrush::test {
namespace {

using gpu::MemoryKind;
using testing::HasSubstr;

// The layout of a view in a buffer, with a random order and direction of axes, and random gaps.
struct StridedLayout {
  StridedLayout(Random& random, const ImageView& shape) : view(shape) {
    std::array axes = {std::pair(&view.channel_stride_bytes, shape.channels),
                       std::pair(&view.pixel_stride_bytes, shape.width),
                       std::pair(&view.pitch_bytes, shape.height)};
    const bool packed = random.one_in(3);
    for (int swaps = packed ? 0 : random.between(0, 5); swaps > 0; --swaps) {
      std::swap(axes.at(random.between(0, 2)), axes.at(random.between(0, 2)));
    }
    const auto sample_bytes = static_cast<std::ptrdiff_t>(size_of(shape.dtype));
    std::ptrdiff_t stride = sample_bytes;
    first_byte = sample_bytes * random.between(0, 3);
    bytes = first_byte + sample_bytes;
    for (const auto& [field, count] : axes) {
      stride += packed ? 0 : sample_bytes * random.among({0, 0, 1});
      *field = !packed && random.one_in(4) ? -stride : stride;
      first_byte += *field < 0 ? stride * (count - 1) : 0;
      bytes += stride * (count - 1);
      stride *= count;
    }
  }

  [[nodiscard]] ImageView in(const Buffer& buffer) const {
    ImageView placed = view;
    placed.data = buffer.data() + first_byte;
    return placed;
  }

  // Returns the buffer's content when the view holds `packed` and all other bytes are `fill`.
  [[nodiscard]] File content_with(const File& packed, u8 fill) const {
    File content(bytes, fill);
    const size_t sample_bytes = size_of(view.dtype);
    for (std::ptrdiff_t i = 0; i * sample_bytes < packed.size(); ++i) {
      const std::ptrdiff_t pixel = i / view.channels;
      std::copy_n(&packed[i * sample_bytes], sample_bytes,
                  &content[first_byte + pixel / view.width * view.pitch_bytes +
                           pixel % view.width * view.pixel_stride_bytes +
                           i % view.channels * view.channel_stride_bytes]);
    }
    return content;
  }

  ImageView view;
  std::ptrdiff_t first_byte;
  size_t bytes;
};

// Most shapes are small. Some exceed one band of a transfer, some exceed one chunk, and some have a
// row that is longer than a band.
ImageView random_shape(Random& random) {
  using enum DType;
  const auto [max_width, max_height] =
      random.among({std::pair(1, 9), {9, 1}, {40, 40}, {40, 40}, {40, 40}, {300, 200}, {30000, 2}});
  return {nullptr, random.between(1, max_width), random.between(1, max_height),
          random.between(1, 4), random.among({uint8, uint8, uint16, float16, float32})};
}

File random_samples(Random& random, const ImageView& shape) {
  File samples(shape.packed_bytes());
  std::ranges::generate(samples, [&] { return random.bits(); });
  return samples;
}

File bytes_of(const Image& image) {
  const Image on_host = image.copy(Device::cpu());
  const auto* first = static_cast<const u8*>(on_host.data());
  return {first, first + on_host.view().packed_bytes()};
}

class Transfers : public testing::TestWithParam<unsigned> {};

TEST_P(Transfers, CopyAnyStridesBetweenAnyKindsOfMemory) {
  constexpr u8 kUntouched = 0x3C;
  vary_schedule(GetParam());
  Random random(GetParam());
  Context context({.workspace_bytes = random.among<size_t>({400 << 10, kMiB << 10})});
  const bool is_upload = GetParam() % 2 == 0;
  const bool has_outputs = GetParam() % 4 < 2;
  std::deque<Buffer> inputs;
  std::deque<Buffer> outputs;
  std::vector<File> samples;
  std::vector<File> expected_outputs;
  ImageList list;
  TransferOptions options;
  for (int i = 0; i < 12; ++i) {
    const ImageView shape = random_shape(random);
    samples.push_back(random_samples(random, shape));
    const StridedLayout from(random, shape);
    list.add(from.in(inputs.emplace_back(
        random.among({MemoryKind::pageable, MemoryKind::pinned, MemoryKind::device}),
        from.content_with(samples.back(), 0))));
    if (has_outputs) {
      const StridedLayout to(random, shape);
      const MemoryKind on_host = random.among({MemoryKind::pageable, MemoryKind::pinned});
      options.out.push_back(to.in(
          outputs.emplace_back(is_upload ? MemoryKind::device : on_host, to.bytes, kUntouched)));
      expected_outputs.push_back(to.content_with(samples.back(), kUntouched));
    }
  }

  const Batch batch = is_upload ? context.upload(list, options) : context.download(list, options);
  for (size_t i = 0; i < samples.size(); ++i) {
    EXPECT_EQ(batch[i].device(), is_upload ? context.device() : Device::cpu());
    EXPECT_TRUE(bytes_of(batch[i]) == samples[i]) << "image " << i;
    EXPECT_TRUE(!has_outputs || outputs[i].content() == expected_outputs[i]) << "image " << i;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Transfers, testing::Range(0U, 8U * thoroughness()));

TEST(Transfer, AnImageLargerThanTheWorkspaceRoundTrips) {
  Context context({.workspace_bytes = kMiB});
  Random random(1);
  const ImageView shape{nullptr, 1500, 1000, 3};
  File samples = random_samples(random, shape);
  const Batch batch = context.upload(ImageView{samples.data(), 1500, 1000, 3});
  EXPECT_TRUE(bytes_of(context.download(batch)[0]) == samples);
  EXPECT_LE(context.memory_use().pinned_bytes, kMiB);
}

// A GPU's allocator places buffers of this size next to each other.
TEST(Transfer, AdjacentAllocationsAreNotMerged) {
  Context context;
  constexpr size_t kBytes = size_t{64} * 64 * 3;
  std::deque<Buffer> buffers;
  std::vector<ImageView> views;
  for (u8 i = 0; i < 6; ++i) {
    buffers.emplace_back(MemoryKind::device, kBytes, i);
    views.push_back({buffers.back().data(), 64, 64, 3});
  }
  for (size_t i = 0; i + 1 < views.size(); ++i) {
    const std::vector pair = {views[i], views[i + 1]};
    const Batch on_host = context.download(pair);
    EXPECT_EQ(bytes_of(on_host[1]), File(kBytes, i + 1));
    EXPECT_EQ(bytes_of(context.upload(on_host, {.out = pair})[0]), File(kBytes, i));
  }
}

TEST(Transfer, AStrideOfZeroRepeatsASample) {
  Context context;
  File row = {1, 2};
  const Batch batch = context.upload(ImageView{row.data(), 2, 2, 3, DType::uint8, 0, 1, 0});
  EXPECT_EQ(bytes_of(batch[0]), File({1, 1, 1, 2, 2, 2, 1, 1, 1, 2, 2, 2}));
  EXPECT_EQ(std::pair(batch[0].mode(), batch[0].bits()), std::pair(Mode::rgb, 8));
}

TEST(Transfer, ABatchKeepsItsErrorsAndAttributes) {
  Context context;
  const File valid = make_jpeg({});
  const std::vector files = {File(9), File(valid.begin(), valid.end() - 2)};
  const Batch batch = context.download(context.decode(sources_of(files), {.mode = Mode::bgr}));
  EXPECT_TRUE(failed_with(batch, 0, ErrorKind::not_an_image));
  EXPECT_TRUE(has_pixels(batch, 1, converted(libjpeg_pixels(valid), Mode::bgr)));
  EXPECT_EQ(std::tuple(batch[1].mode(), batch[1].engine(), batch[1].warning()),
            std::tuple(Mode::bgr, Engine::cuda, "the end marker is missing"));
  EXPECT_EQ(context.upload({}).size(), 0);
}

TEST(Transfer, AnInvalidCallThrows) {
  Context context;
  const Buffer device(MemoryKind::device, 256, 0);
  const auto thrown = [&](const ImageView& view, const TransferOptions& options = {}) {
    return thrown_by([&] { context.upload(view, options); });
  };
  const ImageView valid{device.data(), 4, 4, 3};
  EXPECT_THAT(thrown({device.data(), 4, 4, 5}), HasSubstr("has 5 channels"));
  EXPECT_THAT(thrown({device.data(), 0, 4, 3}), HasSubstr("image 0 is empty"));
  EXPECT_THAT(thrown({device.data() + 1, 2, 2, 1, DType::float32}), HasSubstr("misaligned"));
  EXPECT_THAT(thrown({device.data(), 4, 2, 3, DType::uint8, std::ptrdiff_t{1} << 40}),
              HasSubstr("runs past the end"));
  EXPECT_THAT(thrown(valid, {.out = {{device.data() + 128, 4, 3, 3}}}),
              HasSubstr("its output 4 x 3 x 3"));
  EXPECT_THAT(thrown_by([&] { ImageList().add(valid, Mode::gray); }), HasSubstr("mode gray"));
  EXPECT_THAT(thrown_by([&] { ImageList().add(valid, {}, 9); }), HasSubstr("9 bits"));
  EXPECT_THAT(
      thrown_by([&] { Context({.device = Device::cpu()}).download(context.upload(valid)); }),
      HasSubstr("CPU alone"));
}

TEST(Transfer, ADecodeFillsOutputsOfAnyStrides) {
  Context context;
  Random random(2);
  for (int round = 0; round < 16; ++round) {
    const File file = make_jpeg({.width = random.between(1, 70), .height = random.between(1, 40)});
    const Pixels pixels = libjpeg_pixels(file);
    const StridedLayout to(random, {nullptr, pixels.width, pixels.height, 3});
    const bool on_gpu = round % 2 == 0;
    const Buffer out(on_gpu ? MemoryKind::device : MemoryKind::pageable, to.bytes, 7);
    const Batch batch = decode_one(context, file,
                                   {.device = on_gpu ? Device::cuda() : Device::cpu(),
                                    .engine = round % 4 < 2 ? Engine::cuda : Engine::cpu,
                                    .out = {to.in(out)}});
    EXPECT_EQ(out.content(),
              to.content_with(File(pixels.samples.begin(), pixels.samples.end()), 7));
    EXPECT_EQ(batch[0].data(), to.in(out).data);
    EXPECT_TRUE(has_pixels(batch, 0, pixels));
  }
}

}  // namespace
}  // namespace pixrush::test
