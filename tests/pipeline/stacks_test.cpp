// Tests operators on evenly spaced images, and decodes into outputs with their channels first.
#include <gmock/gmock.h>

#include "support/assortment.hpp"
#include "support/platform.hpp"
#include "support/samples.hpp"

namespace pixrush::test::stacks {
namespace {

using testing::HasSubstr;

class Stacks : public testing::Test {
 protected:
  std::vector<Samples> pictures(int count, int width, int height, DType dtype = DType::uint8) {
    std::vector<Samples> images;
    std::generate_n(std::back_inserter(images), count,
                    [&] { return noise(random_, width, height, 3, dtype); });
    return images;
  }
  Samples bgr_of(const Samples& image) {
    return Samples(context_.convert_color(image.view(), Mode::bgr, {.engine = Engine::cpu})[0]);
  }

  Random random_{1};
  Context context_;
};

TEST_F(Stacks, FiltersTreatEachImageAsIfItWereAlone) {
  for (int round = 0; round < 12 * thoroughness(); ++round) {
    const Gaussian kernel{.sigma = 1.4, .size = random_.among({3, 7, 17})};
    const int width = random_.between(1, 90);
    ASSERT_TRUE(engines_agree(random_, pictures(5, width, random_.between(1, 30)), Mode::rgb,
                              [&](const ImageList& list, const RunOptions& run) {
                                return context_.gaussian_blur(list, {kernel}, {}, run);
                              }))
        << round;
  }
}

TEST_F(Stacks, PyramidsTreatEachImageAsIfItWereAlone) {
  for (int round = 0; round < 8 * thoroughness(); ++round) {
    const DType dtype = random_.among({DType::uint8, DType::uint8, DType::uint16});
    const int width = random_.between(1, 70);
    const std::vector<Samples> images = pictures(3, width, random_.between(1, 20), dtype);
    const ArrayOnGpu in(images, {round % 4 == 0, random_.among({0, 1}), random_.among({0, 1})});
    const Pyramid gaussian = context_.gaussian_pyramid(in.views(), {.levels = 3});
    const Pyramid laplacian = context_.laplacian_pyramid(in.views(), {.levels = 3});
    const Batch collapsed =
        context_.collapse({laplacian.begin(), laplacian.end()}, {.dtype = dtype});
    const Batch halved = context_.pyr_down(in.views());
    const Batch doubled = context_.pyr_up(in.views());
    const RunOptions on_cpu{.engine = Engine::cpu};
    for (size_t i = 0; i < images.size(); ++i) {
      const ImageView image = images[i].view();
      const Pyramid alone = context_.gaussian_pyramid(image, {.levels = 3}, on_cpu);
      const Pyramid differences = context_.laplacian_pyramid(image, {.levels = 3}, on_cpu);
      for (size_t level = 0; level < alone.size(); ++level) {
        ASSERT_TRUE(within(Samples(gaussian[level][i]), Samples(alone[level][0]))) << round;
        ASSERT_TRUE(within(Samples(laplacian[level][i]), Samples(differences[level][0]))) << round;
      }
      ASSERT_TRUE(within(Samples(collapsed[i]), images[i])) << round;
      ASSERT_TRUE(within(Samples(halved[i]), Samples(alone[1][0]))) << round;
      ASSERT_TRUE(within(Samples(doubled[i]), Samples(context_.pyr_up(image, {}, on_cpu)[0])))
          << round;
    }
  }
}

TEST_F(Stacks, EachLevelMayHaveAnOutputWithItsOwnStrides) {
  const std::vector<Samples> images = pictures(3, 30, 12);
  const ArrayOnGpu in(images, {});
  const ArrayOnGpu whole(pictures(3, 30, 12), {true, 1, 0});
  const ArrayOnGpu half(pictures(3, 15, 6), {false, 2, 1});
  std::vector<ImageView> out = whole.views();
  out.insert(out.end(), half.views().begin(), half.views().end());
  context_.gaussian_pyramid(in.views(), {.levels = 2}, {.out = out});
  for (size_t i = 0; i < images.size(); ++i) {
    EXPECT_TRUE(within(whole.content()[i], images[i])) << i;
    EXPECT_TRUE(within(half.content()[i],
                       Samples(context_.pyr_down(images[i].view(), {.engine = Engine::cpu})[0])))
        << i;
  }
}

TEST_F(Stacks, EachImageKeepsItsOwnKernel) {
  EXPECT_TRUE(engines_agree(
      random_, pictures(2, 20, 9), Mode::rgb, [&](const ImageList& list, const RunOptions& run) {
        return context_.gaussian_blur(list, {{.sigma = 1}, {.sigma = 2}}, {}, run);
      }));
}

TEST_F(Stacks, ResultsAreAllocatedForAllImages) {
  const std::vector<Samples> images = pictures(6, 21, 5);
  const ArrayOnGpu in(images, {});
  const Batch batch = context_.convert_color(in.views(), Mode::bgr);
  ASSERT_EQ(batch.size(), images.size());
  for (size_t i = 0; i < images.size(); ++i) {
    EXPECT_TRUE(within(Samples(batch[i]), bgr_of(images[i]))) << i;
  }
}

TEST_F(Stacks, AnyOrderAndAnyRepetitionOfImagesIsKept) {
  const std::vector<Samples> images = pictures(4, 21, 5);
  const ArrayOnGpu in(images, {});
  for (const std::vector<int>& order :
       {std::vector{3, 2, 1, 0}, std::vector{1, 1, 1}, std::vector{0, 1, 3}, std::vector{0, 2}}) {
    ImageList list;
    for (const int index : order) {
      list.add(in.views()[index]);
    }
    const Batch batch = context_.convert_color(list, Mode::bgr);
    for (size_t i = 0; i < order.size(); ++i) {
      EXPECT_TRUE(within(Samples(batch[i]), bgr_of(images[order[i]]))) << i;
    }
  }
}

TEST_F(Stacks, OutputsThatOverlapTheInputsOrEachOtherAreRefused) {
  const ArrayOnGpu array(pictures(5, 8, 8), {});
  const std::vector<ImageView>& all = array.views();
  const std::vector<ImageView> in = {all[0], all[1]};
  for (const std::vector<ImageView>& out :
       {std::vector{all[1], all[2]}, std::vector{all[3], all[3]}}) {
    EXPECT_THAT(thrown_by([&] { context_.convert_color(in, Mode::bgr, {.out = out}); }),
                testing::AnyOf(HasSubstr("same stretch of memory"), HasSubstr("in the place of")));
  }
}

TEST_F(Stacks, AStackIsSplitToFitTheWorkspace) {
  Context small({.workspace_bytes = kMiB});
  EXPECT_TRUE(engines_agree(random_, pictures(9, 110, 130, DType::float32), Mode::rgb,
                            [&](const ImageList& list, const RunOptions& run) {
                              return small.resize(list, {.width = 100, .height = 9}, run);
                            }));
}

TEST(ChannelsFirst, ADecodeWritesPlanesForAnyFileAndMode) {
  Random random(2);
  Context context;
  for (int round = 0; round < 100 * thoroughness(); ++round) {
    const std::vector<File> files = {any_file(random, random.among({20, 90}))};
    DecodeOptions options;
    options.mode = random.among({Mode::rgb, Mode::rgb, Mode::bgr, Mode::rgba, Mode::native});
    const Batch expected = context.decode(sources_of(files), options);
    if (!expected.ok(0)) {
      continue;
    }
    const Samples image(expected[0]);
    const ArrayOnGpu out({noise(random, image.width, image.height, image.channels, image.dtype)},
                         {true, random.among({0, 0, 1, 2}), random.among({0, 0, 1})});
    options.out = out.views();
    ASSERT_TRUE(context.decode(sources_of(files), options).ok(0)) << round;
    ASSERT_TRUE(within(out.content()[0], image)) << round;
  }
}

}  // namespace
}  // namespace pixrush::test::stacks
