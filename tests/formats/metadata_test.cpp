// Tests orientation, `info`, format detection and limits.
#include <iomanip>

#include "core/fail.hpp"
#include "support/png_files.hpp"

namespace pixrush::test {
namespace {

using namespace std::string_literals;

class Metadata : public testing::Test {
 protected:
  ImageInfo info(const File& file) { return context_.info(sources_of({&file, 1}))[0]; }
  static File with_xmp(const File& file, const std::string& xmp) {
    return with_segment(file, 0xE1, "http://ns.adobe.com/xap/1.0/\0"s + xmp);
  }

  Context context_;
  File jpeg_ = make_jpeg({.width = 30, .height = 20, .sampling = {{2, 1}}});
  Pixels pixels_ = random_pixels(5, 3, 3);
  File png_ = make_png(pixels_, Mode::rgb);
};

TEST_F(Metadata, InfoDescribesAJpeg) {
  const File file = with_segment(
      with_segment(with_xmp(with_orientation(jpeg_, 6), "<x/>"), 0xE2, "ICC_PROFILE\0\1\2first "s),
      0xE2, "ICC_PROFILE\0\2\2second"s);
  const ImageInfo found = info(file);
  EXPECT_EQ(found.kind, FileKind::jpeg_sequential);
  EXPECT_EQ(std::tuple(found.width, found.height, found.channels, found.bits),
            std::tuple(20, 30, 3, 8));
  EXPECT_EQ(found.sampling, (std::vector<Sampling>{{2, 1}, {1, 1}, {1, 1}}));
  EXPECT_EQ(found.orientation, 6);
  EXPECT_EQ(as_text(found.exif), exif_with_orientation(6, true));
  EXPECT_EQ(as_text(found.icc), "first second");
  EXPECT_EQ(found.xmp, "<x/>");
}

TEST_F(Metadata, InfoInflatesAPngsProfile) {
  EXPECT_EQ(as_text(info(with_chunk(png_, "iCCP", "name\0\0"s + deflated("profile"))).icc),
            "profile");
}

TEST_F(Metadata, XmpGivesTheOrientationOnlyWhereExifDoesNot) {
  EXPECT_EQ(info(with_xmp(jpeg_, "<a tiff:Orientation=\"8\"/>")).orientation, 8);
  EXPECT_EQ(info(with_xmp(jpeg_, "<tiff:Orientation>3</tiff:Orientation>")).orientation, 3);
  EXPECT_EQ(info(with_xmp(with_orientation(jpeg_, 1), "<a tiff:Orientation=\"8\"/>")).orientation,
            1);
}

TEST_F(Metadata, BrokenExifCountsAsAbsent) {
  EXPECT_EQ(info(with_orientation(jpeg_, 0)).orientation, 1);
  EXPECT_EQ(info(with_orientation(jpeg_, 9)).orientation, 1);
  const std::string exif = exif_with_orientation(5);
  for (size_t size = 0; size < exif.size(); ++size) {
    EXPECT_EQ(info(with_chunk(png_, "eXIf", exif.substr(0, size))).orientation, size < 34 ? 1 : 5)
        << size;
  }
}

TEST_F(Metadata, APngIsOrientedFromAnyChunkThatHoldsTheOrientation) {
  const std::string exif = exif_with_orientation(7);
  std::string profile = concat("\nexif\n  ", exif.size() + 6, "\n");
  for (const u8 byte : "Exif\0\0"s + exif) {
    profile += concat(std::hex, std::setw(2), std::setfill('0'), int{byte},
                      profile.size() % 9 == 0 ? "\n" : "");
  }
  const std::string xmp = "<tiff:Orientation>7</tiff:Orientation>";
  for (const File& file :
       {with_chunk(png_, "eXIf", exif), with_chunk(png_, "eXIf", exif, true),
        with_chunk(png_, "tEXt", "Raw profile type exif\0"s + profile),
        with_chunk(png_, "zTXt", "Raw profile type exif\0\0"s + deflated(profile), true),
        with_chunk(png_, "iTXt", "XML:com.adobe.xmp\0\0\0\0\0"s + xmp),
        with_chunk(png_, "iTXt", "XML:com.adobe.xmp\0\1\0en\0XMP\0"s + deflated(xmp))}) {
    EXPECT_TRUE(has_pixels(decode_one(context_, file), 0, oriented(pixels_, 7)));
    EXPECT_TRUE(has_pixels(decode_one(context_, file, {.orient = false}), 0, pixels_));
  }
}

TEST_F(Metadata, TheErrorNamesAnUnsupportedFormat) {
  const std::vector<std::pair<std::string, std::string>> starts = {
      {"HEIC", "\0\0\0\x18"s + "ftypheic"},
      {"JPEG XL", "\xFF\x0A\xFA"},
      {"DICOM", "II*\0"s + std::string(124, 0) + "DICM"}};
  for (const auto& [name, start] : starts) {
    EXPECT_TRUE(failed_with(decode_one(context_, {start.begin(), start.end()}), 0,
                            ErrorKind::unsupported, name));
  }
  EXPECT_TRUE(failed_with(decode_one(context_, {'<', 'h', 't', 'm', 'l', '>'}), 0,
                          ErrorKind::not_an_image));
  EXPECT_TRUE(failed_with(decode_one(context_, {}), 0, ErrorKind::not_an_image, "empty"));
}

TEST_F(Metadata, EachLimitRejectsAFileJustAboveIt) {
  const auto check = [](const File& file, const Limits& at, const Limits& below,
                        std::string_view cause) {
    Context at_limit({.limits = at});
    Context below_limit({.limits = below});
    EXPECT_TRUE(decode_one(at_limit, file).ok(0)) << cause;
    EXPECT_TRUE(failed_with(decode_one(below_limit, file), 0, ErrorKind::too_large, cause));
    EXPECT_EQ(below_limit.memory_use().output_bytes, 0);
  };
  check(jpeg_, {.pixels = 600}, {.pixels = 599}, "30 x 20 pixels");
  check(png_, {.pixels = 15}, {.pixels = 14}, "5 x 3 pixels");
  check(jpeg_, {.file_bytes = jpeg_.size()}, {.file_bytes = jpeg_.size() - 1}, "the file");
  check(make_jpeg({.progressive = true}), {.scans = 10}, {.scans = 9}, "9 scans");
  check(with_segment(jpeg_, 0xFE, std::string(100, 'x')), {.metadata_bytes = 114},
        {.metadata_bytes = 113}, "metadata");
  check(with_chunk(png_, "zTXt", "XML:com.adobe.xmp\0\0"s + deflated(std::string(100000, ' '))),
        {.metadata_bytes = 101000}, {.metadata_bytes = 99999}, "metadata");
}

}  // namespace
}  // namespace pixrush::test
