// Tests that a damaged file gives a specific error or the CPU engine's pixels, and affects no other
// image.
#include <gmock/gmock.h>

#include "support/damage.hpp"
#include "support/platform.hpp"
#include "support/turbo3.hpp"

namespace pixrush::test {
namespace {

using jpeg::ColorSpace;

class Damage : public testing::TestWithParam<unsigned> {
 protected:
  static Outcomes check(std::vector<File> files) {
    vary_schedule(GetParam());
    // A changed byte can turn the file into a 12-bit file.
    const auto reference = [](const File& file, int bits) {
      return bits == 8 ? libjpeg_pixels(file) : turbo3::read(file).pixels;
    };
    return DamageCheck{.valid = make_jpeg({.width = 20, .height = 12}),
                       .reference = reference,
                       .max_pixels = 50'000,
                       .checks_auto = true}(std::move(files));
  }

  static File small_file() {
    const std::array<JpegSpec, 4> specs = {{
        {.width = 24, .height = 20, .tables = HuffmanTables::optimized},
        {.width = 30,
         .height = 17,
         .sampling = {{2, 1}},
         .quality = 50,
         .restart_interval = 1,
         .tables = HuffmanTables::optimized},
        {.width = 17,
         .height = 9,
         .restart_interval = 2,
         .scans = {1, 2},
         .tables = HuffmanTables::optimized},
        {.width = 16,
         .height = 9,
         .space = ColorSpace::gray,
         .quality = 100,
         .content = Content::noise},
    }};
    return make_jpeg(specs.at(GetParam()));
  }

  Random random_{GetParam()};
};

TEST_P(Damage, TruncatedAtEveryLength) {
  const File whole = small_file();
  std::vector<File> files;
  for (auto end = whole.begin(); end != whole.end(); ++end) {
    files.emplace_back(whole.begin(), end);
  }
  const Outcomes outcomes = check(files);
  EXPECT_EQ(outcomes.on_kernels, 2);  // These files lack only the end marker.
  // The files that are left to the CPU are cut within the last MCU.
  EXPECT_GT(outcomes.left_to_cpu, 0);
  EXPECT_LT(outcomes.left_to_cpu, (whole.size() - first_data_byte(whole)) / 3);
}

TEST_P(Damage, EveryByteChanged) {
  const File whole = small_file();
  std::vector<File> files;
  for (int round = 0; round < thoroughness(); ++round) {
    for (size_t at = 0; at < whole.size(); ++at) {
      files.emplace_back(whole)[at] ^= 1 << random_.between(0, 7);
      files.emplace_back(whole)[at] =
          random_.among<u8>({0xFF, 0x00, static_cast<u8>(random_.bits())});
    }
  }
  const Outcomes outcomes = check(files);
  EXPECT_GT(outcomes.on_kernels, 100);
  EXPECT_GT(outcomes.errors, 100);
}

TEST_P(Damage, RandomFilesWithAlteredData) {
  std::vector<File> files;
  for (int i = 0; i < 25 * thoroughness(); ++i) {
    add_altered(files, make_jpeg(random_jpeg_spec(random_, 130)), random_);
  }
  const Outcomes outcomes = check(files);
  EXPECT_GT(outcomes.on_kernels, 0);
  EXPECT_GT(outcomes.errors, 0);
}

// libjpeg-turbo's C code wraps where its SIMD code saturates, so the kernels must leave such files
// to the CPU.
TEST_P(Damage, QuantizersThatDriveSamplesOutOfRange) {
  std::vector<File> files;
  for (int i = 0; i < 100 * thoroughness(); ++i) {
    const File whole = make_jpeg({.width = 8,
                                  .height = 8,
                                  .space = ColorSpace::gray,
                                  .quality = random_.between(30, 100),
                                  .content = random_.among({Content::noise, Content::flat}),
                                  .seed = random_.bits()});
    files.push_back(with_random_quantizers(whole, random_));
  }
  const Outcomes outcomes = check(files);
  EXPECT_GT(outcomes.on_kernels, 10);
  EXPECT_GT(outcomes.left_to_cpu, 10);
  EXPECT_EQ(outcomes.errors, 0);
}

INSTANTIATE_TEST_SUITE_P(Files, Damage, testing::Values(0, 1, 2, 3));

TEST(Partial, ATruncatedFileMatchesLibjpeg) {
  Context context;
  for (const JpegSpec& spec :
       {JpegSpec{}, JpegSpec{.progressive = true}, JpegSpec{.arithmetic = true}}) {
    File file = make_jpeg(spec);
    file.resize(file.size() - 200);
    EXPECT_TRUE(failed_with(decode_one(context, file), 0, ErrorKind::truncated));
    EXPECT_FALSE(decode_one(context, file, {.partial = true, .engine = Engine::cuda}).ok(0));
    const Batch batch = decode_one(context, file, {.partial = true});
    ASSERT_TRUE(has_pixels(batch, 0, libjpeg_pixels(file)));
    EXPECT_EQ(batch[0].engine(), Engine::cpu);
    EXPECT_THAT(batch[0].warning(), testing::StartsWith("truncated: "));
  }
}

}  // namespace
}  // namespace pixrush::test
