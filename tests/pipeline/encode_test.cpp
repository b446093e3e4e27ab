// Tests the engines, errors, memory use and threads of the encode call.
#include <gmock/gmock.h>

#include <future>

#include "support/encoded.hpp"

namespace pixrush::test {
namespace {

using bench::Canvas;
using testing::HasSubstr;

class Encode : public testing::Test {
 protected:
  Canvas picture(int width, int height, Content content = Content::landscape) {
    return paint({.width = width, .height = height, .content = content}, random_);
  }

  static Image decoded(const EncodedFile& file) {
    return Context({.device = Device::cpu()})
        .decode(Source::memory(file.bytes()), {.mode = Mode::native, .orient = false});
  }

  ImageInfo info_of(const EncodedFile& file) {
    const Source source = Source::memory(file.bytes());
    return context_.info({&source, 1})[0];
  }

  Random random_{1};
  Context context_;
  Canvas small_ = picture(40, 30);
};

TEST_F(Encode, AutoUsesTheGpuUnlessTheFileIsProgressive) {
  const Batch on_gpu = context_.upload(small_.view());
  for (const bool progressive : {false, true}) {
    const EncodeOptions options{.progressive = progressive, .restart = 2};
    const EncodedBatch files = context_.encode(on_gpu, Format::jpeg, options);
    ASSERT_TRUE(has_bytes(files, 0, reference_jpeg(small_, options)));
    EXPECT_EQ(files[0].engine(), progressive ? Engine::cpu : Engine::cuda);
  }
  EXPECT_TRUE(failed_with(
      context_.encode(on_gpu, Format::jpeg, {.progressive = true, .engine = Engine::cuda}), 0,
      ErrorKind::unsupported, "progressive"));
}

TEST_F(Encode, WorksWithoutAGpu) {
  Context on_cpu({.device = Device::cpu()});
  EXPECT_TRUE(has_bytes(on_cpu.encode(small_.view(), Format::jpeg), 0, reference_jpeg(small_, {})));
  EXPECT_THAT(
      thrown_by([&] { on_cpu.encode(small_.view(), Format::jpeg, {.engine = Engine::cuda}); }),
      HasSubstr("CPU alone"));
  EXPECT_THAT(thrown_by([&] { on_cpu.encode(context_.upload(small_.view()), Format::jpeg); }),
              HasSubstr("CPU alone"));
}

TEST_F(Encode, ABadImageDoesNotFailTheOthers) {
  Context context({.limits = {.pixels = 100'000}});
  const File exif(65528, 1);
  u16 sample = 0;
  ImageList list;
  list.add(ImageView{&sample, 1, 1, 1, DType::uint16});
  list.add_missing();
  list.add(small_.view());
  list.add(ImageView{&sample, 65501, 1, 1, DType::uint8, 0, 0});
  list.add(ImageView{&sample, 400, 400, 1, DType::uint8, 0, 0});
  list.add(small_.view());
  for (const Engine engine : {Engine::cuda, Engine::cpu}) {
    const EncodedBatch files =
        context.encode(list, Format::jpeg, {.exif = {{}, {}, {}, {}, {}, exif}, .engine = engine});
    EXPECT_TRUE(failed_with(files, 0, ErrorKind::unsupported, "uint16"));
    EXPECT_TRUE(failed_with(files, 1, ErrorKind::invalid_argument, "no image"));
    EXPECT_TRUE(has_bytes(files, 2, reference_jpeg(small_, {})));
    EXPECT_TRUE(failed_with(files, 3, ErrorKind::too_large, "65500 a side"));
    EXPECT_TRUE(failed_with(files, 4, ErrorKind::too_large, "limit of 100000"));
    EXPECT_TRUE(failed_with(files, 5, ErrorKind::too_large, "EXIF has 65528 bytes"));
    EXPECT_THAT(files.errors().at(0).what(), testing::StartsWith("image 0: "));
  }
}

TEST_F(Encode, ADecodeErrorIsPassedThrough) {
  const std::vector<File> sources = {{1, 2, 3}, make_jpeg({})};
  const EncodedBatch files = context_.encode(context_.decode(sources_of(sources)), Format::jpeg);
  EXPECT_TRUE(failed_with(files, 0, ErrorKind::not_an_image));
  EXPECT_EQ(decoded(files[1]).width(), 64);
  EXPECT_EQ(context_.encode(ImageList(), Format::jpeg).size(), 0);
}

TEST_F(Encode, InvalidOptionsFailTheCall) {
  const auto error_for = [this](const EncodeOptions& options, Format format = Format::jpeg) {
    return thrown_by([&] { context_.submit_encode(small_.view(), format, options); });
  };
  QuantizationTable ones{};
  ones.fill(1);
  EXPECT_THAT(error_for({.quality = 0}), HasSubstr("quality is 0"));
  EXPECT_THAT(error_for({.quality = 101}), HasSubstr("quality is 101"));
  EXPECT_THAT(error_for({.quality = 50, .tables = {ones}}), HasSubstr("not both"));
  EXPECT_THAT(error_for({.tables = std::vector(5, ones)}), HasSubstr("at most 4"));
  EXPECT_THAT(error_for({.tables = {ones, {}}}), HasSubstr("holds 0"));
  EXPECT_THAT(error_for({.restart = -1}), HasSubstr("interval is -1"));
  EXPECT_THAT(error_for({.restart = 65536}), HasSubstr("interval is 65536"));
  EXPECT_THAT(error_for({.icc = {{}, {}}}), HasSubstr("2 entries of icc for 1 images"));
  EXPECT_THAT(error_for({.quality = 90}, Format::png), HasSubstr("quality is for JPEG"));
  EXPECT_THAT(error_for({.effort = Effort::fast}), HasSubstr("effort is for PNG"));
  EXPECT_THAT(error_for({.bits = 17}, Format::png), HasSubstr("bits is 17"));
  EXPECT_THAT(thrown_by([this] { context_.encode(ImageView{}, Format::jpeg); }),
              testing::StartsWith("invalid_argument"));
}

TEST_F(Encode, EachImageMayHaveItsOwnMetadata) {
  const std::string exif = exif_with_orientation(6);
  const std::string with_identifier = std::string("Exif\0\0", 6) + exif;
  const File icc(70'000, 3);
  for (const Format format : {Format::jpeg, Format::png}) {
    const EncodedBatch files =
        context_.encode(std::vector(3, small_.view()), format,
                        {.exif = {as_bytes(exif), {}, as_bytes(with_identifier)}, .icc = {icc}});
    for (size_t i = 0; i < files.size(); ++i) {
      const ImageInfo info = info_of(files[i]);
      EXPECT_EQ(as_text(info.exif), i == 1 ? "" : exif);
      EXPECT_EQ(info.orientation, i == 1 ? 1 : 6);
      EXPECT_EQ(info.icc, icc);
    }
  }
}

TEST_F(Encode, ATinyPinnedImageSurvivesBetweenPageableOnes) {
  using enum gpu::MemoryKind;
  std::vector<Canvas> pictures;
  std::vector<StridedImage> memory;
  ImageList list;
  for (const gpu::MemoryKind kind : {pageable, pinned, pageable}) {
    memory.emplace_back(pictures.emplace_back(picture(4, 4, Content::noise)), MemoryLayout{kind})
        .add_to(list);
  }
  EXPECT_TRUE(has_bytes(context_.encode(list, Format::jpeg), 1, reference_jpeg(pictures[1], {})));
}

TEST_F(Encode, PngRejectsUnsupportedTypesAndModes) {
  float sample = 0;
  ImageList list;
  list.add(ImageView{&sample, 1, 1, 1, DType::float32});
  list.add(ImageView{&sample, 1, 1, 4}, Mode::cmyk);
  list.add(small_.view());
  const EncodedBatch files = context_.encode(list, Format::png, {.engine = Engine::cuda});
  EXPECT_TRUE(failed_with(files, 0, ErrorKind::unsupported, "float32"));
  EXPECT_TRUE(failed_with(files, 1, ErrorKind::unsupported, "cmyk"));
  EXPECT_EQ(decoded(files[2]).width(), small_.width);
}

TEST_F(Encode, AFileOutlivesItsBatchAndItsContext) {
  const EncodedFile file = Context().encode(small_.view(), Format::jpeg)[0];
  EXPECT_THAT(file.bytes(), testing::ElementsAreArray(reference_jpeg(small_, {})));
}

TEST_F(Encode, StaysWithinASmallWorkspace) {
  constexpr size_t kWorkspaceBytes = 200 << 10;
  Context context({.workspace_bytes = kWorkspaceBytes});
  const EncodeOptions options{.quality = 100, .engine = Engine::cuda};
  // The flat image's estimated size exceeds the workspace, and so does the real size of the large
  // noisy image.
  const std::vector pictures = {picture(60, 50, Content::noise), picture(640, 480, Content::flat),
                                picture(300, 300, Content::noise)};
  std::vector<StridedImage> memory;
  ImageList list;
  for (size_t i = 0; i < 40; ++i) {
    memory.emplace_back(pictures[i < 3 ? i : 0], MemoryLayout()).add_to(list);
  }
  const EncodedBatch files = context.encode(list, Format::jpeg, options);
  EXPECT_TRUE(failed_with(files, 2, ErrorKind::too_large, "workspace"));
  EXPECT_EQ(files.errors().size(), 1);
  EXPECT_TRUE(has_bytes(files, 1, reference_jpeg(pictures[1], options)));
  EXPECT_TRUE(has_bytes(files, 39, reference_jpeg(pictures[0], options)));
  EXPECT_LE(context.memory_use().workspace_bytes, kWorkspaceBytes);

  const EncodedBatch automatic = context.encode(list, Format::jpeg, {.quality = 100});
  ASSERT_TRUE(has_bytes(automatic, 2, reference_jpeg(pictures[2], options)));
  EXPECT_EQ(std::pair(automatic[2].engine(), automatic[3].engine()),
            std::pair(Engine::cpu, Engine::cuda));
}

TEST_F(Encode, PhotographsReserveFarLessThanTheWorstCase) {
  // This counts one copy of the coded data, before byte stuffing.
  constexpr size_t kWorstBytesPerBlock = 208;
  const Batch on_gpu = context_.upload(picture(1920, 1088).view());
  context_.release_memory();
  EXPECT_TRUE(context_.encode(on_gpu, Format::jpeg, {.quality = 90}).ok(0));
  EXPECT_LT(context_.memory_use().workspace_bytes, 120 * 68 * 6 * kWorstBytesPerBlock / 2);
}

TEST_F(Encode, FilesFallBackToPageableMemory) {
  Context context({.workspace_bytes = 64 << 10});
  Canvas noise = picture(48, 48, Content::noise);
  const File expected = reference_jpeg(noise, {.quality = 95});
  std::vector<EncodedBatch> kept;
  while (kept.size() * expected.size() < 2 * (64 << 10)) {
    kept.push_back(context.encode(noise.view(), Format::jpeg, {.quality = 95}));
  }
  for (const EncodedBatch& files : kept) {
    ASSERT_TRUE(has_bytes(files, 0, expected));
  }
  const gpu::DeviceScope scope(context.device().index());  // The query needs a current GPU.
  const auto memory_of = [](const EncodedBatch& files) {
    return gpu::driver::locate(files[0].bytes().data()).kind;
  };
  EXPECT_EQ(memory_of(kept.front()), gpu::MemoryKind::pinned);
  EXPECT_EQ(memory_of(kept.back()), gpu::MemoryKind::pageable);
  kept.clear();
  context.release_memory();
  EXPECT_EQ(context.memory_use().output_bytes, 0);
}

TEST_F(Encode, CallsThatShareASmallWorkspaceAllFinish) {
  Context context({.workspace_bytes = 96 << 10});
  const File expected = reference_jpeg(small_, {});
  const std::vector views(12, small_.view());
  const auto work = [&] {
    std::vector<Pending<EncodedBatch>> calls;
    std::generate_n(std::back_inserter(calls), 3,
                    [&] { return context.submit_encode(views, Format::jpeg); });
    EXPECT_EQ(context.decode(Source::memory(expected)).width(), small_.width);
    for (Pending<EncodedBatch>& call : calls) {
      EXPECT_TRUE(has_bytes(call.get(), views.size() - 1, expected));
    }
  };
  std::vector<std::future<void>> threads;
  std::generate_n(std::back_inserter(threads), 4,
                  [&] { return std::async(std::launch::async, work); });
  for (std::future<void>& thread : threads) {
    thread.get();
  }
}

TEST_F(Encode, APollCancelsTheCallAndLeavesTheContextUsable) {
  u8 sample = 9;
  const std::vector views(2000, ImageView{&sample, 4000, 4000, 1, DType::uint8, 0, 0});
  Context context({.workspace_bytes = 64 * kMiB});
  const Poll stop = [] { throw Error(ErrorKind::io, "stopped"); };
  EXPECT_EQ(thrown_by([&] {
              context.encode(views, Format::jpeg, {.engine = Engine::cpu, .poll = stop});
            }),
            "io: stopped");
  const std::vector many(200'000, ImageView{&sample, 1, 1, 1});
  EXPECT_EQ(thrown_by([&] {
              Context({.workspace_bytes = 32 << 10}).encode(many, Format::jpeg, {.poll = stop});
            }),
            "io: stopped");
  EXPECT_TRUE(
      has_bytes(context.encode(small_.view(), Format::jpeg), 0, reference_jpeg(small_, {})));
}

}  // namespace
}  // namespace pixrush::test
