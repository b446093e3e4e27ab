// Tests that libpng reads back the files of both engines, and checks their sizes.
#include <gmock/gmock.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "formats/png/encode/job.hpp"
#include "formats/png/parse/chunks.hpp"
#include "pixel/convert.hpp"
#include "support/encoded.hpp"
#include "support/platform.hpp"
#include "support/shared_data.hpp"

namespace pixrush::test {
namespace {

using png::BlockType;
using png::encoder::kBlockTiles;
using png::encoder::kTileBytes;

enum class Pattern { noise, flat, grain, slopes, mask, text };

Pixels draw(Pattern pattern, int width, int height, int channels, int bits, Random& random) {
  constexpr int kGlyphs = 5;
  const int side = random.between(3, 24);
  const unsigned seed = random.bits();
  const auto scramble = [seed](unsigned value) { return (value + seed) * 0x9E3779B1 >> 13; };
  const auto sample = [&](int x, int y, int c) -> unsigned {
    switch (pattern) {
      case Pattern::noise:
        return random.bits();
      case Pattern::flat:
        return scramble(c);
      case Pattern::grain:
        return (x + 2 * y) / 3 + (random.one_in(3) ? random.between(0, 4) : 0);
      case Pattern::slopes:
        return x * (c + 1) + y * x / side;
      case Pattern::mask:
        return scramble(x / (9 * side) + 64 * ((y + x / 7) / side)) % 3 == 0 ? ~0U : 0;
      default:
        const unsigned glyph = scramble(x / side * (x / side + y / side)) % kGlyphs;
        const unsigned ink = scramble(scramble(glyph + 8 * (x % side) + 256 * (y % side)));
        return ink % 3 == 0 ? ink + c : 0;
    }
  };
  Pixels pixels{width, height, channels, {}};
  for (int i = 0; i < width * height * channels; ++i) {
    pixels.samples.push_back(sample(i / channels % width, i / channels / width, i % channels) %
                             (1U << bits));
  }
  return pixels;
}

// Returns the concatenated data of all chunks of a type, and checks every chunk's CRC.
File chunks_in(Bytes file, std::string_view type) {
  File joined;
  size_t at = png::kSignature.size();
  for (; at < file.size(); at += png::kChunkOverheadBytes + big_endian_32(file, at)) {
    const Bytes body = file.subspan(at + 4, 4 + big_endian_32(file, at));
    EXPECT_EQ(crc32_z(0, body.data(), body.size()), big_endian_32(file, at + 4 + body.size()));
    if (as_text(body).starts_with(type)) {
      joined.insert(joined.end(), body.begin() + 4, body.end());
    }
  }
  EXPECT_EQ(at, file.size());
  return joined;
}

BlockType first_block_type(const EncodedFile& file) {
  return static_cast<BlockType>(chunks_in(file.bytes(), "IDAT").at(png::kZlibHeaderBytes) >> 1 & 3);
}

// Checks that zlib consumes exactly the whole stream, and that libpng returns the expected samples.
testing::AssertionResult reads_back(const EncodedBatch& files, size_t index,
                                    const Pixels& expected) {
  if (!files.ok(index)) {
    return testing::AssertionFailure() << files.error(index).what();
  }
  const Source source = Source::memory(files[index].bytes());
  const Batch batch = Context({.device = Device::cpu(), .threads = 1})
                          .decode({&source, 1}, {.mode = Mode::native, .orient = false});
  if (!batch.ok(0)) {
    return testing::AssertionFailure() << batch.error(0).what();
  }
  const File data = chunks_in(source.bytes(), "IDAT");
  File rows(batch[0].view().packed_bytes() + expected.height);
  uLongf row_bytes = rows.size();
  uLong data_bytes = data.size();
  if (uncompress2(rows.data(), &row_bytes, data.data(), &data_bytes) != Z_OK ||
      row_bytes != rows.size() || data_bytes != data.size() || !batch[0].warning().empty()) {
    return testing::AssertionFailure() << "the stream is invalid " << batch[0].warning();
  }
  return has_pixels(batch, 0, expected);
}

// Returns the file size with OpenCV's default settings, which are the filter Sub and Z_RLE.
size_t bytes_as_opencv(const Pixels& pixels) {
  constexpr size_t kChunkBytes = 8192;
  constexpr size_t kBytesAroundData = 45;
  const size_t row_samples = pixels.index(0, 1);
  File rows;
  for (size_t i = 0; i < pixels.samples.size(); ++i) {
    if (i % row_samples == 0) {
      rows.push_back(static_cast<u8>(png::Filter::sub));
    }
    const bool has_left = i % row_samples >= static_cast<size_t>(pixels.channels);
    rows.push_back(pixels.samples[i] - (has_left ? pixels.samples[i - pixels.channels] : 0));
  }
  File data(compressBound(rows.size()));
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS, 8, Z_RLE);
  stream.next_in = rows.data();
  stream.avail_in = rows.size();
  stream.next_out = data.data();
  stream.avail_out = data.size();
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  deflateEnd(&stream);
  return kBytesAroundData + stream.total_out +
         png::kChunkOverheadBytes * divide_up(stream.total_out, kChunkBytes);
}

// Images that stay in memory while their list is used.
struct InputImages {
  void add(const Pixels& image, DType dtype = DType::uint8, const MemoryLayout& layout = {}) {
    pixels.push_back(image);
    const bool is_bgr = layout.blue_first && image.channels == 3;
    memory
        .emplace_back(image, dtype, is_bgr ? Mode::bgr : pixel::default_mode(image.channels),
                      layout)
        .add_to(list);
  }

  // Encodes the images, and checks that every file reads back.
  [[nodiscard]] EncodedBatch encode(Context& context,
                                    const EncodeOptions& options = {.engine = Engine::cuda}) const {
    EncodedBatch files = context.encode(list, Format::png, options);
    for (size_t i = 0; i < pixels.size(); ++i) {
      EXPECT_TRUE(reads_back(files, i, pixels[i]))
          << "image " << i << " of " << pixels[i].width << " x " << pixels[i].height << " x "
          << pixels[i].channels;
    }
    return files;
  }

  std::vector<Pixels> pixels;
  std::vector<StridedImage> memory;
  ImageList list;
};

class PngEncode : public testing::Test {
 protected:
  void add_random(InputImages& inputs, int max_side) {
    const DType dtype = random_.one_in(3) ? DType::uint16 : DType::uint8;
    const MemoryLayout layout = random_memory_layout(random_);
    const auto pattern = static_cast<Pattern>(random_.between(0, static_cast<int>(Pattern::text)));
    const int width = random_.between(1, max_side);
    const int height = random_.between(1, max_side / 3 + 1);
    inputs.add(draw(pattern, width, height, random_.between(1, 4),
                    8 * static_cast<int>(size_of(dtype)), random_),
               dtype, layout);
  }

  // Returns one grey row, which the filter Sub turns into these steps.
  static Pixels row_with_steps(const std::vector<u16>& steps) {
    Pixels row{static_cast<int>(steps.size()), 1, 1, steps};
    std::partial_sum(steps.begin(), steps.end(), row.samples.begin(),
                     [](u16 sum, u16 step) { return (sum + step) % 256; });
    return row;
  }

  Random random_{6};
  Context context_;
};

TEST_F(PngEncode, AnyPixelsInAnyLayoutReadBack) {
  for (int round = 0; round < 20 * thoroughness(); ++round) {
    vary_schedule(round);
    InputImages inputs;
    for (const int max_side : {1, 3, 9, 9, 30, 30, 30, 100, 100, 250}) {
      add_random(inputs, max_side);
    }
    EXPECT_EQ(inputs.encode(context_, {})[0].engine(), Engine::cuda);
    std::ignore = inputs.encode(context_, {.engine = Engine::cpu});
  }
}

TEST_F(PngEncode, StreamsMayEndAroundTilesBlocksAndChunks) {
  constexpr u32 kBlockBytes = kBlockTiles * kTileBytes;
  InputImages inputs;
  for (const u32 bytes : {kTileBytes, kTileBytes + 1, kBlockBytes, kBlockBytes + 1}) {
    inputs.add(draw(Pattern::grain, static_cast<int>(bytes) - 1, 1, 1, 8, random_));
  }
  // These streams have two stored blocks. Their Adler-32 ends a chunk, straddles two chunks, and
  // fills a chunk alone, respectively.
  constexpr int kFillsChunk = png::encoder::kChunkDataBytes - 2 - 2 * 5 - 4;
  for (const int bytes : {kFillsChunk, kFillsChunk + 1, kFillsChunk + 4}) {
    inputs.add(draw(Pattern::noise, bytes - 1, 1, 1, 8, random_));
  }
  inputs.add(draw(Pattern::slopes, 1, 5000, 1, 8, random_));
  const EncodedBatch files = inputs.encode(context_);
  EXPECT_EQ(chunks_in(files[4].bytes(), "IDAT").size(), png::encoder::kChunkDataBytes);
}

TEST_F(PngEncode, RunsOfEveryLengthReadBack) {
  std::vector<u16> steps;
  for (const int around : {12, 258, 2 * 258}) {
    for (int length = around - 11; length < around + 11; ++length) {
      for (int copy = 0; copy < 4; ++copy) {
        steps.insert(steps.end(), random_.between(1, 3), random_.between(100, 150));
        steps.insert(steps.end(), length, copy);
      }
    }
  }
  InputImages inputs;
  inputs.add(row_with_steps(steps));
  EXPECT_LT(inputs.encode(context_)[0].bytes().size(), steps.size() / 30);
}

TEST_F(PngEncode, CountsThatWouldMakeCodesTooLongReadBack) {
  // Each count is the sum of the two before, which makes a tree as deep as it can be. Frequent
  // steps alternate with the others, so that no runs form.
  std::vector<u16> rare;
  for (int step = 40, count = 2, next = 3; count < 3000; ++step) {
    rare.insert(rare.end(), count, step);
    count = std::exchange(next, next + count);
  }
  std::vector<u16> steps;
  for (size_t left = rare.size(); left > 0; --left) {
    std::swap(rare[left - 1], rare[random_.bits() % left]);
    steps.push_back(rare[left - 1]);
    std::generate_n(std::back_inserter(steps), 7, [&] { return random_.between(0, 15); });
  }
  InputImages inputs;
  inputs.add(row_with_steps(steps));
  EXPECT_EQ(first_block_type(inputs.encode(context_)[0]), BlockType::dynamic);
}

TEST_F(PngEncode, EachBlockTakesItsCheapestType) {
  InputImages inputs;
  inputs.add(draw(Pattern::noise, 200, 120, 3, 8, random_));
  inputs.add(draw(Pattern::flat, 4, 4, 3, 8, random_));
  inputs.add(draw(Pattern::grain, 60, 60, 3, 8, random_));
  // Stored blocks start in the middle of a byte here.
  Pixels mixed = draw(Pattern::noise, 511, 270, 1, 8, random_);
  std::fill_n(mixed.samples.begin(), 511 * 100, 0);
  inputs.add(mixed);
  const EncodedBatch files = inputs.encode(context_);
  EXPECT_EQ(first_block_type(files[0]), BlockType::stored);
  EXPECT_LT(files[0].bytes().size(), (200 * 3 + 1) * 120 + 100);
  EXPECT_EQ(first_block_type(files[1]), BlockType::fixed);
  EXPECT_EQ(first_block_type(files[2]), BlockType::dynamic);
}

TEST_F(PngEncode, MasksTextAndSlopesShrinkFarMoreThanWithRunsAlone) {
  for (const Pattern pattern : {Pattern::mask, Pattern::text, Pattern::slopes}) {
    InputImages inputs;
    inputs.add(draw(pattern, 700, 40, pattern == Pattern::mask ? 1 : 3, 8, random_));
    EXPECT_LT(inputs.encode(context_)[0].bytes().size(), bytes_as_opencv(inputs.pixels[0]) * 3 / 4)
        << "pattern " << static_cast<int>(pattern);
  }
}

TEST_F(PngEncode, TheBytesDependOnThePixelsAlone) {
  const Pixels text = draw(Pattern::text, 300, 30, 3, 8, random_);
  File first;
  for (int round = 0; round < 4 * thoroughness(); ++round) {
    vary_schedule(round);
    InputImages inputs;
    add_random(inputs, 20);
    inputs.add(text, DType::uint8, random_memory_layout(random_));
    const EncodedBatch files = inputs.encode(context_);
    if (round == 0) {
      first.assign(files[1].bytes().begin(), files[1].bytes().end());
    }
    EXPECT_TRUE(has_bytes(files, 1, first));
  }
}

TEST_F(PngEncode, BitsScalesTheSamplesUp) {
  const std::array<std::tuple<int, DType, std::vector<u16>, std::vector<u16>>, 4> cases = {
      {{12, DType::uint16, {0, 0xABC, 0xFFF}, {0, 0xABCA, 0xFFFF}},
       {3, DType::uint16, {1, 5, 7}, {0x2492, 0xB6DB, 0xFFFF}},
       {1, DType::uint8, {0, 1, 1}, {0, 255, 255}},
       {8, DType::uint8, {0, 1, 255}, {0, 1, 255}}}};
  for (const Engine engine : {Engine::cuda, Engine::cpu}) {
    for (const auto& [bits, dtype, given, scaled] : cases) {
      InputImages inputs;
      inputs.add({1, 1, 3, given}, dtype);
      inputs.pixels[0].samples = scaled;
      const EncodedBatch files = inputs.encode(context_, {.bits = bits, .engine = engine});
      EXPECT_EQ(chunks_in(files[0].bytes(), "sBIT"), File(bits == 8 ? 0 : 3, bits));
    }
    InputImages inputs;
    inputs.add({2, 1, 1, {4096, 0}}, DType::uint16);
    inputs.add({2, 1, 1, {4095, 0}}, DType::uint16);
    inputs.add({1, 1, 1, {0}});
    const EncodedBatch files =
        context_.encode(inputs.list, Format::png, {.bits = 12, .engine = engine});
    EXPECT_TRUE(failed_with(files, 0, ErrorKind::invalid_argument, "need 13 bits"));
    EXPECT_TRUE(reads_back(files, 1, {2, 1, 1, {0xFFFF, 0}}));
    EXPECT_TRUE(failed_with(files, 2, ErrorKind::invalid_argument, "bits is 12"));
  }
}

TEST_F(PngEncode, EffortSmallRunsOnlyOnTheCpu) {
  InputImages inputs;
  inputs.add(draw(Pattern::text, 200, 50, 3, 8, random_));
  const EncodedFile small = inputs.encode(context_, {.effort = Effort::small})[0];
  EXPECT_EQ(small.engine(), Engine::cpu);
  EXPECT_LT(small.bytes().size(),
            inputs.encode(context_, {.engine = Engine::cpu})[0].bytes().size());
  EXPECT_TRUE(failed_with(
      context_.encode(inputs.list, Format::png, {.effort = Effort::small, .engine = Engine::cuda}),
      0, ErrorKind::unsupported, "effort small"));
}

TEST_F(PngEncode, ASmallWorkspaceLimitIsRespected) {
  constexpr size_t kWorkspaceBytes = 200 << 10;
  Context context({.workspace_bytes = kWorkspaceBytes});
  InputImages inputs;
  inputs.add(draw(Pattern::grain, 400, 300, 1, 8, random_));
  for (int i = 0; i < 12; ++i) {
    add_random(inputs, 40);
  }
  const EncodedBatch files = inputs.encode(context, {});
  EXPECT_EQ(std::pair(files[0].engine(), files[12].engine()), std::pair(Engine::cpu, Engine::cuda));
  EXPECT_LE(context.memory_use().workspace_bytes, kWorkspaceBytes);
}

using PngSizes = SharedData;

// On the emulator, only a band of each image is encoded, to save time.
TEST_F(PngSizes, AreInTotalNoLargerThanOpenCvs) {
  Context context;
  for (const std::string set : {"hd", "screens"}) {
    InputImages inputs;
    for (const ExpectedRow& expected : expectations("bench")) {
      if (expected.path.parent_path().filename() == set) {
        const int rows = thoroughness() > 1 ? expected.height : 16;
        const int top = (expected.height - rows) / 2;
        inputs.add(pixels_of(context.decode(Source::file(expected.path),
                                            {.crop = {{0, top, expected.width, top + rows}},
                                             .device = Device::cpu(),
                                             .engine = Engine::cpu})));
      }
    }
    const EncodedBatch files = inputs.encode(context);
    size_t pixrush_bytes = 0;
    size_t opencv_bytes = 0;
    for (size_t i = 0; i < files.size(); ++i) {
      pixrush_bytes += files[i].bytes().size();
      opencv_bytes += bytes_as_opencv(inputs.pixels[i]);
    }
    EXPECT_LT(pixrush_bytes, opencv_bytes) << set;
    std::cout << set << ": " << pixrush_bytes << " bytes, and with OpenCV's settings "
              << opencv_bytes << '\n';
  }
}

}  // namespace
}  // namespace pixrush::test
