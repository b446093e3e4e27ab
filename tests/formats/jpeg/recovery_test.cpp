// Tests JPEG files for which libjpeg-turbo warns. Such a file decodes if libjpeg-turbo fills in no
// more than its last MCU.
#include <gmock/gmock.h>

#include "support/jpeg_kinds.hpp"
#include "support/platform.hpp"
#include "support/turbo3.hpp"

namespace pixrush::test::recovery {
namespace {

using testing::HasSubstr;

File erased(File file, size_t first, size_t end) {
  file.erase(file.begin() + static_cast<std::ptrdiff_t>(first),
             file.begin() + static_cast<std::ptrdiff_t>(end));
  return file;
}

class JpegRecovery : public testing::TestWithParam<Kind> {
 protected:
  // Returns a grey file, whose MCU is one block or one sample.
  static File gray(int restart_interval, unsigned seed = 1) {
    const bool lossless = GetParam() == Kind::lossless;
    return generate_jpeg(GetParam(), {.width = lossless ? 5 : 40,
                                      .height = lossless ? 14 : 24,
                                      .space = jpeg::ColorSpace::gray,
                                      .restart_interval = restart_interval,
                                      .content = Content::noise,
                                      .progressive = GetParam() != Kind::sequential,
                                      .seed = seed})
        .file;
  }

  // At 8 bits the CPU engine uses the system's libjpeg-turbo.
  static Pixels reference(const File& file) {
    const bool is_system = GetParam() == Kind::sequential || GetParam() == Kind::progressive;
    return is_system ? libjpeg_pixels(file) : turbo3::read(file).pixels;
  }

  static Pixels without_last_mcu(Pixels pixels) {
    const int side = GetParam() == Kind::lossless ? 1 : 8;
    for (int y = pixels.height - side; y < pixels.height; ++y) {
      std::fill_n(&pixels.samples[pixels.index(pixels.width - side, y)], side, 0);
    }
    return pixels;
  }

  Batch decode(const File& file, Engine engine = Engine::automatic) {
    return decode_one(context_, file, {.mode = Mode::native, .engine = engine});
  }

  // Checks that the CPU engine gives libjpeg-turbo's pixels with the warning, and that the kernels
  // reject the file.
  void expect_recovered(const File& file, std::string_view warning) {
    const Batch batch = decode(file);
    ASSERT_TRUE(has_pixels(batch, 0, reference(file)));
    EXPECT_THAT(batch[0].warning(), HasSubstr(warning));
    EXPECT_EQ(batch[0].engine(), Engine::cpu);
    EXPECT_FALSE(decode(file, Engine::cuda).ok(0));
  }

  Context context_;
};

TEST_P(JpegRecovery, ATruncatedFileDecodesOnlyIfAllButItsLastMcuIsIntact) {
  int recovered = 0;
  for (const unsigned seed : {1, 2, 3, 4, 5, 6}) {
    const File whole = gray(seed % 3, seed);
    const Pixels expected = without_last_mcu(reference(whole));
    size_t last_scan = 0;
    for (int nth = 0; find_marker(whole, 0xDA, nth) < whole.size(); ++nth) {
      last_scan = find_marker(whole, 0xDA, nth);
    }
    for (size_t cut = std::max(last_scan + 10, whole.size() - std::min<size_t>(whole.size(), 200));
         cut < whole.size() - 2; ++cut) {
      // The file is tested with and without its end marker.
      for (const size_t gap_end : {whole.size() - 2, whole.size()}) {
        const File file = erased(whole, cut, gap_end);
        const Batch batch = decode(file, Engine::cpu);
        if (batch.ok(0)) {
          ASSERT_TRUE(has_pixels(batch, 0, reference(file))) << seed << ", " << cut;
          ASSERT_TRUE(same(without_last_mcu(pixels_of(batch[0])), expected)) << seed << ", " << cut;
          EXPECT_THAT(batch[0].warning(), HasSubstr("last MCU"));
          ++recovered;
        }
      }
    }
  }
  EXPECT_GT(recovered, 0);
}

TEST_P(JpegRecovery, TheLastRestartSegmentMayBeMissingIfItIsOneMcu) {
  const File whole =
      GetParam() == Kind::lossless
          ? generate_jpeg(Kind::lossless, {.width = 1, .height = 9, .restart_interval = 1}).file
          : gray(1);
  const size_t marker = last_restart_marker(whole);
  for (const size_t end : {marker, marker + 1, marker + 2}) {
    expect_recovered(erased(whole, end, whole.size() - 2), "last MCU");
    expect_recovered(erased(whole, end, whole.size()), "last MCU");
  }
  const File longer = gray(5);
  EXPECT_FALSE(decode(erased(longer, last_restart_marker(longer), longer.size() - 2)).ok(0));
}

TEST_P(JpegRecovery, AMisnumberedRestartMarkerOnlyWarnsIfNoSegmentIsFilledIn) {
  const File whole = gray(1);
  const size_t code = find_marker(whole, 0xD1) + 1;
  for (int ahead = 1; ahead < 8; ++ahead) {
    SCOPED_TRACE(ahead);
    File file = whole;
    file[code] = 0xD0 + (1 + ahead) % 8;
    if (ahead >= 3 && ahead <= 5) {
      expect_recovered(file, "restart marker");
      EXPECT_TRUE(same(reference(file), reference(whole)));
    } else {
      EXPECT_FALSE(decode(file).ok(0));
    }
  }
  expect_recovered(inserted(whole, code - 1, {0xFF, 0xD0, 7, 7}), "restart marker");
}

TEST_P(JpegRecovery, AnyNumberOfLostRestartSegmentsIsAnError) {
  const File whole = generate_jpeg(GetParam(), {.width = 8,
                                                .height = 160,
                                                .space = jpeg::ColorSpace::gray,
                                                .restart_interval = 1,
                                                .progressive = GetParam() != Kind::sequential})
                         .file;
  for (int lost = 1; lost <= 9; ++lost) {
    const File file =
        erased(whole, find_marker(whole, 0xD0), find_marker(whole, 0xD0 + lost % 8, lost / 8));
    EXPECT_FALSE(decode(file).ok(0)) << lost;
    EXPECT_TRUE(decode_one(context_, file, {.mode = Mode::native, .partial = true}).ok(0)) << lost;
  }
}

INSTANTIATE_TEST_SUITE_P(Kinds, JpegRecovery,
                         testing::Values(Kind::sequential, Kind::progressive, Kind::deep_sequential,
                                         Kind::deep_progressive, Kind::lossless),
                         name_of);

class ProgressionRecovery : public JpegRecovery {
 protected:
  // Splits a file into its scans. The default script has DC, two first AC scans, an AC refinement,
  // a DC refinement and an AC refinement. A scan starts with its Huffman table, if it has one.
  static std::vector<File> scans_of(const File& file) {
    std::vector<File> scans;
    auto start = file.begin() + static_cast<std::ptrdiff_t>(find_marker(file, 0xC4));
    for (auto at = start + 2; at + 1 < file.end(); ++at) {
      const bool ends_scan = at[1] == 0xC4 || at[1] == 0xDA || at[1] == 0xD9;
      if (at[0] == 0xFF && ends_scan && find_marker({start, at}, 0xDA) < size_t(at - start)) {
        scans.emplace_back(std::exchange(start, at), at);
      }
    }
    return scans;
  }

  static File in_order(const File& file, std::initializer_list<int> order) {
    const std::vector<File> scans = scans_of(file);
    File changed = erased(file, find_marker(file, 0xC4), file.size() - 2);
    for (const int scan : order) {
      changed = inserted(changed, changed.size() - 2, scans.at(scan));
    }
    return changed;
  }
};

TEST_P(ProgressionRecovery, ScansThatAreOutOfOrderOnlyWarn) {
  const File whole = gray(0);
  ASSERT_EQ(in_order(whole, {0, 1, 2, 3, 4, 5}), whole);
  expect_recovered(in_order(whole, {1, 0, 2, 3, 4, 5}), "scan 1 is out of order");
  expect_recovered(in_order(whole, {0, 1, 1, 2, 3, 4, 5}), "scan 3 is out of order");
  expect_recovered(in_order(whole, {0, 1, 2, 3, 4, 4, 5}), "scan 6 is out of order");
  // The first AC scans of a flat image set nothing, so its refinements can be read without them.
  const File flat = generate_jpeg(GetParam(), {.space = jpeg::ColorSpace::gray,
                                               .content = Content::flat,
                                               .progressive = true})
                        .file;
  expect_recovered(in_order(flat, {0, 3, 4, 5}), "scan 2 is out of order");
}

TEST_P(ProgressionRecovery, AComponentWithoutItsDcScanIsAnError) {
  const File whole = gray(0);
  EXPECT_TRUE(failed_with(decode(in_order(whole, {1, 2, 3, 5})), 0, ErrorKind::malformed));
  EXPECT_TRUE(failed_with(decode(in_order(whole, {1, 2, 3, 4, 5})), 0, ErrorKind::malformed));
}

TEST_P(ProgressionRecovery, AnyOrderOfScansFailsOrMatchesLibjpeg) {
  Random random(1);
  int decoded = 0;
  for (int round = 0; round < 60 * thoroughness(); ++round) {
    const File whole = generate_jpeg(GetParam(), {.width = 16,
                                                  .height = 8,
                                                  .space = jpeg::ColorSpace::gray,
                                                  .quality = random.between(5, 95),
                                                  .progressive = true,
                                                  .seed = random.bits()})
                           .file;
    const auto any = [&] { return random.between(0, 5); };
    const File file = in_order(whole, {0, any(), any(), any(), 3, any(), 5});
    if (const Batch batch = decode(file, Engine::cpu); batch.ok(0)) {
      ASSERT_TRUE(has_pixels(batch, 0, reference(file))) << round;
      ++decoded;
    }
  }
  EXPECT_GT(decoded, 5);
}

INSTANTIATE_TEST_SUITE_P(Kinds, ProgressionRecovery,
                         testing::Values(Kind::progressive, Kind::deep_progressive), name_of);

TEST(JpegRecoveryModes, ATruncatedLastMcuMatchesLibjpegInEveryModeAndWarnsInLoad) {
  Context context;
  const File whole = make_jpeg({.content = Content::noise});
  const File file = with_orientation(erased(whole, whole.size() - 40, whole.size() - 2), 6);
  const Pixels upright = oriented(libjpeg_pixels(file), 6);
  const Crop crop{0, 30, 20, 64};
  for (const Mode mode : {Mode::rgb, Mode::bgr, Mode::gray, Mode::rgba}) {
    EXPECT_TRUE(has_pixels(decode_one(context, file, {.mode = mode, .crop = {crop}}), 0,
                           cropped(converted(upright, mode), crop)));
  }
  for (const Mode mode : {Mode::luma, Mode::ycbcr, Mode::nv12}) {
    EXPECT_TRUE(
        has_pixels(decode_one(context, file, {.mode = mode}), 0,
                   pixels_of(decode_one(context, file, {.mode = mode, .partial = true})[0])));
  }
  const Loaded loaded = context.load(sources_of({&file, 1}), {.width = 8, .height = 8});
  EXPECT_THAT(loaded.warnings[0], HasSubstr("last MCU"));
}

TEST(JpegRecoveryModes, AFileOfOneMcuMustBeComplete) {
  Context context;
  const File whole = make_jpeg({.width = 16, .height = 16, .content = Content::noise});
  EXPECT_TRUE(failed_with(decode_one(context, erased(whole, whole.size() - 9, whole.size() - 2)), 0,
                          ErrorKind::truncated));
}

TEST(JpegRecoveryModes, ArithmeticFilesFollowTheSameRuleForRestartMarkers) {
  Context context;
  const File whole = make_jpeg({.restart_interval = 1, .arithmetic = true});
  File file = whole;
  file[find_marker(whole, 0xD1) + 1] = 0xD5;
  const Batch batch = decode_one(context, file);
  ASSERT_TRUE(has_pixels(batch, 0, libjpeg_pixels(whole)));
  EXPECT_THAT(batch[0].warning(), HasSubstr("restart marker"));
  file[find_marker(whole, 0xD1) + 1] = 0xD2;
  EXPECT_TRUE(failed_with(decode_one(context, file), 0, ErrorKind::malformed, "restart marker"));
}

}  // namespace
}  // namespace pixrush::test::recovery
