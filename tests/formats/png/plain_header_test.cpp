// Tests that read_plain_header() takes only what libpng reads in silence, and reads it alike.
#include "formats/png/parse/plain_header.hpp"

#include <gmock/gmock.h>

#include "formats/png/reader.hpp"
#include "support/png_files.hpp"
#include "support/png_kinds.hpp"

namespace pixrush::test {
namespace {

constexpr size_t kFirstFieldByte = 16;
constexpr size_t kFieldBytes = 13;

// Returns whether the header is plain, and checks it against libpng's if it is.
bool is_plain(const File& file) {
  const std::optional<png::Shape> shape = png::read_plain_header(file);
  if (!shape) {
    return false;
  }
  const png::Reader reader(file);
  const auto fields = [](const png::Shape& of) {
    return std::tuple(of.width, of.height, of.bits, of.channels, of.is_interlaced, of.has_key);
  };
  EXPECT_EQ(fields(*shape), fields(reader.shape()));
  EXPECT_THAT(reader.palette(), testing::IsEmpty());
  EXPECT_EQ(reader.warning(), "");
  return true;
}

// Sets one byte of IHDR's content, and corrects the CRC.
File with_header_byte(File file, size_t index, int value) {
  std::string fields(as_text(file).substr(kFirstFieldByte, kFieldBytes));
  fields[index] = static_cast<char>(value);
  std::ranges::copy(chunk_of("IHDR", fields), file.begin() + 8);
  return file;
}

TEST(PlainPngHeader, IsThatOfEveryFileWithWholeBytesAndNoPaletteOrKey) {
  Random random(24);
  for (int round = 0; round < 200; ++round) {
    const PngSpec spec = random_png_spec(random, 12);
    const bool has_key = spec.transparent && (spec.color_type & PNG_COLOR_MASK_ALPHA) == 0;
    EXPECT_EQ(is_plain(make_png(spec)),
              spec.bits >= 8 && spec.color_type != PNG_COLOR_TYPE_PALETTE && !has_key)
        << describe(spec);
  }
}

TEST(PlainPngHeader, HasOnlyValidFields) {
  const File file = make_png({.width = 4, .height = 3});
  std::vector<int> plain_values(kFieldBytes);
  for (size_t index = 0; index < kFieldBytes; ++index) {
    for (int value = 0; value < 256; ++value) {
      plain_values[index] += is_plain(with_header_byte(file, index, value)) ? 1 : 0;
    }
  }
  // The fields are width, height, bit depth, colour type, compression, filtering and interlacing.
  EXPECT_THAT(plain_values,
              testing::ElementsAre(128, 256, 256, 255, 128, 256, 256, 255, 2, 4, 1, 1, 2));
}

TEST(PlainPngHeader, MayHaveOnlyTheChunksThatLibpngSkips) {
  const File file = make_png({.width = 4, .height = 3});
  for (const std::string content : {"", "\1", "no chunk's valid content"}) {
    for (const char* type : {"pHYs", "sRGB", "gAMA", "cHRM", "iCCP", "tEXt", "zTXt", "iTXt", "tIME",
                             "bKGD", "sBIT", "eXIf"}) {
      EXPECT_TRUE(is_plain(with_chunk(with_chunk(file, type, content), type, content))) << type;
    }
    for (const char* type : {"tRNS", "PLTE", "IHDR", "IEND", "acTL", "ABCD", "ab d"}) {
      EXPECT_FALSE(is_plain(with_chunk(file, type, content))) << type;
    }
  }
}

TEST(PlainPngHeader, IsNeitherCutNorAltered) {
  const File file = with_chunk(make_png({.width = 4, .height = 3}), "tEXt", "key");
  const size_t pixels_at = as_text(file).find("IDAT") - 4;
  ASSERT_TRUE(is_plain(file));
  for (size_t at = 8; at < pixels_at; ++at) {
    File altered = file;
    altered[at] ^= 1;
    EXPECT_FALSE(is_plain(altered)) << at;
    EXPECT_FALSE(is_plain(File(file.begin(), file.begin() + at))) << at;
  }
}

}  // namespace
}  // namespace pixrush::test
