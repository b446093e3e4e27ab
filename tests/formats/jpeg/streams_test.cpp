// Tests JPEG streams whose height or tables are outside the frame's headers, or whose start or end
// is irregular.
#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "formats/jpeg/parse/header.hpp"
#include "formats/jpeg/parse/segments.hpp"
#include "support/jpeg_kinds.hpp"
#include "support/platform.hpp"

namespace pixrush::test::streams {
namespace {

using testing::HasSubstr;

// Moves the height to a DNL marker after the first scan, and leaves `provisional` in the header.
File with_dnl(File file, int provisional) {
  jpeg::SegmentReader reader(file);
  size_t height_at = 0;
  for (int code = 0; code != jpeg::marker::kSos;) {
    code = reader.next_marker();
    const Bytes payload = reader.payload();
    if (code >= 0xC0 && code <= 0xCA && code != jpeg::marker::kDht) {
      height_at = payload.data() - file.data() + 1;
    }
  }
  reader.scan_data();
  const size_t scan_end = file.size() - reader.rest().size();
  const File dnl = {0xFF,
                    0xDC,
                    0,
                    4,
                    std::exchange(file[height_at], provisional >> 8),
                    std::exchange(file[height_at + 1], provisional)};
  return inserted(file, scan_end, dnl);
}

File after(const File& first, const File& second) { return inserted(second, 0, first); }

class JpegStreams : public testing::TestWithParam<Kind> {
 protected:
  File any_file() { return generate_jpeg(GetParam(), random_jpeg_spec(random_, 60)).file; }

  // Checks that both engines decode `unusual` to the pixels of `plain`, with orientation and a
  // crop.
  void expect_same_image(const File& unusual, const File& plain, std::string_view warning,
                         const File& tables = {}) {
    const ImageInfo info = context_.info(sources_of({&plain, 1}))[0];
    const ImageInfo unusual_info = context_.info(sources_of({&unusual, 1}))[0];
    EXPECT_EQ(std::pair(unusual_info.width, unusual_info.height),
              std::pair(info.width, info.height));
    DecodeOptions options{.mode = GetParam() == Kind::lossless
                                      ? Mode::native
                                      : random_.among({Mode::native, Mode::bgr, Mode::gray}),
                          .dtype = DType::uint16,
                          .crop = {random_crop(random_, {info.width, info.height, 1, {}})},
                          .engine = Engine::cpu};
    const Pixels expected = pixels_of(decode_one(context_, plain, options)[0]);
    options.tables = tables;
    for (const Engine engine : kEngines) {
      options.engine = engine;
      const Batch batch = decode_one(context_, unusual, options);
      ASSERT_TRUE(has_pixels(batch, 0, expected)) << to_string(engine);
      EXPECT_THAT(batch[0].warning(), HasSubstr(warning));
      EXPECT_EQ(batch[0].warning().empty(), warning.empty()) << batch[0].warning();
    }
  }

  Random random_{static_cast<unsigned>(GetParam())};
  Context context_;
};

TEST_P(JpegStreams, ADnlMarkerGivesTheHeightWhateverTheHeaderHolds) {
  for (int round = 0; round < thoroughness(); ++round) {
    for (const int provisional : {0, 1, 37, 3000, 65500, 65535}) {
      SCOPED_TRACE(provisional);
      const File plain = with_orientation(any_file(), random_.between(1, 8));
      File unusual = with_dnl(plain, provisional);
      unusual.resize(unusual.size() + random_.among({0, 0, 1, 2000}));
      expect_same_image(unusual, plain, "");
    }
  }
}

TEST_P(JpegStreams, ADnlMarkerIsFoundBeforeAnyTrailerIfTheHeaderHasNoUsableHeight) {
  const File plain = any_file();
  for (const int provisional : {0, 65535}) {
    File unusual = with_dnl(plain, provisional);
    unusual.resize(unusual.size() + 20'000, 7);
    expect_same_image(unusual, plain, "");
  }
  expect_same_image(after(plain, with_dnl(make_jpeg({.height = 77}), 0)), plain, "");
}

TEST_P(JpegStreams, AHeightOfZeroNeedsADnlMarker) {
  const File unusual = with_dnl(any_file(), 0);
  const File cut(unusual.begin(),
                 unusual.begin() + static_cast<std::ptrdiff_t>(find_marker(unusual, 0xDC)));
  EXPECT_TRUE(failed_with(decode_one(context_, cut), 0, ErrorKind::truncated, "DNL"));
  EXPECT_TRUE(
      failed_with(decode_one(context_, after(cut, {0xFF, 0xD9})), 0, ErrorKind::malformed, "DNL"));
}

TEST_P(JpegStreams, ADoubledStartMarkerOnlyWarns) {
  for (const File& before : {File{0xFF, 0xD8}, File{0xFF, 0xD8, 0xFF, 0xD8, 0xFF},
                             with_segment({0xFF, 0xD8}, 0xFE, "camera")}) {
    const File plain = with_orientation(any_file(), random_.between(1, 8));
    expect_same_image(after(before, plain), plain, "start marker is doubled");
    expect_same_image(after(before, with_dnl(plain, 0)), plain, "start marker is doubled");
  }
}

TEST_P(JpegStreams, TablesMayPrecedeTheImageOrComeFromTheOptions) {
  const File others =
      abbreviated(make_jpeg({.quality = 3, .tables = HuffmanTables::scrambled})).tables;
  for (int round = 0; round < 2 * thoroughness(); ++round) {
    const File plain = with_orientation(any_file(), random_.between(1, 8));
    const auto [tables, picture] = abbreviated(plain);
    expect_same_image(after(tables, picture), plain, "");
    expect_same_image(picture, plain, "", tables);
    // Later tables replace earlier tables.
    expect_same_image(after(tables, picture), plain, "", others);
    expect_same_image(after(others, plain), plain, "");
    expect_same_image(picture, plain, "", after(others, tables));
    expect_same_image(after({0xFF, 0xD8}, with_dnl(picture, 0)), plain, "doubled", tables);
  }
}

TEST_P(JpegStreams, AnAbbreviatedFileWithoutTablesNamesTheCause) {
  const auto [tables, picture] = abbreviated(any_file());
  for (const Engine engine : {Engine::automatic, Engine::cpu, Engine::cuda}) {
    const DecodeOptions options{.mode = Mode::native, .engine = engine};
    EXPECT_TRUE(failed_with(decode_one(context_, picture, options), 0, ErrorKind::malformed,
                            "abbreviated JPEG"));
    EXPECT_TRUE(
        failed_with(decode_one(context_, tables, options), 0, ErrorKind::malformed, "tables-only"));
  }
}

TEST_P(JpegStreams, AFrameThatLacksItsLastByteDecodesWhateverTextFollows) {
  for (const std::string_view text : {"", "\r\n", "\r\n--frame--\r\n"}) {
    const File plain = any_file();
    expect_same_image(after({plain.begin(), plain.end() - 1}, {text.begin(), text.end()}), plain,
                      "marker");
  }
}

INSTANTIATE_TEST_SUITE_P(Kinds, JpegStreams,
                         testing::Values(Kind::sequential, Kind::progressive, Kind::deep_sequential,
                                         Kind::deep_progressive, Kind::lossless),
                         name_of);

TEST(UnusualJpegStream, ArithmeticFilesMayHaveDnlDoubledSoiOrSeparateTables) {
  Context context;
  for (const bool progressive : {false, true}) {
    const File plain = make_jpeg({.progressive = progressive, .arithmetic = true});
    const auto [tables, picture] = abbreviated(plain);
    for (const File& unusual :
         {with_dnl(plain, 9), after({0xFF, 0xD8}, plain), after(tables, picture)}) {
      EXPECT_TRUE(has_pixels(decode_one(context, unusual), 0, libjpeg_pixels(plain)));
    }
    EXPECT_TRUE(
        has_pixels(decode_one(context, picture, {.tables = tables}), 0, libjpeg_pixels(plain)));
  }
}

TEST(UnusualJpegStream, TheOnlyScanOfAnOrdinaryFileIsNotSearched) {
  const File file = make_jpeg({});
  EXPECT_TRUE(jpeg::parse(file, {}).scans.at(0).runs_to_file_end);
  EXPECT_FALSE(jpeg::parse(with_dnl(file, 9), {}).scans.at(0).runs_to_file_end);
}

TEST(UnusualJpegStream, TheLimitsApplyToTheTrueHeight) {
  const File plain = make_jpeg({.width = 64, .height = 48});
  Context enough({.limits = {.pixels = 64 * 48}});
  EXPECT_TRUE(has_pixels(decode_one(enough, with_dnl(plain, 60'000)), 0, libjpeg_pixels(plain)));
  Context too_little({.limits = {.pixels = 64 * 47}});
  EXPECT_TRUE(failed_with(decode_one(too_little, with_dnl(plain, 1)), 0, ErrorKind::too_large));
}

TEST(UnusualJpegStream, AThumbnailInABrokenSegmentIsNotDecodedAsTheImage) {
  const File thumbnail = make_jpeg({.width = 8, .height = 8});
  File file = with_segment(make_jpeg({}), 0xE1, "Exif and " + std::string(as_text(thumbnail)));
  file[4] = 0;
  file[5] = 4;
  Context context;
  EXPECT_TRUE(failed_with(decode_one(context, file), 0, ErrorKind::malformed, "0xD8"));
}

TEST(UnusualJpegStream, AStartMarkerResetsTheRestartInterval) {
  const File plain = make_jpeg({});
  const auto [tables, picture] = abbreviated(plain);
  const File with_interval = with_segment(tables, 0xDD, {"\0\1", 2});
  Context context;
  for (const Engine engine : kEngines) {
    EXPECT_TRUE(has_pixels(decode_one(context, after(with_interval, picture), {.engine = engine}),
                           0, libjpeg_pixels(plain)));
    EXPECT_TRUE(
        has_pixels(decode_one(context, picture, {.tables = with_interval, .engine = engine}), 0,
                   libjpeg_pixels(plain)));
  }
}

TEST(SharedTables, AnythingButTablesFailsTheCall) {
  const File plain = make_jpeg({});
  const File tables = abbreviated(plain).tables;
  Context context;
  for (const File& wrong : {plain, File{1, 2, 3}, File(tables.begin(), tables.end() - 9)}) {
    EXPECT_THAT(thrown_by([&] { decode_one(context, plain, {.tables = wrong}); }),
                testing::StartsWith("invalid_argument: the tables are not"));
  }
}

TEST(SharedTables, ConcurrentCallsEachUseTheirOwnTables) {
  Context context;
  std::atomic<int> correct = 0;
  constexpr int kThreads = 12;
  const int rounds = 3 * thoroughness();
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int i = 0; i < kThreads; ++i) {
      threads.emplace_back([&, i] {
        const File plain = make_jpeg({.quality = 20 + 6 * i, .tables = HuffmanTables::optimized});
        const auto [tables, tile] = abbreviated(plain);
        const DecodeOptions options{.tables = tables, .engine = Engine::cuda};
        for (int round = 0; round < rounds; ++round) {
          const Batch batch = round % 3 == 2
                                  ? context.submit_decode(sources_of({&tile, 1}), options).get()
                                  : decode_one(context, tile, options);
          correct += has_pixels(batch, 0, libjpeg_pixels(plain)) ? 1 : 0;
        }
      });
    }
  }
  EXPECT_EQ(correct, kThreads * rounds);
}

}  // namespace
}  // namespace pixrush::test::streams
