// Tests pixrush.h as a program in another language uses it.
#include <gmock/gmock.h>

#include <array>
#include <memory>

#include "support/c_structs.hpp"
#include "support/encoded.hpp"
#include "support/png_kinds.hpp"

namespace pixrush::test {
namespace {

using testing::HasSubstr;

// Bindings in other languages hard-code these offsets, so no release may change them.
static_assert(sizeof(void*) != 8 ||
              (offsetof(pixrush_image, width) == 40 && offsetof(pixrush_image, message) == 80 &&
               offsetof(pixrush_source, name) == 32 &&
               offsetof(pixrush_decode_options, partial) == 64 &&
               offsetof(pixrush_context_options, threads) == 68 &&
               offsetof(pixrush_context_state, threads) == 44 &&
               offsetof(pixrush_image_info, xmp_bytes) == 104 &&
               offsetof(pixrush_transfer_options, out) == 16 &&
               offsetof(pixrush_encode_options, restart) == 84 &&
               offsetof(pixrush_encode_options, bits) == 96 &&
               offsetof(pixrush_decode_options, colorspace) == 68 &&
               offsetof(pixrush_decode_options, tables_bytes) == 96 &&
               offsetof(pixrush_image, plane_scales) == 96 &&
               offsetof(pixrush_file, engine) == 36));

class CInterface : public testing::Test {
 protected:
  CInterface() { EXPECT_EQ(pixrush_context_create(nullptr, &context_, nullptr), PIXRUSH_OK); }
  ~CInterface() override {
    pixrush_context_free(context_);
    std::ranges::for_each(batches_, pixrush_batch_free);
  }

  // Returns the name of the status and the error message, and frees the error.
  std::string status_text(pixrush_status status) {
    const std::string text =
        pixrush_status_name(status) + (", " + std::string(pixrush_error_message(error_)));
    pixrush_error_free(std::exchange(error_, nullptr));
    return text;
  }

  pixrush_batch** new_batch() { return &batches_.emplace_back(); }

  std::vector<pixrush_image> last_images() {
    std::vector images(pixrush_batch_size(batches_.back()), sized<pixrush_image>());
    EXPECT_EQ(
        status_text(pixrush_batch_images(batches_.back(), images.data(), images.size(), &error_)),
        "ok, ");
    return images;
  }

  std::string decode(std::span<const pixrush_source> sources,
                     const pixrush_decode_options* options = nullptr) {
    return status_text(
        pixrush_decode(context_, sources.data(), sources.size(), options, new_batch(), &error_));
  }

  std::vector<pixrush_image> downloaded(std::span<const pixrush_image> images) {
    EXPECT_EQ(status_text(pixrush_download(context_, images.data(), images.size(), nullptr,
                                           new_batch(), &error_)),
              "ok, ");
    return last_images();
  }

  static Pixels pixels_in(const pixrush_image& image) {
    const auto* first = static_cast<const u8*>(image.data);
    return {image.width,
            image.height,
            image.channels,
            {first, first + image.pitch_bytes * image.height}};
  }

  pixrush_context* context_ = nullptr;
  pixrush_error* error_ = nullptr;
  std::vector<pixrush_batch*> batches_;
  File jpeg_ = make_jpeg({.width = 33, .height = 21});
  Pixels pixels_ = libjpeg_pixels(jpeg_);
};

TEST_F(CInterface, AnOutputWithTheWrongModeIsRejected) {
  const File file = make_png({.color_type = 6});
  const std::array sources = {source_of(file)};
  const Samples bgr(40, 30, 3, DType::uint8);
  const Samples cmyk(40, 30, 4, DType::uint8);
  pixrush_image out = c_image_of(bgr);
  out.mode = PIXRUSH_MODE_BGR;
  auto options = sized<pixrush_decode_options>();
  options.device = "cpu";
  options.out = &out;
  EXPECT_THAT(decode(sources, &options), HasSubstr("is of mode bgr, and its image of mode rgb"));
  options.mode = PIXRUSH_MODE_BGR;
  EXPECT_EQ(decode(sources, &options), "ok, ");

  const Samples rgb_samples(40, 30, 3, DType::uint8);
  const pixrush_image rgb = c_image_of(rgb_samples);
  auto transfer = sized<pixrush_transfer_options>();
  transfer.out = &out;
  EXPECT_THAT(status_text(pixrush_download(context_, &rgb, 1, &transfer, new_batch(), &error_)),
              HasSubstr("is of mode bgr"));
  auto run = sized<pixrush_run_options>();
  run.out = &out;
  run.out_count = 1;
  EXPECT_THAT(status_text(pixrush_convert_color(context_, &rgb, 1, PIXRUSH_MODE_YCBCR, &run,
                                                new_batch(), &error_)),
              HasSubstr("is of mode bgr"));

  // With NATIVE the mode depends on the file, so the mismatch is an error of the image.
  out = c_image_of(cmyk);
  out.mode = PIXRUSH_MODE_CMYK;
  options.mode = PIXRUSH_MODE_NATIVE;
  EXPECT_EQ(decode(sources, &options), "ok, ");
  EXPECT_THAT(last_images()[0].message, HasSubstr("is of mode cmyk, and its image of mode rgba"));
}

TEST_F(CInterface, ABatchHasAStatusForEachImageAndADownloadKeepsThem) {
  const File truncated(jpeg_.begin(), jpeg_.end() - 30);
  std::array sources = {source_of(jpeg_), source_of(truncated), sized<pixrush_source>(),
                        sized<pixrush_source>()};
  sources[1].name = "cut.jpg";
  sources[2].path = "/absent.jpg";
  ASSERT_EQ(decode(sources), "ok, ");
  const std::vector<pixrush_image> on_gpu = last_images();
  EXPECT_GE(on_gpu[0].gpu, 0);
  EXPECT_EQ(on_gpu[0].engine, PIXRUSH_ENGINE_CUDA);

  const std::vector<pixrush_image> images = downloaded(on_gpu);
  EXPECT_TRUE(same(pixels_in(images[0]), pixels_));
  EXPECT_EQ(std::tuple(images[0].gpu, images[0].mode, images[0].dtype, images[0].bits),
            std::tuple(-1, PIXRUSH_MODE_RGB, PIXRUSH_DTYPE_UINT8, 8));
  EXPECT_EQ(std::tuple(images[0].status, images[1].status, images[2].status, images[3].status),
            std::tuple(PIXRUSH_OK, PIXRUSH_ERROR_TRUNCATED, PIXRUSH_ERROR_IO,
                       PIXRUSH_ERROR_NOT_AN_IMAGE));
  EXPECT_STREQ(images[1].message, "cut.jpg: truncated: the data ends in row 16 of 21");
  EXPECT_EQ(images[1].data, nullptr);
}

TEST_F(CInterface, ASubmittedDecodeAppliesItsOptions) {
  const File rotated = with_orientation(jpeg_, 6);
  const pixrush_source source = source_of(rotated);
  const pixrush_crop crop{2, 3, 30, 20};
  File memory(size_t{28} * 17 * 3);
  auto out = sized<pixrush_image>();
  std::tie(out.data, out.width, out.height, out.channels) = std::tuple(memory.data(), 28, 17, 3);
  auto options = sized<pixrush_decode_options>();
  options.device = "cpu";
  options.mode = PIXRUSH_MODE_BGR;
  options.engine = PIXRUSH_ENGINE_CPU;
  options.no_orient = 1;
  options.crops = &crop;
  options.crop_count = 1;
  options.out = &out;

  pixrush_pending* pending = nullptr;
  ASSERT_EQ(status_text(pixrush_submit_decode(context_, &source, 1, &options, &pending, &error_)),
            "ok, ");
  ASSERT_EQ(status_text(pixrush_pending_get_batch(pending, new_batch(), &error_)), "ok, ");
  const pixrush_image image = last_images()[0];
  EXPECT_EQ(std::tuple(image.data, image.engine), std::tuple(out.data, PIXRUSH_ENGINE_CPU));
  EXPECT_TRUE(same(pixels_in(image), cropped(converted(pixels_, Mode::bgr), {2, 3, 30, 20})));
  EXPECT_EQ(pixrush_pending_ready(pending), 1);
  EXPECT_THAT(status_text(pixrush_pending_get_batch(pending, new_batch(), &error_)),
              HasSubstr("taken"));
  pixrush_pending_free(pending);
}

TEST_F(CInterface, PlanesAreUploadedFromPinnedMemory) {
  pixrush_pinned* pinned = nullptr;
  ASSERT_EQ(status_text(pixrush_pinned_create(context_, 6, &pinned, &error_)), "ok, ");
  auto planes = sized<pixrush_image>();
  planes.data = pixrush_pinned_data(pinned);
  std::ranges::copy(File{1, 2, 3, 4, 5, 6}, static_cast<u8*>(planes.data));
  std::tie(planes.width, planes.height, planes.channels) = std::tuple(2, 1, 3);
  std::tie(planes.pixel_stride_bytes, planes.channel_stride_bytes) = std::tuple(1, 2);
  planes.mode = PIXRUSH_MODE_BGR;
  ASSERT_EQ(status_text(pixrush_upload(context_, &planes, 1, nullptr, new_batch(), &error_)),
            "ok, ");
  pixrush_pinned_free(pinned);

  const pixrush_image image = downloaded(last_images())[0];
  EXPECT_EQ(pixels_in(image).samples, std::vector<u16>({1, 3, 5, 2, 4, 6}));
  EXPECT_EQ(image.mode, PIXRUSH_MODE_BGR);
}

TEST_F(CInterface, InfoReadsHeaders) {
  const File rotated = with_orientation(jpeg_, 6);
  const std::array sources = {source_of(rotated), sized<pixrush_source>()};
  pixrush_infos* infos = nullptr;
  ASSERT_EQ(status_text(pixrush_info(context_, sources.data(), 2, &infos, &error_)), "ok, ");
  std::vector entries(2, sized<pixrush_image_info>());
  ASSERT_EQ(status_text(pixrush_infos_entries(infos, entries.data(), 2, &error_)), "ok, ");
  const pixrush_image_info& info = entries[0];
  EXPECT_EQ(std::tuple(info.kind, info.width, info.height, info.mode, info.orientation),
            std::tuple(PIXRUSH_FILE_JPEG_SEQUENTIAL, 21, 33, PIXRUSH_MODE_RGB, 6));
  EXPECT_EQ(std::vector(info.sampling, info.sampling + 2 * info.components),
            std::vector({2, 2, 1, 1, 1, 1}));
  EXPECT_EQ(as_text({info.exif, info.exif_bytes}), exif_with_orientation(6, true));
  EXPECT_EQ(entries[1].status, PIXRUSH_ERROR_NOT_AN_IMAGE);
  pixrush_infos_free(infos);
}

TEST_F(CInterface, ATiffIsWrittenDescribedAndDecodedByFrameAndLevel) {
  const Samples samples(40, 30, 2, DType::int16);
  pixrush_image image = c_image_of(samples);
  image.dtype = PIXRUSH_DTYPE_INT16;
  auto encoding = sized<pixrush_encode_options>();
  encoding.compression = PIXRUSH_COMPRESSION_LZW;
  pixrush_files* files = nullptr;
  ASSERT_EQ(status_text(pixrush_encode(context_, &image, 1, PIXRUSH_FORMAT_TIFF, &encoding, &files,
                                       &error_)),
            "ok, ");
  auto written = sized<pixrush_file>();
  ASSERT_EQ(status_text(pixrush_files_entries(files, &written, 1, &error_)), "ok, ");
  const File file(written.data, written.data + written.data_bytes);
  pixrush_files_free(files);

  const std::array sources = {source_of(file), source_of(file), source_of(file)};
  pixrush_infos* infos = nullptr;
  auto info = sized<pixrush_image_info>();
  ASSERT_EQ(status_text(pixrush_info(context_, sources.data(), 1, &infos, &error_)), "ok, ");
  ASSERT_EQ(status_text(pixrush_infos_entries(infos, &info, 1, &error_)), "ok, ");
  ASSERT_EQ(std::tuple(info.kind, info.dtype, info.frames, info.level_count),
            std::tuple(PIXRUSH_FILE_TIFF, PIXRUSH_DTYPE_INT16, 1, 1));
  EXPECT_EQ(std::tuple(info.levels->width, info.levels->height), std::tuple(40, 30));
  pixrush_infos_free(infos);

  const std::array frames = {0, 1, 0};
  const std::array levels = {0, 0, 2};
  auto options = sized<pixrush_decode_options>();
  options.mode = PIXRUSH_MODE_NATIVE;
  options.engine = PIXRUSH_ENGINE_CUDA;
  options.frames = frames.data();
  options.levels = levels.data();
  options.frame_count = options.level_count = sources.size();
  ASSERT_EQ(decode(sources, &options), "ok, ");
  const std::vector<pixrush_image> images = last_images();
  EXPECT_EQ(std::tuple(images[0].status, images[0].dtype, images[0].channels),
            std::tuple(PIXRUSH_OK, PIXRUSH_DTYPE_INT16, 2));
  EXPECT_THAT(images[1].message, HasSubstr("there is no frame 1"));
  EXPECT_THAT(images[2].message, HasSubstr("there is no level 2"));
}

TEST_F(CInterface, AContextHasTheRequestedLimitsAndThreads) {
  auto options = sized<pixrush_context_options>();
  options.device = "cpu";
  options.threads = 3;
  options.max_pixels = 100;
  pixrush_context_free(context_);
  ASSERT_EQ(status_text(pixrush_context_create(&options, &context_, &error_)), "ok, ");
  const pixrush_source source = source_of(jpeg_);
  ASSERT_EQ(decode({&source, 1}), "ok, ");
  EXPECT_EQ(last_images()[0].status, PIXRUSH_ERROR_TOO_LARGE);
  EXPECT_EQ(status_text(pixrush_context_release_memory(context_, &error_)), "ok, ");
  auto state = sized<pixrush_context_state>();
  ASSERT_EQ(status_text(pixrush_context_describe(context_, &state, &error_)), "ok, ");
  EXPECT_EQ(std::tuple(state.gpu, state.threads, state.output_bytes), std::tuple(-1, 3, 0));
}

TEST_F(CInterface, ACpuContextRejectsGpuImages) {
  const pixrush_source source = source_of(jpeg_);
  ASSERT_EQ(decode({&source, 1}), "ok, ");
  const pixrush_image image = last_images()[0];
  auto options = sized<pixrush_context_options>();
  options.device = "cpu";
  pixrush_context_free(context_);
  ASSERT_EQ(pixrush_context_create(&options, &context_, nullptr), PIXRUSH_OK);
  EXPECT_THAT(status_text(pixrush_download(context_, &image, 1, nullptr, new_batch(), &error_)),
              HasSubstr("this context serves cpu"));
}

TEST_F(CInterface, StructsOfOlderAndNewerHeadersWork) {
  struct Older {
    size_t size;
    const char* device;
  };
  struct Newer {
    pixrush_source known;
    size_t unknown;
  };
  const Older options{sizeof(Older), "cpu"};
  std::array<Newer, 2> sources = {Newer{source_of(jpeg_), 0}, Newer{source_of(jpeg_), 0}};
  sources[0].known.size = sources[1].known.size = sizeof(Newer);
  const auto call = [&] {
    return status_text(pixrush_decode(context_, &sources[0].known, 2,
                                      reinterpret_cast<const pixrush_decode_options*>(&options),
                                      new_batch(), &error_));
  };
  ASSERT_EQ(call(), "ok, ");
  EXPECT_TRUE(same(pixels_in(last_images()[1]), pixels_));

  // Each of these entries holds only the fields `size` and `data`.
  std::array<size_t, 5> entries = {2 * sizeof(size_t), 0, 0, 0, 77};
  ASSERT_EQ(pixrush_batch_images(batches_.back(), reinterpret_cast<pixrush_image*>(entries.data()),
                                 2, nullptr),
            PIXRUSH_OK);
  EXPECT_EQ(entries[3], reinterpret_cast<size_t>(last_images()[1].data));
  EXPECT_EQ(entries[4], 77);

  sources[1].unknown = 1;
  EXPECT_THAT(call(), HasSubstr("a field of sources is set that pixrush"));
}

TEST_F(CInterface, AnEncodeHasAFileOrAStatusForEachImage) {
  std::array sources = {sized<pixrush_source>(), source_of(jpeg_)};
  sources[0].path = "/absent.jpg";
  ASSERT_EQ(decode(sources), "ok, ");
  const std::vector<pixrush_image> images = last_images();
  bench::Canvas canvas(33, 21);
  canvas.samples.assign(pixels_.samples.begin(), pixels_.samples.end());

  const File icc(9, 1);
  const pixrush_bytes profile{icc.data(), icc.size()};
  QuantizationTable table{};
  table.fill(7);
  auto options = sized<pixrush_encode_options>();
  options.icc = options.xmp = &profile;
  options.icc_count = options.xmp_count = options.table_count = 1;
  options.tables = table.data();
  options.subsampling = PIXRUSH_SUBSAMPLING_440;
  options.optimize = options.restart = 1;
  const File expected = reference_jpeg(canvas, {.tables = {table},
                                                .subsampling = Subsampling::s440,
                                                .optimize = true,
                                                .restart = 1,
                                                .icc = {icc},
                                                .xmp = {icc}});

  std::array<pixrush_files*, 2> results{};
  pixrush_pending* pending = nullptr;
  ASSERT_EQ(status_text(pixrush_encode(context_, images.data(), 2, PIXRUSH_FORMAT_JPEG, &options,
                                       results.data(), &error_)),
            "ok, ");
  ASSERT_EQ(status_text(pixrush_submit_encode(context_, images.data(), 2, PIXRUSH_FORMAT_JPEG,
                                              &options, &pending, &error_)),
            "ok, ");
  EXPECT_THAT(status_text(pixrush_pending_get_batch(pending, new_batch(), &error_)),
              HasSubstr("pixrush_pending_get_files for an encode"));
  ASSERT_EQ(status_text(pixrush_pending_get_files(pending, &results[1], &error_)), "ok, ");
  pixrush_pending_free(pending);
  for (pixrush_files* files : results) {
    std::array entries = {sized<pixrush_file>(), sized<pixrush_file>()};
    ASSERT_EQ(status_text(pixrush_files_entries(files, entries.data(), 2, &error_)), "ok, ");
    EXPECT_EQ(entries[0].status, PIXRUSH_ERROR_IO);
    EXPECT_THAT(entries[0].message, HasSubstr("/absent.jpg"));
    EXPECT_EQ(entries[1].engine, PIXRUSH_ENGINE_CUDA);
    EXPECT_EQ(File(entries[1].data, entries[1].data + entries[1].data_bytes), expected);
    pixrush_files_free(files);
  }

  const auto error_for = [&](pixrush_format format) {
    return status_text(
        pixrush_encode(context_, images.data(), 2, format, &options, results.data(), &error_));
  };
  EXPECT_THAT(error_for(0), HasSubstr("0 is no format"));
  options.quality = 50;
  EXPECT_THAT(error_for(PIXRUSH_FORMAT_JPEG), HasSubstr("not both"));
  options.icc = nullptr;
  EXPECT_THAT(error_for(PIXRUSH_FORMAT_PNG), HasSubstr("icc is null"));
}

TEST_F(CInterface, PlanesKeepTheirGeometry) {
  File bytes(5 * 7);
  auto planar = sized<pixrush_image>();
  planar.data = bytes.data();
  planar.width = planar.picture_width = 5;
  planar.height = 7;
  planar.picture_height = 3;
  planar.channels = 1;
  planar.mode = PIXRUSH_MODE_YCBCR;
  for (auto& scale : planar.plane_scales) {
    scale[0] = &scale == planar.plane_scales ? 1 : 2;
    scale[1] = 1;
  }
  const pixrush_image copy = downloaded({&planar, 1}).at(0);
  EXPECT_EQ(copy.picture_height, 3);
  std::vector planes(3, sized<pixrush_image>());
  size_t count = 0;
  ASSERT_EQ(status_text(pixrush_image_planes(&copy, planes.data(), &count, &error_)), "ok, ");
  ASSERT_EQ(count, 3);
  EXPECT_EQ(planes[0].mode, PIXRUSH_MODE_LUMA);
  EXPECT_EQ(planes[2].data, static_cast<u8*>(copy.data) + 15 + 9);
  EXPECT_EQ(std::pair(planes[2].width, planes[2].height), std::pair(3, 3));
  planar.height = 8;
  EXPECT_THAT(status_text(pixrush_image_planes(&planar, planes.data(), &count, &error_)),
              HasSubstr("takes 5 x 7"));
}

TEST_F(CInterface, EffortSelectsThePngEncoder) {
  u8 sample = 7;
  auto image = sized<pixrush_image>();
  image.data = &sample;
  image.width = image.height = image.channels = 1;
  auto settings = sized<pixrush_encode_options>();
  pixrush_files* files = nullptr;
  const auto encode = [&](pixrush_effort effort) {
    settings.effort = effort;
    return status_text(
        pixrush_encode(context_, &image, 1, PIXRUSH_FORMAT_PNG, &settings, &files, &error_));
  };
  for (const pixrush_effort effort :
       {PIXRUSH_EFFORT_DEFAULT, PIXRUSH_EFFORT_FAST, PIXRUSH_EFFORT_SMALL}) {
    auto file = sized<pixrush_file>();
    ASSERT_EQ(encode(effort), "ok, ");
    ASSERT_EQ(status_text(pixrush_files_entries(files, &file, 1, &error_)), "ok, ");
    EXPECT_EQ(file.engine,
              effort == PIXRUSH_EFFORT_SMALL ? PIXRUSH_ENGINE_CPU : PIXRUSH_ENGINE_CUDA);
    pixrush_files_free(files);
  }
  EXPECT_THAT(encode(3), HasSubstr("3 is no effort"));
}

TEST_F(CInterface, LosslessFilesRoundTripThroughASplitter) {
  std::array<u16, 6> samples = {0, 1, 4095, 7, 2000, 9};
  auto image = sized<pixrush_image>();
  image.data = samples.data();
  image.width = 3;
  image.height = 2;
  image.channels = 1;
  image.dtype = PIXRUSH_DTYPE_UINT16;
  auto settings = sized<pixrush_encode_options>();
  settings.lossless = 1;
  settings.predictor = 7;
  settings.bits = 12;
  pixrush_files* files = nullptr;
  auto file = sized<pixrush_file>();
  ASSERT_EQ(status_text(pixrush_encode(context_, &image, 1, PIXRUSH_FORMAT_JPEG, &settings, &files,
                                       &error_)),
            "ok, ");
  ASSERT_EQ(status_text(pixrush_files_entries(files, &file, 1, &error_)), "ok, ");

  pixrush_mjpeg_splitter* splitter = nullptr;
  ASSERT_EQ(status_text(pixrush_mjpeg_splitter_create(0, &splitter, &error_)), "ok, ");
  std::array<pixrush_frames*, 3> frames{};
  pixrush_mjpeg_splitter_feed(splitter, file.data, file.data_bytes, frames.data(), nullptr);
  pixrush_mjpeg_splitter_feed(splitter, file.data, file.data_bytes - 2, &frames[1], nullptr);
  pixrush_mjpeg_splitter_finish(splitter, &frames[2], nullptr);
  EXPECT_EQ(pixrush_frames_size(frames[1]) + pixrush_frames_size(frames[2]), 0);
  EXPECT_EQ(pixrush_mjpeg_splitter_dropped(splitter), 1);
  pixrush_mjpeg_splitter_free(splitter);
  pixrush_files_free(files);

  auto source = sized<pixrush_source>();
  ASSERT_EQ(status_text(pixrush_frames_sources(frames[0], &source, 1, &error_)), "ok, ");
  auto options = sized<pixrush_decode_options>();
  options.mode = PIXRUSH_MODE_NATIVE;
  options.colorspace = PIXRUSH_COLORSPACE_GRAY;
  ASSERT_EQ(decode({&source, 1}, &options), "ok, ");
  const pixrush_image decoded = downloaded(last_images()).at(0);
  EXPECT_EQ(decoded.bits, 12);
  EXPECT_TRUE(std::ranges::equal(std::span(static_cast<const u16*>(decoded.data), 6), samples));
  std::ranges::for_each(frames, pixrush_frames_free);
}

TEST_F(CInterface, ASubmittedCallCopiesItsSharedTables) {
  const File complete = make_jpeg({.tables = HuffmanTables::optimized});
  auto [tables, tile] = abbreviated(complete);
  auto source = sized<pixrush_source>();
  source.data = tile.data();
  source.data_bytes = tile.size();
  auto options = sized<pixrush_decode_options>();
  options.tables_bytes = tables.size();
  EXPECT_THAT(decode({&source, 1}, &options), testing::HasSubstr("tables"));
  options.tables = tables.data();
  pixrush_pending* pending = nullptr;
  ASSERT_EQ(status_text(pixrush_submit_decode(context_, &source, 1, &options, &pending, &error_)),
            "ok, ");
  tables = File();
  EXPECT_EQ(status_text(pixrush_pending_get_batch(pending, new_batch(), &error_)), "ok, ");
  pixrush_pending_free(pending);
  EXPECT_TRUE(same(pixels_in(downloaded(last_images()).at(0)), libjpeg_pixels(complete)));
}

TEST_F(CInterface, AnInvalidCallReturnsAStatusAndAMessage) {
  pixrush_source source = source_of(jpeg_);
  auto options = sized<pixrush_decode_options>();
  options.mode = 99;
  EXPECT_EQ(decode({&source, 1}, &options), "invalid_argument, invalid_argument: 99 is no mode");
  EXPECT_EQ(batches_.back(), nullptr);
  options = {};
  EXPECT_THAT(decode({&source, 1}, &options), HasSubstr("the field size of options is 0"));
  EXPECT_THAT(status_text(pixrush_decode(nullptr, &source, 1, nullptr, new_batch(), &error_)),
              HasSubstr("context is null"));
  EXPECT_THAT(status_text(pixrush_decode(context_, nullptr, 1, nullptr, new_batch(), &error_)),
              HasSubstr("sources is null"));
  EXPECT_EQ(pixrush_decode(context_, &source, 1, nullptr, nullptr, nullptr),
            PIXRUSH_ERROR_INVALID_ARGUMENT);
  source.path = "also.jpg";
  EXPECT_THAT(decode({&source, 1}), HasSubstr("either a path"));

  ASSERT_EQ(decode({}), "ok, ");
  auto image = sized<pixrush_image>();
  EXPECT_THAT(status_text(pixrush_batch_images(batches_.back(), &image, 1, &error_)),
              HasSubstr("there are 0 entries"));
  EXPECT_STREQ(pixrush_status_name(PIXRUSH_ERROR_DEVICE), "device");
  EXPECT_STREQ(pixrush_status_name(-5), "unknown");
}

}  // namespace
}  // namespace pixrush::test
