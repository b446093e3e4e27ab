// Checks that a format works in every call once it has a Codec and a row in the registry.
#include <gmock/gmock.h>

#include <numeric>

#include "formats/registry.hpp"
#include "runtime/profile_cache.hpp"
#include "support/jpeg_files.hpp"
#include "support/pixels.hpp"
#include "support/png_files.hpp"

namespace pixrush::test {
namespace {

class NewFormat : public testing::Test {
 protected:
  NewFormat() {
    std::iota(gray_.samples.begin(), gray_.samples.end(), 10);
    raw_.insert(raw_.end(), gray_.samples.begin(), gray_.samples.end());
  }

  Pixels gray_{12, 9, 1, std::vector<u16>(size_t{12} * 9)};
  File raw_{'R', 'A', 'W', '8', 12, 9};
  Context context_;
};

TEST_F(NewFormat, DecodesOnTheCpuInOneBatchWithFormatsThatHaveKernels) {
  const File cut(raw_.begin(), raw_.end() - 1);
  const std::vector files{make_jpeg({}), raw_, make_png(gray_, Mode::gray), cut};
  const Batch batch = context_.decode(sources_of(files));
  EXPECT_TRUE(has_pixels(batch, 0, libjpeg_pixels(files[0])));
  EXPECT_TRUE(has_pixels(batch, 1, converted(gray_, Mode::rgb)));
  EXPECT_TRUE(has_pixels(batch, 2, converted(gray_, Mode::rgb)));
  EXPECT_TRUE(failed_with(batch, 3, ErrorKind::truncated, "the samples end early"));
  EXPECT_THAT((std::vector{batch[0].engine(), batch[1].engine(), batch[2].engine()}),
              testing::ElementsAre(Engine::cuda, Engine::cpu, Engine::cuda));
  EXPECT_EQ(batch[1].device(), context_.device());
}

TEST_F(NewFormat, HasModesCropsAndLoads) {
  const Crop crop{1, 2, 7, 5};
  EXPECT_TRUE(has_pixels(decode_one(context_, raw_, {.mode = Mode::native, .crop = {crop}}), 0,
                         cropped(gray_, crop)));
  const auto load = [&](const File& file) {
    return context_.load(sources_of({&file, 1}), {.width = 5, .height = 5})
        .tensor.to_vector<float>();
  };
  EXPECT_EQ(load(raw_), load(make_png(gray_, Mode::gray)));
}

TEST_F(NewFormat, IsNamedByInfoAndByErrors) {
  const ImageInfo info = context_.info(sources_of({&raw_, 1}))[0];
  EXPECT_EQ(to_string(info.kind), "raw");
  EXPECT_EQ(formats::kind_named("raw"), info.kind);
  EXPECT_EQ(info.width, 12);
  EXPECT_TRUE(failed_with(decode_one(context_, raw_, {.engine = Engine::cuda}), 0,
                          ErrorKind::unsupported, "the cuda engine does not take RAW"));
  EXPECT_TRUE(failed_with(decode_one(context_, {0xFF, 0x0A, 0xFA}), 0, ErrorKind::unsupported,
                          "BMP, PNM and RAW"));
  const Image image = context_.decode(Source::memory(raw_));
  EXPECT_EQ(thrown_by([&] { context_.encode(image, formats::codec_of(info.kind).format); }),
            "unsupported: pixrush does not write RAW");
}

TEST_F(NewFormat, ADamagedSignatureIsReportedOnlyIfNoFormatMatches) {
  File file(140, 0);
  std::ranges::copy(as_bytes("xPNG"), file.begin());
  EXPECT_TRUE(
      failed_with(decode_one(context_, file), 0, ErrorKind::malformed, "signature is damaged"));
  std::ranges::copy(as_bytes("DICM"), file.begin() + 128);
  EXPECT_TRUE(
      failed_with(decode_one(context_, file), 0, ErrorKind::unsupported, "the file is DICOM"));
}

TEST_F(NewFormat, HasItsOwnRatesInThePlanner) {
  EXPECT_THAT(plan::to_text(built_in_profile()), testing::HasSubstr("decode_raw.cpu.sample"));
  for (const Job& job : {Job{.files = {Source::memory(raw_)}},
                         Job{.size = {12, 9}, .kind = formats::kind_named("raw")}}) {
    const Expectation expectation = context_.expect(job);
    EXPECT_GT(expectation.on(Engine::cpu).seconds, 0);
    EXPECT_EQ(expectation.on(Engine::cpu).chosen_images, 1);
    EXPECT_EQ(expectation.on(Engine::cuda).refusal, "it does not take such files");
  }
}

}  // namespace
}  // namespace pixrush::test
