// Tests results larger than 4 GiB, where a 32-bit offset would wrap.
#include <gtest/gtest.h>

#include "support/agreement.hpp"
#include "support/jpeg_kinds.hpp"
#include "support/png_kinds.hpp"

namespace pixrush::test {
namespace {

constexpr size_t kFourGib = size_t{1} << 32;

class PastFourGib : public testing::Test {
 protected:
  static DecodeOptions on_cpu(Mode mode = Mode::rgb) {
    return {.mode = mode, .device = Device::cpu(), .engine = Engine::cpu};
  }

  static testing::AssertionResult equal(const Batch& found, const Batch& expected,
                                        size_t index = 0) {
    if (!found.ok(index)) {
      return testing::AssertionFailure() << found.error(index).what();
    }
    return agrees(found, expected, index);
  }

  Context context_{{.workspace_bytes = 2 * kFourGib, .limits = {.pixels = kFourGib}}};
};

TEST_F(PastFourGib, ABatchOfEveryKind) {
  const JpegSpec spec{.width = 1999, .height = 1201};
  std::vector files = {make_png({.width = 1999, .height = 1201, .interlaced = true}),
                       make_png({.width = 1999, .height = 1201}),
                       with_orientation(make_jpeg(spec), 6)};
  for (const Kind kind :
       {Kind::sequential, Kind::progressive, Kind::deep_sequential, Kind::lossless}) {
    files.push_back(generate_jpeg(kind, spec).file);
  }
  std::vector<Source> sources;
  while (sources.size() < 700) {
    sources.push_back(Source::memory(files[sources.size() % files.size()]));
  }
  const Batch expected = context_.decode(sources, on_cpu());
  ASSERT_GT(sources.size() * expected[0].view().packed_bytes(), kFourGib);
  const Batch batch = context_.decode(sources, {.engine = Engine::cuda});
  const Batch on_host = context_.download(batch);
  for (size_t i = 0; i < sources.size(); ++i) {
    ASSERT_TRUE(equal(on_host, expected, i)) << i;
  }
}

TEST_F(PastFourGib, OneImageThroughTheJpegCodecAndTheOperators) {
  const File seed = make_jpeg({.width = 1201, .height = 997});
  const ResizeOptions huge{.width = 38'001, .height = 38'003, .filter = Resampling::bilinear};
  const RunOptions by_cpu{.device = Device::cpu(), .engine = Engine::cpu};
  const Batch image = context_.resize(decode_one(context_, seed), huge);
  const Batch on_host = context_.resize(decode_one(context_, seed, on_cpu()), huge, by_cpu);
  ASSERT_GT(image[0].view().packed_bytes(), kFourGib);
  EXPECT_TRUE(equal(image, on_host));

  Pending<EncodedBatch> by_libjpeg =
      context_.submit_encode(on_host, Format::jpeg, {.engine = Engine::cpu});
  const EncodedBatch encoded = context_.encode(image, Format::jpeg, {.engine = Engine::cuda});
  const std::vector source = {Source::memory(encoded[0].bytes())};
  EXPECT_TRUE(
      equal(context_.decode(source, {.engine = Engine::cuda}), context_.decode(source, on_cpu())));
  EXPECT_TRUE(std::ranges::equal(encoded[0].bytes(), by_libjpeg.get()[0].bytes()));

  EXPECT_TRUE(equal(context_.gaussian_blur(image, {{.size = 5}}),
                    context_.gaussian_blur(on_host, {{.size = 5}}, {}, by_cpu)));
  EXPECT_TRUE(equal(context_.convert_color(image, Mode::bgr),
                    context_.convert_color(on_host, Mode::bgr, by_cpu)));
  EXPECT_TRUE(equal(context_.pyr_down(image), context_.pyr_down(on_host, by_cpu)));
  const ResizeOptions small{.width = 3001, .height = 3001};
  EXPECT_TRUE(equal(context_.resize(image, small), context_.resize(on_host, small, by_cpu)));
}

TEST_F(PastFourGib, OnePngWhosePaletteExpands) {
  const File file = make_png({.width = 33'001,
                              .height = 33'003,
                              .color_type = 3,
                              .bits = 1,
                              .transparent = true,
                              .texture = Texture::matches,
                              .level = 1});
  const Batch expected = decode_one(context_, file, on_cpu(Mode::rgba));
  ASSERT_GT(expected[0].view().packed_bytes(), kFourGib);
  EXPECT_TRUE(
      equal(decode_one(context_, file, {.mode = Mode::rgba, .engine = Engine::cuda}), expected));
}

TEST_F(PastFourGib, OneTensor) {
  const std::vector files = {make_jpeg({.seed = 1}), make_jpeg({.seed = 2}), make_png(PngSpec{})};
  std::vector<Source> sources;
  while (sources.size() < 420) {
    sources.push_back(Source::memory(files[sources.size() % files.size()]));
  }
  const auto floats_of = [&](size_t count, Engine engine) {
    const LoadOptions options{.width = 1001, .height = 999, .engine = engine};
    return context_.load(std::span(sources).first(count), options).tensor.to_vector<float>();
  };
  const std::vector<float> expected = floats_of(files.size(), Engine::cpu);
  const std::vector<float> found = floats_of(sources.size(), Engine::cuda);
  ASSERT_GT(found.size() * sizeof(float), kFourGib);
  for (size_t at = 0; at < found.size(); at += expected.size()) {
    ASSERT_TRUE(std::ranges::equal(std::span(found).subspan(at, expected.size()), expected)) << at;
  }
}

}  // namespace
}  // namespace pixrush::test
