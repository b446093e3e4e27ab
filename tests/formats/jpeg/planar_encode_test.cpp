// Tests that planes are encoded without conversion: both engines write the file that libjpeg-turbo
// writes from raw data.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "support/encoded.hpp"
#include "support/platform.hpp"

namespace pixrush::test {
namespace {

using testing::HasSubstr;

// Planes of noise, and a simple reference for the layout of their buffer.
struct PlanarPicture {
  PlanarPicture(Mode planar_mode, int width, int height, const std::vector<Sampling>& sampling,
                Random& random)
      : mode(planar_mode),
        factors(sampling),
        geometry{width, height, static_cast<int>(factors.size())} {
    const int across = std::ranges::max(factors, {}, &Sampling::across).across;
    const int down = std::ranges::max(factors, {}, &Sampling::down).down;
    for (const Sampling& component : factors) {
      geometry.scales[planes.size()] = {across / component.across, down / component.down};
      Pixels& plane = planes.emplace_back(divide_up(width * component.across, across),
                                          divide_up(height * component.down, down), 1);
      plane.samples.resize(plane.index(0, plane.height));
      std::ranges::generate(plane.samples, [&] { return random.between(60, 255); });
    }
  }

  // Positions past the edge repeat the edge's sample.
  [[nodiscard]] u16 at(size_t component, int x, int y) const {
    const Pixels& plane = planes[component];
    return plane.samples[plane.index(std::min(x, plane.width - 1), std::min(y, plane.height - 1))];
  }

  [[nodiscard]] Pixels buffer() const {
    Pixels all{round_up(geometry.width, mode == Mode::nv12 ? 2 : 1), 0, 1, {}};
    if (mode == Mode::nv12) {
      for (int i = 0; i < all.width * geometry.height; ++i) {
        all.samples.push_back(at(0, i % all.width, i / all.width));
      }
      for (size_t i = 0; i < 2 * planes[1].samples.size(); ++i) {
        all.samples.push_back(planes[1 + i % 2].samples[i / 2]);
      }
    } else {
      for (const Pixels& plane : planes) {
        all.samples.insert(all.samples.end(), plane.samples.begin(), plane.samples.end());
      }
    }
    all.height = divide_up(static_cast<int>(all.samples.size()), all.width);
    all.samples.resize(all.index(0, all.height));
    return all;
  }

  Mode mode;
  std::vector<Sampling> factors;
  PlaneGeometry geometry;
  std::vector<Pixels> planes;
};

// `write` passes the samples to libjpeg-turbo.
File ycbcr_file(const PlanarPicture& picture, const EncodeOptions& options, bool is_raw,
                const CompressCallback& write) {
  jpeg::Compressor library;
  File file(20'000 + 64 * picture.planes[0].samples.size());
  u8* memory = file.data();
  unsigned long bytes = file.size();
  jpeg_mem_dest(library.get(), &memory, &bytes);
  library->image_width = picture.geometry.width;
  library->image_height = picture.geometry.height;
  library->input_components = picture.geometry.components;
  library->in_color_space = picture.planes.size() == 1 ? JCS_GRAYSCALE : JCS_YCbCr;
  jpeg_set_defaults(library.get());
  jpeg_set_quality(library.get(), options.quality.value_or(75), TRUE);
  for (size_t c = 0; c < picture.factors.size(); ++c) {
    library->comp_info[c].h_samp_factor = picture.factors[c].across;
    library->comp_info[c].v_samp_factor = picture.factors[c].down;
  }
  library->raw_data_in = is_raw ? TRUE : FALSE;
  library->optimize_coding = options.optimize ? TRUE : FALSE;
  library->restart_interval = options.restart;
  jpeg_start_compress(library.get(), TRUE);
  write(*library.get());
  jpeg_finish_compress(library.get());
  file.resize(bytes);
  return file;
}

File raw_data_file(const PlanarPicture& picture, const EncodeOptions& options) {
  return ycbcr_file(picture, options, true, [&](jpeg_compress_struct& library) {
    const int width = round_up(picture.geometry.width, 32);
    for (int strip = 0; library.next_scanline < library.image_height; ++strip) {
      File samples(3 * 32 * width);
      std::array<std::array<JSAMPROW, 32>, 3> rows{};
      for (size_t c = 0; c < picture.planes.size(); ++c) {
        const int height = 8 * picture.factors[c].down;
        for (int i = 0; i < width * height; ++i) {
          JSAMPROW row = rows.at(c).at(i / width) = &samples[(32 * c + i / width) * width];
          row[i % width] = picture.at(c, i % width, strip * height + i / width);
        }
      }
      std::array planes = {rows[0].data(), rows[1].data(), rows[2].data()};
      jpeg_write_raw_data(&library, planes.data(), 8 * library.max_v_samp_factor);
    }
  });
}

class PlanarEncode : public testing::Test {
 protected:
  PlanarPicture i420(Mode mode, int width, int height) {
    return {mode, width, height, {{2, 2}, {1, 1}, {1, 1}}, random_};
  }

  PlanarPicture random_picture() {
    const auto side = [&] {
      return random_.one_in(3) ? 16 * random_.between(1, 5) : random_.between(1, 70);
    };
    if (random_.one_in(2)) {
      return i420(random_.among({Mode::nv12, Mode::nv12, Mode::ycbcr}), side(), side());
    }
    return {Mode::ycbcr, side(), side(),
            random_.among<std::vector<Sampling>>({{{1, 1}},
                                                  {{1, 1}, {1, 1}, {1, 1}},
                                                  {{2, 1}, {1, 1}, {1, 1}},
                                                  {{1, 2}, {1, 1}, {1, 1}},
                                                  {{4, 1}, {1, 1}, {1, 1}},
                                                  {{2, 4}, {1, 1}, {1, 1}},
                                                  {{3, 2}, {1, 2}, {1, 1}},
                                                  {{1, 1}, {2, 2}, {2, 1}},
                                                  {{4, 1}, {2, 1}, {1, 2}}}),
            random_};
  }

  void add(const PlanarPicture& picture, MemoryLayout layout = {}) {
    if (picture.mode == Mode::ycbcr) {
      layout = {.memory = layout.memory, .first_byte = layout.first_byte};
    }
    memory_.emplace_back(picture.buffer(), DType::uint8, picture.mode, layout)
        .add_to(list_, {}, picture.geometry);
  }

  void expect_files(EncodeOptions options, const std::vector<File>& expected) {
    for (const Engine engine : {Engine::cuda, Engine::cpu}) {
      options.engine = engine;
      const EncodedBatch files = context_.encode(list_, Format::jpeg, options);
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_TRUE(has_bytes(files, i, expected[i]))
            << to_string(engine) << ", " << to_string(list_.at(i).mode()) << " of "
            << list_.at(i).width() << " x " << list_.at(i).height();
      }
    }
  }

  Random random_{1};
  Context context_;
  std::vector<StridedImage> memory_;
  ImageList list_;
};

TEST_F(PlanarEncode, RandomPlanesAreExact) {
  for (int round = 0; round < 25 * thoroughness() && !HasFailure(); ++round) {
    vary_schedule(round);
    const EncodeOptions options{.quality = random_.between(30, 100),
                                .optimize = random_.one_in(3),
                                .restart = random_.one_in(2) ? random_.between(1, 9) : 0};
    std::vector<File> expected;
    list_ = {};
    memory_.clear();
    while (expected.size() < 7) {
      const PlanarPicture picture = random_picture();
      add(picture, random_memory_layout(random_));
      expected.push_back(raw_data_file(picture, options));
    }
    const bench::Canvas colors = paint({}, random_);
    memory_.emplace_back(colors, MemoryLayout()).add_to(list_);
    expected.push_back(reference_jpeg(colors, options));
    expect_files(options, expected);
  }
}

TEST_F(PlanarEncode, PlanesOfFullSizeCanBeSubsampled) {
  PlanarPicture picture(Mode::ycbcr, 37, 21, {{1, 1}, {1, 1}, {1, 1}}, random_);
  Pixels interleaved{37, 21, 3, {}};
  for (int i = 0; i < 37 * 21 * 3; ++i) {
    interleaved.samples.push_back(picture.planes[i % 3].samples[i / 3]);
  }
  add(picture);
  memory_.emplace_back(interleaved, DType::uint8, Mode::ycbcr, MemoryLayout()).add_to(list_);
  expect_files({}, std::vector(2, raw_data_file(picture, {})));

  picture.factors[0] = {2, 2};
  const File subsampled = ycbcr_file(picture, {}, false, [&](jpeg_compress_struct& library) {
    File samples(interleaved.samples.begin(), interleaved.samples.end());
    for (int y = 0; y < interleaved.height; ++y) {
      JSAMPROW row = &samples[interleaved.index(0, y)];
      jpeg_write_scanlines(&library, &row, 1);
    }
  });
  expect_files({.subsampling = Subsampling::s420}, {subsampled, subsampled});

  const EncodedBatch lossless = context_.encode(list_, Format::jpeg, {.lossless = true});
  const File file(lossless[1].bytes().begin(), lossless[1].bytes().end());
  EXPECT_TRUE(has_bytes(lossless, 0, file));
  EXPECT_TRUE(has_pixels(decode_one(context_, file, {.mode = Mode::native}), 0, interleaved));
}

TEST_F(PlanarEncode, UnsupportedSamplingAndFormatsAreErrors) {
  add(i420(Mode::nv12, 20, 10));
  add({Mode::ycbcr, 20, 10, {{4, 4}, {1, 1}, {1, 1}}, random_});
  const auto jpeg = [&](const EncodeOptions& options) {
    return context_.encode(list_, Format::jpeg, options);
  };
  using enum ErrorKind;
  EXPECT_TRUE(failed_with(jpeg({}), 1, unsupported, "scales 1 x 1, 4 x 4, 4 x 4"));
  EXPECT_TRUE(jpeg({.subsampling = Subsampling::s420}).ok(0));
  EXPECT_TRUE(
      failed_with(jpeg({.subsampling = Subsampling::s444}), 0, unsupported, "not resampled"));
  EXPECT_TRUE(failed_with(jpeg({.lossless = true}), 0, unsupported, "planes of full size"));
  EXPECT_TRUE(failed_with(context_.encode(list_, Format::png), 0, unsupported, "mode nv12"));
}

TEST_F(PlanarEncode, TransfersKeepThePlanes) {
  std::vector<PlanarPicture> pictures;
  while (pictures.size() < 30) {
    add(pictures.emplace_back(random_picture()), random_memory_layout(random_));
  }
  const Batch batch = context_.download(context_.upload(list_));
  for (size_t i = 0; i < pictures.size(); ++i) {
    const Image image = batch[i].copy(context_.device());
    const PlanarPicture& picture = pictures[i];
    EXPECT_EQ(image.geometry(), picture.geometry);
    EXPECT_TRUE(same(pixels_of(image.plane(0)), picture.planes[0]));
    ASSERT_EQ(image.planes().size(), picture.mode == Mode::nv12 ? 2 : picture.planes.size());
    Pixels last = pixels_of(image.plane(image.planes().size() - 1));
    if (picture.mode == Mode::nv12) {
      ASSERT_EQ(last.channels, 2);
      EXPECT_EQ(last.samples.front(), picture.planes[1].samples.front());
      EXPECT_EQ(last.samples.back(), picture.planes[2].samples.back());
    } else {
      EXPECT_TRUE(same(last, picture.planes.back()));
    }
  }
}

TEST_F(PlanarEncode, ABufferMustMatchItsPlaneGeometry) {
  File bytes(400);
  const auto error_of = [&](const ImageView& view, Mode mode, const PlaneGeometry& geometry = {}) {
    return thrown_by([&] { list_.add(view, mode, {}, geometry); });
  };
  for (int height = 1; height < 12; ++height) {
    const Pixels buffer = i420(Mode::ycbcr, 7, height).buffer();
    EXPECT_EQ(error_of({bytes.data(), buffer.width, buffer.height, 1}, Mode::ycbcr), "");
    EXPECT_EQ(list_.at(list_.size() - 1).height(), height);
  }
  EXPECT_THAT(error_of({bytes.data(), 8, 4, 1}, Mode::nv12), HasSubstr("is not mode nv12"));
  EXPECT_THAT(error_of({bytes.data(), 7, 6, 1}, Mode::nv12), HasSubstr("takes 8 x 6"));
  EXPECT_THAT(error_of({bytes.data(), 8, 6, 1, DType::uint8, 9}, Mode::ycbcr),
              HasSubstr("packed rows"));
  EXPECT_THAT(error_of({bytes.data(), 8, 6, 1}, Mode::ycbcr, {8, 6, 1, {{0, 1}}}),
              HasSubstr("0 x 1"));
  EXPECT_THAT(error_of({bytes.data(), 8, 6, 1}, Mode::gray, {8, 6, 1}), HasSubstr("only a buffer"));

  list_ = {};
  add(i420(Mode::ycbcr, 8, 4));
  EXPECT_THAT(thrown_by([&] {
                context_.download(list_, {.out = {{bytes.data(), 8, 6, 1, DType::uint8, 16}}});
              }),
              HasSubstr("packed rows"));
}

}  // namespace
}  // namespace pixrush::test
