#include "expect/synthetic_images.hpp"

#include <algorithm>
#include <random>

#include "core/base.hpp"

namespace pixrush {
namespace {

// Noise at three scales and a sensor's, of which the coarsest decides how rough the others are.
std::vector<u8> made_up_photograph(Context& context, Size size, int grain,
                                   std::minstd_rand& random) {
  const auto field = [&](int scale) {
    const int across = size.width / scale + 2;
    const int down = size.height / scale + 2;
    std::vector<u8> noise(size_t{3} * across * down);
    std::ranges::generate(noise, [&] { return random() >> 8; });
    return context.resize(ImageView{noise.data(), across, down, 3}, {size.width, size.height},
                          {.engine = Engine::cpu})[0];
  };
  const std::array fields = {field(128), field(16), field(3)};
  const auto samples_of = [&](size_t i) { return static_cast<const u8*>(fields.at(i).data()); };
  const u8* coarse = samples_of(0);
  const u8* middle = samples_of(1);
  const u8* fine = samples_of(2);
  std::vector<u8> pixels(fields[0].view().packed_bytes());
  for (size_t i = 0; i < pixels.size(); i += 3) {
    const int roughness = std::max(coarse[i + 1] - 64, 8) * grain;
    const int sensor = static_cast<int>(random() >> 8 & 63) - 32;
    const int detail = (2 * (middle[i] - 128) + fine[i] - 128 + sensor) * roughness / 4096;
    for (size_t at = i; at < i + 3; ++at) {
      const int tint = coarse[at] / 8 + (fine[at] - 128) * roughness / 32768;
      pixels[at] = clamp_to(48 + coarse[i + 1] / 2 + tint + detail, 255);
    }
  }
  return pixels;
}

}  // namespace

const Batch& SyntheticImages::pictures(Look look) {
  if (!pictures_.contains(look)) {
    const Size size =
        std::array{Size{64, 64}, Size{512, 384}, Size{1920, 1080}}.at(static_cast<size_t>(look));
    std::minstd_rand random(size.width);
    std::vector<std::vector<u8>> all(look == Look::thumbnail ? 16 : 1);
    std::vector<ImageView> views;
    for (std::vector<u8>& pixels : all) {
      pixels = made_up_photograph(*context_, size, look == Look::frame ? 6 : 12, random);
      views.push_back({pixels.data(), size.width, size.height, 3});
    }
    pictures_[look] = context_->download(views);
  }
  return pictures_.at(look);
}

std::vector<Source> SyntheticImages::files(Look look, FileKind kind) {
  if (!files_.contains({look, kind})) {
    ImageList images = pictures(look == Look::plain ? Look::frame : look);
    EncodeOptions options;
    if (kind == FileKind::jpeg_lossless) {
      images = context_->convert_color(images, Mode::gray);
      options.lossless = true;
    } else if (kind != FileKind::png) {
      options = {.quality = std::array{75, 96, 90, 30}.at(static_cast<size_t>(look)),
                 .subsampling = look == Look::web ? Subsampling::s444 : Subsampling::s420,
                 .progressive = kind == FileKind::jpeg_progressive};
    } else if (look == Look::plain) {
      const Batch coarse = context_->filter2d(images, {{1, 1, {1.F / 48}}});
      images = context_->filter2d(coarse, {{1, 1, {48}}});
    } else if (look != Look::frame) {
      options.effort = Effort::small;  // As users' files are. For the largest it takes too long.
    }
    files_[{look, kind}] =
        context_->encode(images, kind == FileKind::png ? Format::png : Format::jpeg, options);
  }
  const EncodedBatch& encoded = files_.at({look, kind});
  std::vector<Source> sources;
  sources.reserve(encoded.size());
  for (size_t i = 0; i < encoded.size(); ++i) {
    sources.push_back(Source::memory(encoded[i].bytes()));
  }
  return sources;
}

}  // namespace pixrush
