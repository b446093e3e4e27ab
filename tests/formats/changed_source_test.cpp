// Tests sources that their owner overwrites during a call. Only the images of those sources may be
// affected.
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "core/fail.hpp"
#include "support/agreement.hpp"
#include "support/jpeg_kinds.hpp"
#include "support/platform.hpp"
#include "support/png_files.hpp"
#include "support/png_kinds.hpp"

namespace pixrush::test::changed_source {
namespace {

struct Change {
  File before;
  File after;
};

// Decodes sources that are overwritten once their headers have been parsed. The final source is a
// pipe that supplies `last`, and the call opens the pipe only when it has parsed all other sources.
Batch decode_changed(Context& context, std::span<const Change> changes, const File& last,
                     const DecodeOptions& options, bool pinned = false) {
  std::vector<File> files;
  std::vector<PinnedBuffer> pinned_files;
  std::vector<std::span<u8>> buffers;
  std::vector<Source> sources;
  for (const auto& [before, after] : changes) {
    const size_t size = std::max(before.size(), after.size());
    buffers.push_back(pinned ? pinned_files.emplace_back(context.allocate_pinned(size)).bytes()
                             : std::span(files.emplace_back(size)));
    std::ranges::fill(buffers.back(), 'x');  // Zeros at the end would never be read.
    std::ranges::copy(before, buffers.back().begin());
    sources.push_back(Source::memory(buffers.back()));
  }
  const std::string path = concat(testing::TempDir(), "changed-source-", getpid());
  EXPECT_EQ(mkfifo(path.c_str(), S_IRUSR | S_IWUSR), 0);
  sources.push_back(Source::file(path));
  auto pending = context.submit_decode(sources, options);
  {
    std::ofstream pipe(path, std::ios::binary);
    for (size_t i = 0; i < changes.size(); ++i) {
      std::ranges::copy(changes[i].after, buffers[i].begin());
    }
    pipe << as_text(last);
  }
  std::filesystem::remove(path);
  return pending.get();
}

// Most of the files have the same dimensions, so that a check of the size cannot tell them apart.
std::vector<File> files_of_every_kind() {
  constexpr int kWidth = 24;
  constexpr int kHeight = 17;
  const auto jpeg = [](Kind kind, JpegSpec spec) {
    spec.width = kWidth;
    spec.height = kHeight;
    return generate_jpeg(kind, spec).file;
  };
  const auto png = [](PngSpec spec) {
    spec.width = kWidth;
    spec.height = kHeight;
    return make_png(spec);
  };
  return {jpeg(Kind::sequential, {}),
          jpeg(Kind::sequential, {.sampling = {{1, 1}}, .tables = HuffmanTables::scrambled}),
          jpeg(Kind::sequential, {.sampling = {{1, 2}}, .restart_interval = 1, .scans = {1, 2}}),
          jpeg(Kind::sequential, {.space = jpeg::ColorSpace::gray}),
          jpeg(Kind::sequential, {.arithmetic = true}),
          jpeg(Kind::progressive, {.progressive = true}),
          jpeg(Kind::deep_sequential, {}),
          jpeg(Kind::deep_progressive, {.space = jpeg::ColorSpace::gray, .progressive = true}),
          jpeg(Kind::lossless, {.space = jpeg::ColorSpace::gray}),
          with_segment(make_jpeg({.width = 70, .height = 40}), 0xFE, std::string(99, 'x')),
          png({}),
          png({.color_type = 3, .bits = 2, .transparent = true, .chunk_bytes = 50}),
          png({.color_type = 6, .bits = 16, .interlaced = true})};
}

File partly_overwritten(File file, const File& other, Random& random) {
  const auto size = static_cast<int>(std::min(file.size(), other.size()));
  const int first = random.one_in(2) ? 0 : random.between(0, size);
  std::copy(other.begin() + first, other.begin() + random.between(first, size),
            file.begin() + first);
  return file;
}

TEST(ChangedSource, TheCpuEngineSurvivesAnyOtherFileInEveryMode) {
  const std::vector files = files_of_every_kind();
  Random random(1);
  std::vector<Change> changes;
  for (const File& before : files) {
    for (const File& after : files) {
      changes.push_back({before, after});
      changes.push_back({before, partly_overwritten(before, after, random)});
    }
  }
  Context context({.device = Device::cpu()});
  for (const Mode mode :
       {Mode::rgb, Mode::rgba, Mode::gray, Mode::native, Mode::luma, Mode::ycbcr, Mode::nv12}) {
    const Pixels expected = pixels_of(decode_one(context, files[0], {.mode = mode})[0]);
    for (const bool partial : {false, true}) {
      const Batch batch =
          decode_changed(context, changes, files[0], {.mode = mode, .partial = partial});
      EXPECT_TRUE(has_pixels(batch, 0, expected));
      EXPECT_TRUE(failed_with(batch, 2, ErrorKind::malformed, "changed while it was being read"));
      EXPECT_TRUE(has_pixels(batch, changes.size(), expected));
    }
  }
}

TEST(ChangedSource, TheKernelsSurviveAnyOtherFile) {
  const std::vector files = files_of_every_kind();
  Context context;
  for (int round = 0; round < 2 * thoroughness(); ++round) {
    Random random(round);
    const auto any = [&] { return files[random.between(0, static_cast<int>(files.size()) - 1)]; };
    std::vector<Change> changes;
    for (const File& before : files) {
      changes.push_back({before, any()});
      changes.push_back({before, partly_overwritten(before, any(), random)});
    }
    const Batch batch =
        decode_changed(context, changes, files[0], {.engine = Engine::cuda}, round % 2 == 1);
    EXPECT_TRUE(has_pixels(batch, changes.size(), libjpeg_pixels(files[0]))) << round;
  }
}

TEST(ChangedSource, TheValidatedTablesAreUsed) {
  Context context;
  for (const Kind kind : {Kind::sequential, Kind::deep_sequential, Kind::lossless}) {
    const File file = generate_jpeg(kind, {.tables = HuffmanTables::scrambled}).file;
    const DecodeOptions options{.mode = Mode::native, .engine = Engine::cpu};
    const Pixels expected = pixels_of(decode_one(context, file, options)[0]);
    const Change change{file, File(first_data_byte(file), 0xFF)};
    for (const Engine engine : kEngines) {
      // libjpeg-turbo reads the tables of an 8-bit file itself.
      if (engine == Engine::cuda || kind != Kind::sequential) {
        const Batch batch =
            decode_changed(context, {&change, 1}, file, {.mode = Mode::native, .engine = engine});
        EXPECT_TRUE(has_pixels(batch, 0, expected)) << to_string(engine);
      }
    }
  }
}

TEST(ChangedSource, APngOfAnotherWidthIsRejectedBeforeItsRowsAreAllocated) {
  const File file = make_png(PngSpec{.color_type = 6, .bits = 16});
  File wide = file;
  constexpr size_t kWidthAt = 16;
  wide[kWidthAt] = 0x7F;
  const std::array changes = {
      Change{file, with_valid_checksums(wide)},
      Change{make_png({.width = 30}), make_png({.width = 90, .color_type = 0})}};
  Context context({.device = Device::cpu()});
  const Batch batch = decode_changed(context, changes, file, {});
  EXPECT_TRUE(failed_with(batch, 0, ErrorKind::malformed, "changed while it was being read"));
  EXPECT_TRUE(failed_with(batch, 1, ErrorKind::malformed, "changed while it was being read"));
}

TEST(ChangedSource, TheJpegUnitsGetOnlyTheFrameThatWasParsed) {
  Context context;
  const File file = make_jpeg({.content = Content::noise});
  const DecodeOptions options{.engine = Engine::hardware};
  if (const std::string error = thrown_by([&] { decode_one(context, file, options); });
      !error.empty()) {
    GTEST_SKIP() << error;
  }
  const File larger = make_jpeg({.width = 200, .height = 100});
  const File second_frame(larger.begin() + 2, larger.end());
  const std::array changes = {Change{file, larger}, Change{file, make_jpeg({.progressive = true})},
                              Change{file, inserted(file, file.size() - 100, second_frame)}};
  const Batch batch = decode_changed(context, changes, file, options);
  EXPECT_TRUE(failed_with(batch, 0, ErrorKind::malformed, "changed while it was being read"));
  EXPECT_TRUE(failed_with(batch, 1, ErrorKind::malformed, "changed while it was being read"));
  EXPECT_TRUE(failed_with(batch, 2, ErrorKind::unsupported, "no marker between"));
  EXPECT_TRUE(has_pixels(batch, 3, pixels_of(decode_one(context, file, options)[0])));
}

// This test has a deliberate data race, so that the bytes change while the parsers are running.
#ifndef __SANITIZE_THREAD__
TEST(ChangedSource, TheParsersSurviveAWriterThatRacesThem) {
  using namespace std::string_literals;
  constexpr int kIccChunks = 40;
  File jpeg = with_orientation(make_jpeg({.width = 8, .height = 8, .progressive = true}), 6);
  for (char number = 1; number <= kIccChunks; ++number) {
    jpeg = with_segment(jpeg, 0xE2, "ICC_PROFILE\0"s + number + char{kIccChunks} + "x");
  }
  const File png = with_chunk(make_png({.width = 8, .height = 8, .chunk_bytes = 20}), "eXIf",
                              exif_with_orientation(6));
  Context context({.device = Device::cpu()});
  for (const File& file : {jpeg, png}) {
    File buffer = file;
    std::jthread writer([&](const std::stop_token& stop) {
      for (Random random(1); !stop.stop_requested();) {
        const int at = random.between(0, static_cast<int>(file.size()) - 1);
        volatile u8& byte = buffer[at];
        for (int flip = 0; flip < 20; ++flip) {
          byte = random.bits();
          byte = file[at];
        }
      }
    });
    const std::vector sources(100, Source::memory(buffer));
    for (int round = 0; round < 10; ++round) {
      EXPECT_EQ(context.info(sources).size(), sources.size());
      EXPECT_EQ(context.decode(sources).size(), sources.size());
    }
    writer = {};
    EXPECT_TRUE(
        has_pixels(decode_one(context, buffer), 0, pixels_of(decode_one(context, file)[0])));
  }
}
#endif

}  // namespace
}  // namespace pixrush::test::changed_source
