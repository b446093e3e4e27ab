// Tests both engines on the irregular marker layouts that cameras and faulty encoders write.
#include <gmock/gmock.h>

#include "support/jpeg_files.hpp"

namespace pixrush::test {
namespace {

using namespace std::string_view_literals;
using jpeg::ColorSpace;
using testing::HasSubstr;

class JpegLayout : public testing::TestWithParam<Engine> {
 protected:
  // Checks the decoded pixels, and returns the warning.
  std::string expect_pixels(const File& file, const Pixels& expected) {
    const Batch batch = decode_one(context_, file, {.mode = Mode::native, .engine = GetParam()});
    EXPECT_TRUE(has_pixels(batch, 0, expected));
    return batch.ok(0) ? batch[0].warning() : "failed";
  }
  std::string expect_same_picture(const File& file) {
    return expect_pixels(file, libjpeg_pixels(plain_));
  }
  Batch decode(const File& file) { return decode_one(context_, file, {.engine = GetParam()}); }

  Context context_;
  File plain_ = make_jpeg({.width = 100, .height = 70});
  File restarts_ = make_jpeg({.width = 100, .height = 70, .restart_interval = 3});
  File separate_ = make_jpeg({.width = 100, .height = 70, .scans = {1, 1, 1}});
};

TEST_P(JpegLayout, MissingHuffmanTablesAreTheStandardOnes) {
  const File bare = without_segments(plain_, 0xC4);
  ASSERT_LT(bare.size(), plain_.size() - 400);
  EXPECT_EQ(expect_same_picture(bare), "");
}

TEST_P(JpegLayout, DataAfterTheEndMarkerIsIgnored) {
  const File another =
      make_jpeg({.width = 300, .height = 200, .restart_interval = 1, .content = Content::noise});
  for (const File& file : {plain_, restarts_, separate_}) {
    EXPECT_EQ(expect_same_picture(inserted(file, file.size(), another)), "");
  }
}

TEST_P(JpegLayout, AMissingEndMarkerOnlyWarns) {
  for (const File& file : {plain_, restarts_, separate_}) {
    EXPECT_EQ(expect_same_picture({file.begin(), file.end() - 2}), "the end marker is missing");
    EXPECT_EQ(expect_same_picture({file.begin(), file.end() - 1}), "the end marker is missing");
  }
}

TEST_P(JpegLayout, AWrongEndMarkerOnlyWarns) {
  File file = plain_;
  file.back() = 0x55;
  EXPECT_THAT(expect_same_picture(file), HasSubstr("marker"));
}

TEST_P(JpegLayout, ASizeThatTheFileCannotHoldAllocatesNoMemory) {
  File file = plain_;
  file[find_marker(file, 0xC0) + 5] = file[find_marker(file, 0xC0) + 7] = 80;
  EXPECT_TRUE(
      failed_with(decode(file), 0, ErrorKind::truncated, "cannot hold 20580 x 20550 pixels"));
  EXPECT_EQ(context_.memory_use().output_bytes, 0);
}

TEST_P(JpegLayout, FillBytesMayPrecedeAnyMarker) {
  File file = restarts_;
  for (const int code : {0xD9, 0xD4, 0xD0, 0xDA, 0xC0}) {
    file = inserted(file, find_marker(file, code), File(70, 0xFF));
  }
  EXPECT_EQ(expect_same_picture(file), "");
}

TEST_P(JpegLayout, JunkBetweenSegmentsWarns) {
  EXPECT_THAT(expect_same_picture(inserted(plain_, find_marker(plain_, 0xC4), {1, 2, 0xFF, 0, 3})),
              HasSubstr("5 bytes of junk"));
}

TEST_P(JpegLayout, ExtraBytesAfterTheLastBlockOfASegmentWarn) {
  for (const u8 extra : {0x00, 0x5A}) {
    EXPECT_NE(expect_same_picture(inserted(plain_, plain_.size() - 2, File(20000, extra))), "");
    EXPECT_NE(
        expect_same_picture(inserted(restarts_, find_marker(restarts_, 0xD2), File(300, extra))),
        "");
  }
}

TEST_P(JpegLayout, ARestartMarkerMayCloseTheLastSegment) {
  for (const File& file : {plain_, restarts_}) {
    EXPECT_EQ(expect_same_picture(inserted(file, file.size() - 2, {0xFF, 0xD3, 0xFF, 0xD4})), "");
  }
}

TEST_P(JpegLayout, WrongScanParametersWarn) {
  File file = plain_;
  file[first_data_byte(file) - 2] = 0;
  EXPECT_THAT(expect_same_picture(file), HasSubstr("parameters"));
}

TEST_P(JpegLayout, ComponentsMayShareOneId) {
  File file = plain_;
  for (size_t c = 0; c < 3; ++c) {
    file[find_marker(file, 0xC0) + 10 + 3 * c] = 7;
    file[find_marker(file, 0xDA) + 5 + 2 * c] = 7;
  }
  EXPECT_EQ(expect_same_picture(file), "");
}

TEST_P(JpegLayout, AQuantizerIsFixedAtItsComponentsScan) {
  File table = {0xFF, 0xDB, 0, 67, 1};
  table.resize(69, 3);
  const File file = inserted(separate_, find_marker(separate_, 0xDA, 2), table);
  ASSERT_FALSE(same(libjpeg_pixels(file), libjpeg_pixels(separate_)));
  EXPECT_EQ(expect_pixels(file, libjpeg_pixels(file)), "");
}

TEST_P(JpegLayout, TheColorSpaceIsGuessedAsLibjpegTurboDoes) {
  const auto adobe = [](char transform) {
    return std::string("Adobe\0\x64\0\0\0\0"sv) + transform;
  };
  const File unmarked = without_segments(plain_, 0xE0);
  const File named_rgb = without_segments(make_jpeg({.space = ColorSpace::rgb}), 0xEE);
  const File four = without_segments(make_jpeg({.space = ColorSpace::ycck}), 0xEE);
  for (const File& base : {plain_, unmarked, named_rgb, four}) {
    expect_pixels(base, libjpeg_pixels(base));
    for (char transform = 0; transform < 4; ++transform) {
      const File file = with_segment(base, 0xEE, adobe(transform));
      expect_pixels(file, libjpeg_pixels(file));
    }
  }
}

TEST_P(JpegLayout, FractionalSamplingIsUnsupported) {
  File file = make_jpeg({.sampling = {{3, 1}}});
  file[find_marker(file, 0xC0) + 14] = 0x21;
  EXPECT_TRUE(failed_with(decode(file), 0, ErrorKind::unsupported, "2 x 1 do not divide 3 x 1"));
}

TEST_P(JpegLayout, TheErrorSaysWhereATruncatedFileEnds) {
  const File cut(restarts_.begin(),
                 restarts_.begin() + static_cast<std::ptrdiff_t>(find_marker(restarts_, 0xD4)));
  EXPECT_TRUE(failed_with(decode(cut), 0, ErrorKind::truncated, "the data ends in row 32 of 70"));
  const File two_scans(separate_.begin(), separate_.begin() + static_cast<std::ptrdiff_t>(
                                                                  find_marker(separate_, 0xDA, 2)));
  EXPECT_TRUE(failed_with(decode(two_scans), 0, ErrorKind::truncated, "component 3"));
}

TEST_P(JpegLayout, ARestartMarkerThatSkipsASegmentIsAnError) {
  File file = restarts_;
  file[find_marker(file, 0xD4) + 1] = 0xD5;
  EXPECT_TRUE(failed_with(decode(file), 0, ErrorKind::malformed, "out of order in row 32 of 70"));
}

INSTANTIATE_TEST_SUITE_P(Engines, JpegLayout, testing::Values(Engine::cpu, Engine::cuda),
                         [](const auto& instance) {
                           return std::string(to_string(instance.param));
                         });

}  // namespace
}  // namespace pixrush::test
