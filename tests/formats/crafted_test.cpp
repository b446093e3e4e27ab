// Tests malicious files: those that the fuzzers found, and those that would take unbounded time.
#include <gmock/gmock.h>

#include "support/agreement.hpp"
#include "support/jpeg_kinds.hpp"
#include "support/png_files.hpp"
#include "support/png_kinds.hpp"

namespace pixrush::test {
namespace {

TEST(Crafted, ASecondFrameHeaderDoesNotChangeTheFileKind) {
  constexpr std::array kFrameCodes = {0xC0, 0xC2, 0xC3, 0xC9};
  Context context;
  for (const Kind kind : {Kind::progressive, Kind::deep_progressive, Kind::lossless}) {
    const File file = generate_jpeg(kind, {.width = 40, .scans = {1, 2}, .progressive = true}).file;
    const auto with_second = [&](int code) {
      return inserted(file, find_marker(file, 0xDA, 1), {0xFF, static_cast<u8>(code), 0, 2});
    };
    const FileKind first_kind = context.info(sources_of({&file, 1}))[0].kind;
    for (const int code : kFrameCodes) {
      const File twice = with_second(code);
      EXPECT_EQ(context.info(sources_of({&twice, 1}))[0].kind, first_kind);
      EXPECT_FALSE(decode_one(context, twice).ok(0));
      EXPECT_EQ(decode_one(context, twice, {.partial = true}).ok(0), kind != Kind::progressive);
    }
  }
}

// The widths of a component's bands differ for each bit, so a refinement depends on several scans.
File with_many_scans(const JpegSpec& spec, int components) {
  Random random(spec.seed);
  std::vector<jpeg_scan_info> script;
  for (int shift = 3; shift >= 0; --shift) {
    const int before = shift == 3 ? 0 : shift + 1;
    for (int c = 0; c < components; ++c) {
      script.push_back({1, {c}, 0, 0, before, shift});
      for (int first = 1, last = 0; first < 64; first = last + 1) {
        last = std::min(first + random.between(0, c == 0 ? 9 : 60), 63);
        script.push_back({1, {c}, first, last, before, shift});
      }
    }
  }
  return libjpeg_file(paint(spec, random), [&](jpeg_compress_struct& library) {
    set_sampling(spec, library);
    library.restart_interval = spec.restart_interval;
    library.scan_info = script.data();
    library.num_scans = static_cast<int>(script.size());
  });
}

TEST(Crafted, ManyScansMatchLibjpeg) {
  const std::vector files = {
      with_many_scans({.width = 150, .height = 70, .sampling = {{2, 2}}}, 3),
      with_many_scans({.width = 21, .height = 19, .sampling = {{4, 1}}, .restart_interval = 2}, 3),
      with_many_scans({.space = jpeg::ColorSpace::gray, .content = Content::patches}, 1)};
  Context context;
  for (const Engine engine : kEngines) {
    const Batch batch = context.decode(sources_of(files), {.mode = Mode::native, .engine = engine});
    for (size_t i = 0; i < files.size(); ++i) {
      ASSERT_TRUE(has_pixels(batch, i, libjpeg_pixels(files[i]))) << to_string(engine) << ' ' << i;
      EXPECT_EQ(batch[i].warning(), "");
    }
  }
  const auto planes = [&](Engine engine) {
    return context.decode(sources_of(files),
                          {.mode = Mode::ycbcr, .device = Device::cpu(), .engine = engine});
  };
  EXPECT_TRUE(has_pixels(planes(Engine::cuda), 1, pixels_of(planes(Engine::cpu)[1])));
}

TEST(Crafted, DamageAmongManyScansFailsOrMatchesLibjpeg) {
  const File whole = with_many_scans({.width = 24, .height = 24, .content = Content::noise}, 3);
  Context context({.device = Device::cpu()});
  Random random(1);
  int decoded = 0;
  for (int round = 0; round < 300; ++round) {
    File file = whole;
    file[random.between(static_cast<int>(first_data_byte(file)),
                        static_cast<int>(file.size()) - 1)] ^= 1 << random.between(0, 7);
    const Batch batch = decode_one(context, file, {.partial = round % 2 == 0});
    if (batch.ok(0)) {
      EXPECT_TRUE(has_pixels(batch, 0, libjpeg_pixels(file))) << round;
      ++decoded;
    }
  }
  EXPECT_GT(decoded, 50);
}

File after_empty_blocks(int count, int chunk_bytes) {
  const PngSpec spec{.chunk_bytes = chunk_bytes};
  DeflateWriter writer;
  for (int block = 0; block < count; ++block) {
    writer.stored({});
  }
  writer.stored(filtered_rows(spec), true);
  return png_from_stream(spec, writer.stream());
}

TEST(Crafted, OnlyFilesOfUnboundedWorkHaveATimeLimit) {
  const std::vector files = {make_jpeg({.arithmetic = true}),
                             make_jpeg({.progressive = true, .arithmetic = true}),
                             with_many_scans({}, 3),
                             generate_jpeg(Kind::deep_progressive, {}).file,
                             make_png({.width = 1, .height = 1001}),
                             make_png({.width = 2001, .height = 2}),
                             after_empty_blocks(40'000, 100)};
  Context time_limited({.device = Device::cpu(), .limits = {.cpu_seconds = 1e-9}});
  for (const bool partial : {false, true}) {
    const Batch batch = time_limited.decode(sources_of(files), {.partial = partial});
    for (size_t i = 0; i < 2; ++i) {
      EXPECT_TRUE(failed_with(batch, i, ErrorKind::too_large,
                              "arithmetic JPEG takes more than the 1e-09 s"));
    }
    EXPECT_EQ(batch.errors().size(), 2);
  }
  Context unlimited({.device = Device::cpu(), .limits = {.cpu_seconds = INFINITY}});
  EXPECT_TRUE(unlimited.decode(sources_of(files)).errors().empty());
  for (const double seconds : {0.0, -1.0, std::nan("")}) {
    EXPECT_THAT(thrown_by([&] { const Context context({.limits = {.cpu_seconds = seconds}}); }),
                testing::StartsWith("invalid_argument"));
  }
}

// Noise at quality 100 gives the most bytes per pixel that an encoder writes.
TEST(Crafted, TheDefaultTimeLimitAllowsALargeArithmeticJpeg) {
  const File file = make_jpeg({.width = 1900,
                               .height = 1900,
                               .sampling = {{1, 1}},
                               .quality = 100,
                               .content = Content::noise,
                               .arithmetic = true});
  EXPECT_GT(file.size(), 10'000'000);
  Context context({.device = Device::cpu()});
  EXPECT_TRUE(decode_one(context, file).ok(0));
}

TEST(Crafted, TheTimeLimitGrowsWithTheFile) {
  File file = make_jpeg({.arithmetic = true});
  file.resize(20 * kMiB);
  Context time_limited({.device = Device::cpu(), .limits = {.cpu_seconds = 1e-9}});
  EXPECT_TRUE(failed_with(decode_one(time_limited, file), 0, ErrorKind::too_large, "the 2e-09 s"));
  File large = make_jpeg({.arithmetic = true});
  constexpr std::array<u8, 4> kSize = {0x20, 0x00, 0x18, 0x00};  // 8,192 x 6,144
  std::ranges::copy(kSize, &large[find_marker(large, 0xC9) + 5]);
  EXPECT_TRUE(failed_with(decode_one(time_limited, large, {.mode = Mode::luma}), 0,
                          ErrorKind::too_large, "the 3e-09 s"));
}

// The parser stops counting scans at the marker, and libjpeg-turbo skips it.
TEST(Crafted, AStrayMarkerDoesNotRemoveTheTimeLimit) {
  const File file = with_many_scans({.restart_interval = 1}, 3);
  const File stray = inserted(file, find_marker(file, 0xD0), {0xFF, 0x02});
  Context time_limited({.device = Device::cpu(), .limits = {.cpu_seconds = 1e-9}});
  EXPECT_TRUE(failed_with(decode_one(time_limited, stray, {.partial = true}), 0,
                          ErrorKind::too_large, "damaged JPEG"));
}

TEST(Crafted, TheCpuFallbackHasNoTimeLimit) {
  File cut = make_jpeg({});
  cut.resize(cut.size() - 100);
  Context time_limited({.limits = {.cpu_seconds = 1e-9}});
  EXPECT_TRUE(failed_with(decode_one(time_limited, cut), 0, ErrorKind::truncated));
  EXPECT_EQ(decode_one(time_limited, cut, {.partial = true})[0].engine(), Engine::cpu);
}

// The stream has no final block, so libpng would fail if it inflated all the excess data.
TEST(Crafted, LongExcessDataIsNotInflatedButItsCrcIsChecked) {
  Context context({.device = Device::cpu()});
  for (const auto& [interlaced, chunk_bytes] : {std::pair(false, 0), {true, 0}, {false, 30'000}}) {
    const PngSpec spec{.interlaced = interlaced, .chunk_bytes = chunk_bytes};
    DeflateWriter writer;
    writer.stored(filtered_rows(spec));
    for (int block = 0; block < 3; ++block) {
      writer.stored(File(40'000));
    }
    File file = png_from_stream(spec, writer.stream());
    const Batch batch = decode_one(context, file);
    ASSERT_TRUE(has_pixels(batch, 0, pixels_of(decode_one(context, make_png(spec))[0])));
    EXPECT_THAT(batch[0].warning(), testing::HasSubstr("Too much image data"));
    file[200] ^= 1;
    EXPECT_TRUE(failed_with(decode_one(context, file), 0, ErrorKind::malformed));
    EXPECT_TRUE(decode_one(context, with_valid_checksums(file)).ok(0));
  }
}

}  // namespace
}  // namespace pixrush::test
