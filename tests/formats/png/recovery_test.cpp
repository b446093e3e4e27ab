// Tests PNG files that libpng does not read, but whose rows can be recovered.
#include <gmock/gmock.h>

#include "formats/png/format.hpp"
#include "formats/png/parse/inflater.hpp"
#include "support/platform.hpp"
#include "support/png_files.hpp"
#include "support/png_kinds.hpp"

namespace pixrush::test::png_recovery {
namespace {

using testing::HasSubstr;

File without_last(const File& bytes, size_t count) {
  return {bytes.begin(), bytes.end() - static_cast<std::ptrdiff_t>(count)};
}

size_t first_idat_content(const File& file) { return as_text(file).find("IDAT") + 4; }

// Returns the file in Apple's CgBI framing. The samples are not changed.
File as_cgbi(const PngSpec& spec, const File& rows) {
  const File stream = zlib_stream(spec, rows);
  const std::string chunk = chunk_of("CgBI", big_endian(0x50002002));
  return inserted(png_from_stream(spec, {stream.begin() + 2, stream.end() - 4}), 8,
                  {chunk.begin(), chunk.end()});
}

class PngRecovery : public testing::Test {
 protected:
  Batch decode(const File& file, bool partial = false, Engine engine = Engine::automatic) {
    return decode_one(context_, file, {.mode = Mode::native, .partial = partial, .engine = engine});
  }
  Pixels pixels_in(const File& file) { return pixels_of(decode(file, false, Engine::cpu)[0]); }

  void expect_warned(const File& file, const Pixels& expected, std::string_view warning) {
    const Batch batch = decode(file);
    ASSERT_TRUE(has_pixels(batch, 0, expected));
    EXPECT_THAT(batch[0].warning(), HasSubstr(warning));
    EXPECT_EQ(batch[0].engine(), Engine::cpu);
  }

  Random random_{3};
  Context context_;
};

TEST_F(PngRecovery, AWrongOrMissingEndOfTheStreamOnlyWarns) {
  for (int round = 0; round < 12 * thoroughness(); ++round) {
    const PngSpec spec = random_png_spec(random_, round % 6 == 0 ? 200 : 40);
    SCOPED_TRACE(describe(spec));
    const File rows = filtered_rows(spec);
    File stream = zlib_stream(spec, rows);
    const Pixels expected = pixels_in(png_from_stream(spec, stream));
    const auto expect_whole = [&](const File& damaged, std::string_view warning) {
      const Batch batch = decode(png_from_stream(spec, damaged));
      ASSERT_TRUE(has_pixels(batch, 0, expected));
      // libpng may not notice a faulty end that is spread over several chunks.
      EXPECT_THAT(batch[0].warning(), HasSubstr(spec.chunk_bytes == 0 ? warning : ""));
    };
    expect_whole(without_last(stream, random_.between(1, 4)), "lacks its end or its Adler-32");
    stream.back() ^= 1;
    expect_whole(stream, "IDAT: ");

    DeflateWriter unterminated;
    for (size_t at = 0; at < rows.size(); at += 5000) {
      const Bytes block = Bytes(rows).subspan(at, std::min<size_t>(5000, rows.size() - at));
      unterminated.stored({block.begin(), block.end()});
    }
    expect_whole(without_last(unterminated.stream(), 4), "lacks its end");
    expect_whole(unterminated.stream(), "IDAT: ");
  }
}

TEST_F(PngRecovery, AMissingByteOfTheLastRowOrAWrongCrcStaysAnError) {
  const PngSpec spec{.level = 0};
  File stream = zlib_stream(spec, filtered_rows(spec));
  EXPECT_TRUE(failed_with(decode(png_from_stream(spec, without_last(stream, 5))), 0,
                          ErrorKind::truncated, "row 29 of 30"));
  File file = png_from_stream(spec, stream);
  file[file.size() - 30] ^= 1;
  EXPECT_TRUE(failed_with(decode(file), 0, ErrorKind::malformed, "CRC"));
}

TEST_F(PngRecovery, PartialGivesEveryCompleteRowOfATruncatedFile) {
  for (int round = 0; round < 40 * thoroughness(); ++round) {
    PngSpec spec = random_png_spec(random_, 70);
    spec.chunk_bytes = 0;
    spec.filter = 0;
    spec.interlaced = round % 2 == 0;
    spec.color_type = 2;
    spec.bits = 8;
    spec.transparent = false;
    File rows = filtered_rows(spec);
    const File stream = zlib_stream(spec, rows);
    const size_t kept = random_.bits() % stream.size();
    File file = png_from_stream(spec, stream);
    file.resize(first_idat_content(file) + kept);

    // In the expected image, all rows from the first incomplete row on are zero.
    size_t inflated = 0;
    for (png::Inflater inflater(Bytes(stream).first(kept)); inflater.may_have_more();) {
      inflated += inflater.take().size();
    }
    const png::Shape shape{static_cast<u32>(spec.width), static_cast<u32>(spec.height), 8, 3,
                           spec.interlaced};
    size_t whole = 0;
    for (u32 pass = 0, end = 0; pass < shape.passes(); ++pass) {
      for (u32 row = 0; row < shape.size_of(pass).rows; ++row) {
        end += shape.size_of(pass).row_bytes + 1;
        whole = end <= inflated ? end : whole;
      }
    }
    std::fill(rows.begin() + static_cast<std::ptrdiff_t>(whole), rows.end(), 0);

    const Batch batch = decode(file, true);
    ASSERT_TRUE(has_pixels(batch, 0, pixels_in(png_from_stream(spec, zlib_stream(spec, rows)))))
        << describe(spec) << ", cut at " << kept;
    EXPECT_THAT(batch[0].warning(), testing::StartsWith("truncated: "));
    EXPECT_TRUE(failed_with(decode(file), 0, ErrorKind::truncated));
  }
}

TEST_F(PngRecovery, PartialContinuesAfterDamageThatLeavesTheStreamReadable) {
  for (const bool interlaced : {false, true}) {
    const PngSpec spec{
        .width = 90, .height = 100, .interlaced = interlaced, .filter = 0, .chunk_bytes = 3000};
    const File whole = make_png(spec);
    const size_t content = first_idat_content(whole);
    const size_t crc = content + big_endian_32(whole, content - 8);
    File wrong_crc = whole;
    wrong_crc[crc] ^= 1;
    const std::string text = chunk_of("tEXt", "Comment");
    File rows = filtered_rows(spec);
    rows[0] = 9;
    for (const File& file : {wrong_crc, inserted(whole, crc + 4, {text.begin(), text.end()}),
                             png_from_stream(spec, zlib_stream(spec, rows))}) {
      EXPECT_TRUE(failed_with(decode(file), 0, ErrorKind::malformed));
      const Batch batch = decode(file, true);
      ASSERT_TRUE(has_pixels(batch, 0, pixels_in(whole)));
      EXPECT_THAT(batch[0].warning(), testing::StartsWith("malformed: "));
    }
  }
}

TEST_F(PngRecovery, PartialKeepsTheRowsBeforeAnInvalidCode) {
  DeflateWriter writer;
  writer.begin_fixed();
  for (const u32 symbol : {0, 10, 20, 0, 30, 40, 286}) {
    writer.symbol(symbol);
  }
  EXPECT_TRUE(has_pixels(decode(png_from_stream({2, 3, 0}, writer.stream()), true), 0,
                         {2, 3, 1, {10, 20, 30, 40, 0, 0}}));
}

TEST_F(PngRecovery, CgbiHasBlueFirstAndPremultipliedColours) {
  const PngSpec spec{.width = 4, .height = 1, .color_type = 6};
  const File file = as_cgbi(spec, {0, 1, 2, 3, 255, 10, 64, 128, 128, 0, 0, 0, 0, 1, 2, 200, 3});
  expect_warned(file, {4, 1, 4, {3, 2, 1, 255, 255, 128, 20, 128, 0, 0, 0, 0, 255, 170, 85, 3}},
                "CgBI");
  EXPECT_EQ(context_.info(sources_of({&file, 1}))[0].mode, Mode::rgba);
  EXPECT_TRUE(failed_with(decode(file, false, Engine::cuda), 0, ErrorKind::unsupported, "CgBI"));
  expect_warned(
      as_cgbi({.width = 1, .height = 1, .color_type = 4, .bits = 16}, {0, 0x20, 0, 0x80, 0}),
      {1, 1, 2, {0x4000, 0x8000}}, "CgBI");
}

TEST_F(PngRecovery, OpaqueCgbiOfAnyShapeIsOrientedAndCropped) {
  for (int round = 0; round < 20 * thoroughness(); ++round) {
    PngSpec spec = random_png_spec(random_, 150);
    spec.color_type &= ~4;
    spec.transparent = false;
    const int orientation = random_.between(1, 8);
    const auto with_exif = [&](const File& file) {
      return with_chunk(file, "eXIf", exif_with_orientation(orientation), true);
    };
    DecodeOptions options{.mode = spec.color_type == 2 ? Mode::bgr : Mode::rgb,
                          .dtype = DType::uint16,
                          .engine = Engine::cpu};
    const Pixels whole = pixels_of(decode_one(context_, with_exif(make_png(spec)), options)[0]);
    options.mode = Mode::rgb;
    options.crop = {random_crop(random_, whole)};
    ASSERT_TRUE(
        has_pixels(decode_one(context_, with_exif(as_cgbi(spec, filtered_rows(spec))), options), 0,
                   cropped(whole, options.crop[0])))
        << describe(spec);
  }
}

}  // namespace
}  // namespace pixrush::test::png_recovery
