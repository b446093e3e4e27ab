// Tests the modes that return a JPEG's stored planes, and the option `colorspace`.
#include <gmock/gmock.h>

#include <cmath>

#include "support/buffer.hpp"
#include "support/jpeg_kinds.hpp"
#include "support/platform.hpp"
#include "support/png_files.hpp"
#include "support/turbo3.hpp"

namespace pixrush::test {
namespace {

Pixels channel_of(const Pixels& pixels, int channel) {
  Pixels one{pixels.width, pixels.height, 1, {}};
  for (size_t at = channel; at < pixels.samples.size(); at += pixels.channels) {
    one.samples.push_back(pixels.samples[at]);
  }
  return one;
}

// Returns the rounded mean of each box. Samples past the edge repeat the edge's sample.
Pixels reduced(const Pixels& plane, PlaneScale box) {
  Pixels to{divide_up(plane.width, box.across), divide_up(plane.height, box.down), 1, {}};
  for (int y = 0; y < to.height; ++y) {
    for (int x = 0; x < to.width; ++x) {
      double sum = 0;
      for (int i = 0; i < box.across * box.down; ++i) {
        sum +=
            plane.samples[plane.index(std::min(x * box.across + i % box.across, plane.width - 1),
                                      std::min(y * box.down + i / box.across, plane.height - 1))];
      }
      to.samples.push_back(std::lround(sum / (box.across * box.down)));
    }
  }
  return to;
}

// Computes the expected planes of each mode from libjpeg-turbo's unconverted samples.
class ExpectedPlanes {
 public:
  ExpectedPlanes(const File& file, int orientation, Random& random) {
    const auto unconverted = [&](bool smooth) {
      return turbo3::read(file,
                          [&](jpeg_decompress_struct& library) {
                            library.out_color_space = library.jpeg_color_space;
                            library.do_fancy_upsampling = smooth ? TRUE : FALSE;
                            for (int c = 0; smooth && c < library.num_components; ++c) {
                              const PlaneScale scale{
                                  library.max_h_samp_factor / library.comp_info[c].h_samp_factor,
                                  library.max_v_samp_factor / library.comp_info[c].v_samp_factor};
                              scales_.push_back(
                                  orientation > 4 ? PlaneScale{scale.down, scale.across} : scale);
                            }
                          })
          .pixels;
    };
    const Pixels whole = oriented(unconverted(true), orientation);
    crop_ = random_crop(random, whole);
    if (random.one_in(2)) {  // Aligned crops are copied a word at a time.
      crop_.left -= crop_.left % 16;
    }
    luma_ = channel_of(cropped(whole, crop_), 0);
    replicated_ = cropped(oriented(unconverted(false), orientation), crop_);
  }

  [[nodiscard]] const Crop& crop() const { return crop_; }

  [[nodiscard]] Pixels buffer(Mode mode, int bits) const {
    if (mode == Mode::luma) {
      return luma_;
    }
    return mode == Mode::ycbcr ? ycbcr() : nv12(bits);
  }

 private:
  [[nodiscard]] Pixels ycbcr() const {
    Pixels buffer{luma_.width, 0, 1, {}};
    for (int c = 0; c < replicated_.channels; ++c) {
      const Pixels plane = reduced(channel_of(replicated_, c), scales_[c]);
      buffer.samples.insert(buffer.samples.end(), plane.samples.begin(), plane.samples.end());
    }
    buffer.height = divide_up(static_cast<int>(buffer.samples.size()), buffer.width);
    buffer.samples.resize(buffer.index(0, buffer.height));
    return buffer;
  }

  [[nodiscard]] Pixels nv12(int bits) const {
    Pixels buffer{round_up(luma_.width, 2), luma_.height + divide_up(luma_.height, 2), 1, {}};
    for (int y = 0; y < luma_.height; ++y) {
      for (int x = 0; x < buffer.width; ++x) {
        buffer.samples.push_back(luma_.samples[luma_.index(std::min(x, luma_.width - 1), y)]);
      }
    }
    const size_t first = buffer.samples.size();
    buffer.samples.resize(buffer.index(0, buffer.height), 1 << (bits - 1));
    for (int c = 1; c < replicated_.channels; ++c) {
      size_t at = first + c - 1;
      for (const u16 sample : reduced(channel_of(replicated_, c), {2, 2}).samples) {
        buffer.samples[std::exchange(at, at + 2)] = sample;
      }
    }
    return buffer;
  }

  Crop crop_;
  Pixels luma_;
  Pixels replicated_;
  std::vector<PlaneScale> scales_;
};

class StoredPlanes : public testing::TestWithParam<Kind> {
 protected:
  void check_batch(Mode mode, DType dtype) {
    DecodeOptions options{.mode = mode, .dtype = dtype};
    options.device = random_.one_in(3) ? Device::cpu() : Device::cuda();
    std::vector<File> files;
    std::vector<Pixels> expected;
    std::vector<std::string> descriptions;
    while (files.size() < 8) {
      JpegSpec spec = random_jpeg_spec(random_, 120);
      spec.progressive = GetParam() != Kind::sequential;
      if (spec.space != jpeg::ColorSpace::gray && spec.space != jpeg::ColorSpace::ycbcr) {
        continue;
      }
      const GeneratedJpeg generated = generate_jpeg(GetParam(), spec);
      const int orientation = random_.one_in(3) ? random_.between(2, 8) : 1;
      const ExpectedPlanes planes(generated.file, orientation, random_);
      for (u16& sample : expected.emplace_back(planes.buffer(mode, generated.bits)).samples) {
        sample >>= dtype == DType::uint8 ? generated.bits - 8 : 0;
      }
      options.crop.push_back(planes.crop());
      files.push_back(with_orientation(generated.file, orientation));
      descriptions.push_back(generated.description);
    }
    for (const Engine engine : kEngines) {
      options.engine = engine;
      const Batch batch = context_.decode(sources_of(files), options);
      for (size_t i = 0; i < files.size(); ++i) {
        ASSERT_TRUE(has_pixels(batch, i, expected[i]))
            << to_string(engine) << ", " << to_string(mode) << ", " << descriptions[i];
        EXPECT_EQ(batch[i].width(), options.crop[i].right - options.crop[i].left);
        EXPECT_EQ(batch[i].height(), options.crop[i].bottom - options.crop[i].top);
        EXPECT_EQ(batch[i].mode(), mode);
      }
    }
  }

  Random random_{static_cast<unsigned>(GetParam())};
  Context context_;
};

TEST_P(StoredPlanes, MatchTheReferenceAtAnySamplingOrientationAndCrop) {
  for (int round = 0; round < 3 * thoroughness(); ++round) {
    vary_schedule(round);
    for (const Mode mode : {Mode::luma, Mode::ycbcr, Mode::nv12}) {
      check_batch(mode, round % 3 == 2 ? DType::uint16 : DType::uint8);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Jpeg, StoredPlanes,
                         testing::Values(Kind::sequential, Kind::progressive,
                                         Kind::deep_sequential),
                         name_of);

TEST(StoredPlanesOutput, Nv12TakesAnyPitchAndYcbcrPackedRows) {
  const File file = make_jpeg({.width = 50, .height = 21, .sampling = {{2, 1}}});
  Context context;
  for (const Engine engine : kEngines) {
    const Buffer memory(gpu::MemoryKind::device, 64 * 64, 0);
    const Pixels packed = pixels_of(decode_one(context, file, {.mode = Mode::nv12})[0]);
    const ImageView nv12{memory.data(), 50, 32, 1, DType::uint8, 64};
    EXPECT_TRUE(
        has_pixels(decode_one(context, file, {.mode = Mode::nv12, .engine = engine, .out = {nv12}}),
                   0, packed));
    const ImageView ycbcr{memory.data(), 50, 42, 1, DType::uint8, 64};
    EXPECT_TRUE(failed_with(
        decode_one(context, file, {.mode = Mode::ycbcr, .engine = engine, .out = {ycbcr}}), 0,
        ErrorKind::invalid_argument, "packed rows"));
  }
}

TEST(StoredPlanesOutput, NeedsAGrayOrYcbcrJpeg) {
  const std::vector<File> files = {make_jpeg({.space = jpeg::ColorSpace::rgb}),
                                   make_jpeg({.space = jpeg::ColorSpace::ycck}),
                                   make_png(random_pixels(4, 4, 1), Mode::gray)};
  Context context;
  for (const Mode mode : {Mode::luma, Mode::ycbcr, Mode::nv12}) {
    const Batch batch = context.decode(sources_of(files), {.mode = mode});
    for (size_t i = 0; i < files.size(); ++i) {
      EXPECT_TRUE(failed_with(batch, i, ErrorKind::unsupported, "grey or YCbCr JPEG"));
    }
  }
}

TEST(GivenColorSpace, OverridesTheInferredColorSpace) {
  using Inner = jpeg::ColorSpace;
  const std::array cases = {std::tuple(Inner::ycbcr, pixrush::ColorSpace::rgb, JCS_RGB),
                            std::tuple(Inner::rgb, pixrush::ColorSpace::ycbcr, JCS_YCbCr),
                            std::tuple(Inner::cmyk, pixrush::ColorSpace::ycck, JCS_YCCK),
                            std::tuple(Inner::ycck, pixrush::ColorSpace::cmyk, JCS_CMYK),
                            std::tuple(Inner::gray, pixrush::ColorSpace::rgb, JCS_GRAYSCALE)};
  Context context;
  for (const Kind kind : {Kind::sequential, Kind::deep_progressive}) {
    for (const auto& [written, given, libjpeg_space] : cases) {
      const File file = generate_jpeg(kind, {.width = 20, .height = 9, .space = written}).file;
      const Pixels expected = turbo3::read(file, [space = libjpeg_space](auto& library) {
                                library.jpeg_color_space = space;
                              }).pixels;
      for (const Engine engine : kEngines) {
        EXPECT_TRUE(
            has_pixels(decode_one(context, file,
                                  {.mode = Mode::native, .colorspace = given, .engine = engine}),
                       0, expected));
      }
    }
  }
  EXPECT_TRUE(
      failed_with(decode_one(context, make_jpeg({}), {.colorspace = pixrush::ColorSpace::cmyk}), 0,
                  ErrorKind::invalid_argument, "does not fit the file's 3 components"));
}

TEST(GivenColorSpace, ConvertsLosslessYcbcrAtAnyDepth) {
  Context context;
  for (const int bits : {8, 16}) {
    const auto level = [&](double fraction) {
      return static_cast<u16>(std::lround(std::ldexp(fraction, bits)));
    };
    const Pixels stored{
        2, 1, 3, {level(0.25), level(0.5), level(0.75), level(0.75), 0, level(0.5)}};
    const File file = turbo3::write(stored, {.bits = bits, .lossless = turbo3::Lossless{}});
    const Pixels rgb{2,
                     1,
                     3,
                     {level(0.25 + 1.402 / 4), level(0.25 - 0.71414 / 4), level(0.25), level(0.75),
                      level(0.75 + 0.34414 / 2), 0}};
    for (const Engine engine : kEngines) {
      const auto decode = [&](Mode mode) {
        return decode_one(context, file,
                          {.mode = mode,
                           .dtype = DType::uint16,
                           .colorspace = pixrush::ColorSpace::ycbcr,
                           .engine = engine});
      };
      EXPECT_TRUE(has_pixels(decode(Mode::rgb), 0, rgb)) << bits;
      EXPECT_TRUE(has_pixels(decode(Mode::native), 0, stored));
      EXPECT_TRUE(has_pixels(decode(Mode::luma), 0, channel_of(stored, 0)));
      EXPECT_TRUE(same(pixels_of(decode(Mode::ycbcr)[0].plane(2)), channel_of(stored, 2)));
    }
  }
}

}  // namespace
}  // namespace pixrush::test
