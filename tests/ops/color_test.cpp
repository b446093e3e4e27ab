// Compares the engines with each other. The Python tests compare both with Pillow.
#include "ops/color/conversion.hpp"
#include "support/platform.hpp"
#include "support/samples.hpp"

namespace pixrush::test::colors {
namespace {

using enum Mode;

// The widths end before, at and after a warp's tile.
int any_width(Random& random) { return random.among({random.between(1, 40), 128, 512, 531, 1030}); }

TEST(Color, TheKernelsMatchTheCpuForEveryPairOfModes) {
  Random random(1);
  Context context;
  for (int round = 0; round < 5 * thoroughness(); ++round) {
    vary_schedule(round);
    const auto dtype = static_cast<DType>(round % 5);
    for (const Mode from : {gray, gray_alpha, rgb, bgr, rgba, cmyk, ycbcr}) {
      for (const Mode to : {gray, gray_alpha, rgb, bgr, rgba, cmyk, ycbcr, nv12}) {
        const auto needs_unsigned = [](Mode mode) {
          return mode == cmyk || mode == ycbcr || mode == nv12;
        };
        if (dtype > DType::uint16 && (needs_unsigned(from) || needs_unsigned(to))) {
          continue;
        }
        const int width = any_width(random);
        const int height = random.between(1, 3);
        std::vector<Samples> images;
        std::generate_n(std::back_inserter(images), random.between(1, 2), [&] {
          return noise(random, width, height, ops::color::channels_in(from), dtype);
        });
        ASSERT_TRUE(engines_agree(random, images, from,
                                  [&](const ImageList& list, const RunOptions& run) {
                                    return context.convert_color(list, to, run);
                                  }))
            << to_string(from) << " to " << to_string(to);
      }
    }
  }
}

TEST(Color, TheKernelsReadNv12AsTheCpuDoes) {
  Random random(2);
  Context context;
  for (int round = 0; round < 32 * thoroughness(); ++round) {
    const int width = any_width(random);
    const Samples planes = noise(random, round_up(width, 2), 3 * random.between(1, 3), 1,
                                 round % 2 == 0 ? DType::uint8 : DType::uint16);
    const OnGpu in(planes, random.among({0, 0, 1, 6}), random.among({0, 0, 3}));
    ImageList list;
    list.add(in.view(), nv12);
    const Mode to = random.among({gray, gray_alpha, rgb, bgr, rgba, cmyk, ycbcr, nv12});
    ASSERT_TRUE(within(Samples(context.convert_color(list, to)[0]),
                       Samples(context.convert_color(list, to, {.engine = Engine::cpu})[0])))
        << to_string(to);
  }
}

}  // namespace
}  // namespace pixrush::test::colors
