// Compares the engines with each other and with known values. The Python tests compare both with
// Pillow.
#include <gmock/gmock.h>

#include "ops/running_sum.hpp"
#include "support/platform.hpp"
#include "support/samples.hpp"

namespace pixrush::test::warping {
namespace {

using enum Resampling;
using testing::ElementsAre;

// With `nearest`, these reach each way of finding a pixel's point: fixed point, a running sum for a
// scale, a running sum for points that are too far for fixed point, and perspective.
WarpMatrix any_matrix(Random& random) {
  const auto number = [&](double limit) { return limit * random.between(-997, 997) / 997; };
  std::array m{number(1.5), number(1), number(20) + 10, number(1), number(1.5), number(10) + 5,
               0.0,         0.0};
  switch (random.between(0, 4)) {
    case 0:
      m[1] = m[3] = 0;
      break;
    case 1:
      m[1] = 40'000;
      m[2] -= m[1] / 2;
      break;
    case 2:
      m[6] = number(0.05);
      m[7] = number(0.05);
      return WarpMatrix::perspective(m);
    default:
      break;
  }
  return {m, false};
}

TEST(Warp, GivesKnownValuesOnBothEngines) {
  Samples image(3, 2, 1, DType::uint8);
  image.bytes = {10, 20, 40, 50, 70, 90};
  Context context;
  for (const Engine engine : kEngines) {
    const auto warped = [&](const WarpMatrix& matrix, const WarpOptions& options) {
      return Samples(context.warp(image.view(), {matrix}, options, {.engine = engine})[0]).bytes;
    };
    EXPECT_EQ(warped({}, {.filter = bicubic}), image.bytes);
    EXPECT_THAT(warped(WarpMatrix::affine(1, 0, 1, 0, 1, 0), {.fill = {7}}),
                ElementsAre(20, 40, 7, 70, 90, 7));
    EXPECT_THAT(warped(WarpMatrix::affine(0, 1, 0, 1, 0, 0), {.width = 2, .height = 3}),
                ElementsAre(10, 50, 20, 70, 40, 90));
    EXPECT_THAT(warped(WarpMatrix::affine(1, 0, 0.5, 0, 1, 0), {.width = 2, .filter = bilinear}),
                ElementsAre(15, 30, 60, 80));
    // The middle column is on the horizon, where the divisor is 0.
    EXPECT_THAT(warped(WarpMatrix::perspective({1, 0, 0, 0, 1, 0, -1 / 1.5, 0}), {.fill = {7}}),
                ElementsAre(10, 7, 7, 7, 7, 7));
  }
}

TEST(Warp, TheKernelsMatchTheCpuInEveryLayout) {
  Random random(1);
  Context context;
  for (int round = 0; round < 72 * thoroughness(); ++round) {
    vary_schedule(round);
    using enum DType;
    const DType dtype = round % 5 == 0 ? random.among({uint16, int16, float16, float32}) : uint8;
    const int width = random.between(1, random.among({4, 50}));
    const int height = random.between(1, random.among({4, 30}));
    std::vector<Samples> images;
    std::generate_n(std::back_inserter(images), random.between(1, 3),
                    [&] { return noise(random, width, height, 1 + round % 4, dtype); });
    std::vector<WarpMatrix> matrices(random.one_in(3) ? 1 : images.size());
    std::ranges::generate(matrices, [&] { return any_matrix(random); });
    const WarpOptions options{.width = random.between(1, round < 72 ? 80 : 400),
                              .height = random.between(1, round < 72 ? 40 : 200),
                              .filter = std::array{nearest, bilinear, bicubic}[round % 3],
                              .fill = {1.0 * random.between(0, 255)}};
    ASSERT_TRUE(engines_agree(random, images, {},
                              [&](const ImageList& list, const RunOptions& run) {
                                return context.warp(list, matrices, options, run);
                              }))
        << round;
  }
}

TEST(Warp, EachImageOfAMixedBatchHasItsOwnMatrixAndSize) {
  Random random(2);
  Context context;
  std::vector<Samples> images;
  std::vector<WarpMatrix> matrices;
  ImageList list;
  for (int i = 0; i < 10; ++i) {
    images.push_back(noise(random, random.between(10, 50), random.between(5, 20), 1 + i % 4,
                           i < 8 ? DType::uint8 : DType::uint16));
    matrices.push_back(any_matrix(random));
    i == 3 ? list.add_missing() : list.add(images.back().view());
  }
  const WarpOptions options{.filter = bilinear};
  const Batch batch = context.warp(list, matrices, options, {.engine = Engine::cuda});
  EXPECT_FALSE(batch.ok(3));
  for (const size_t i : {0, 1, 2, 4, 5, 6, 7, 8, 9}) {
    const Batch alone = context.warp(list.at(i), {matrices[i]}, options, {.engine = Engine::cpu});
    EXPECT_EQ(batch[i].width(), images[i].width);
    EXPECT_TRUE(within(Samples(batch[i]), Samples(alone[0]))) << i;
  }
}

TEST(AddRepeatedly, MatchesALoopOfAdditionsOfEitherSign) {
  Random random(3);
  for (int round = 0; round < 600; ++round) {
    const double step = random.among({1.0, 1.0, -1.0, -1.0, 1e-18, -0x1p-45, 0.0}) *
                        random.between(1, 5000) / random.among({random.between(1, 5000), 64});
    // Many of these sums pass through zero.
    const double start = random.among({0.0, step / 2, -step * random.between(1, 999), 64.0, -64.0,
                                       random.between(-999, 999) / 7.0});
    double sum = start;
    for (int times = 0; times < 1200; ++times, sum += step) {
      ASSERT_EQ(ops::add_repeatedly(start, step, times), sum)
          << std::hexfloat << start << " + " << times << " x " << step;
    }
  }
}

}  // namespace
}  // namespace pixrush::test::warping
