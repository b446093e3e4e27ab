// Tests that alpha is composited over a background, for pixels in any memory and any layout.
#include <gmock/gmock.h>

#include <cmath>

#include "pixel/convert.hpp"
#include "support/c_structs.hpp"
#include "support/encoded.hpp"
#include "support/platform.hpp"
#include "support/png_kinds.hpp"

namespace pixrush::test {
namespace {

// The left half of the image is opaque, so that the kernels take both of their paths.
Pixels translucent_noise(Random& random, int colors) {
  Pixels pixels{random.between(1, 70), random.between(1, 40), colors + 1, {}};
  for (int i = 0; i < pixels.width * pixels.height; ++i) {
    for (int c = 0; c < colors; ++c) {
      pixels.samples.push_back(random.between(0, 255));
    }
    pixels.samples.push_back(i % pixels.width < pixels.width / 2 ? 255 : random.between(0, 255));
  }
  return pixels;
}

bench::Canvas composite_over(const Pixels& pixels, const std::optional<Color>& background) {
  const int colors = pixels.channels - 1;
  bench::Canvas canvas(pixels.width, pixels.height, colors);
  for (size_t i = 0; i < canvas.samples.size(); ++i) {
    const u16* pixel = &pixels.samples[i / colors * pixels.channels];
    const Color color = background.value_or(Color{});
    const double level =
        colors == 1 ? pixel::gray_of(color[0], color[1], color[2]) : color.at(i % colors);
    const double alpha = background ? pixel[colors] / 255.0 : 1;
    canvas.samples[i] =
        static_cast<u8>(std::lround(pixel[i % colors] * alpha + level * (1 - alpha)));
  }
  return canvas;
}

TEST(Background, AJpegMatchesThatOfTheCompositedImage) {
  Context context;
  Random random(11);
  for (int round = 0; round < 24 * thoroughness(); ++round) {
    vary_schedule(round);
    const Pixels pixels = translucent_noise(random, round % 4 == 3 ? 1 : 3);
    const StridedImage arranged(pixels, DType::uint8, pixel::default_mode(pixels.channels),
                                round < 4 ? MemoryLayout{} : random_memory_layout(random));
    ImageList images;
    arranged.add_to(images);
    EncodeOptions options{.quality = 98};
    if (round % 3 > 0) {
      options.background = round % 3 == 1 ? std::optional(Color{200, 30, 90}) : std::nullopt;
    }
    const File expected = reference_jpeg(composite_over(pixels, options.background), options);
    for (const Engine engine : kEngines) {
      options.engine = engine;
      ASSERT_TRUE(has_bytes(context.encode(images, Format::jpeg, options), 0, expected))
          << "round " << round << " on " << to_string(engine);
    }
  }
}

TEST(Background, TheCInterfaceAppliesItToDecodesAndEncodes) {
  pixrush_context* context = nullptr;
  ASSERT_EQ(pixrush_context_create(nullptr, &context, nullptr), PIXRUSH_OK);
  const Color color{200, 30, 90};
  const File file = make_png({.color_type = 6});
  Context cpp_context;
  const Samples rgba(decode_one(cpp_context, file, {.mode = Mode::rgba})[0]);
  const Pixels pixels{rgba.width, rgba.height, 4, {rgba.bytes.begin(), rgba.bytes.end()}};

  const Samples rgb(rgba.width, rgba.height, 3, DType::uint8);
  const pixrush_source source = source_of(file);
  const pixrush_image out = c_image_of(rgb);
  auto decoding = sized<pixrush_decode_options>();
  decoding.device = "cpu";
  decoding.out = &out;
  decoding.background = color.data();
  pixrush_batch* batch = nullptr;
  EXPECT_EQ(pixrush_decode(context, &source, 1, &decoding, &batch, nullptr), PIXRUSH_OK);
  EXPECT_EQ(rgb.bytes, composite_over(pixels, color).samples);
  pixrush_batch_free(batch);

  for (const std::optional<Color>& background : {std::optional(kWhite), {color}, {}}) {
    const pixrush_image image = c_image_of(rgba);
    auto encoding = sized<pixrush_encode_options>();
    encoding.background = background == color ? color.data() : nullptr;
    encoding.no_background = background ? 0 : 1;
    pixrush_files* files = nullptr;
    auto written = sized<pixrush_file>();
    ASSERT_EQ(pixrush_encode(context, &image, 1, PIXRUSH_FORMAT_JPEG, &encoding, &files, nullptr),
              PIXRUSH_OK);
    ASSERT_EQ(pixrush_files_entries(files, &written, 1, nullptr), PIXRUSH_OK);
    EXPECT_EQ(File(written.data, written.data + written.data_bytes),
              reference_jpeg(composite_over(pixels, background), {}));
    pixrush_files_free(files);
  }
  pixrush_context_free(context);
}

}  // namespace
}  // namespace pixrush::test
