#include "expect/synthetic_images.hpp"

#include <algorithm>
#include <random>

#include "core/base.hpp"
#include "formats/registry.hpp"

namespace pixrush::expect {
namespace {

// Sums noise at three scales and sensor noise. The coarsest scale sets the others' amplitude.
std::vector<u8> synthetic_photograph(Context& context, Size size, int grain,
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

const Batch& SyntheticImages::pictures(codec::Sample sample) {
  if (!pictures_.contains(sample)) {
    const Size size =
        std::array{Size{64, 64}, Size{512, 384}, Size{1920, 1080}}.at(static_cast<size_t>(sample));
    std::minstd_rand random(size.width);
    std::vector<std::vector<u8>> all(sample == codec::Sample::thumbnail ? 16 : 1);
    std::vector<ImageView> views;
    for (std::vector<u8>& pixels : all) {
      pixels =
          synthetic_photograph(*context_, size, sample == codec::Sample::frame ? 6 : 12, random);
      views.push_back({pixels.data(), size.width, size.height, 3});
    }
    pictures_[sample] = context_->download(views);
  }
  return pictures_.at(sample);
}

std::vector<Source> SyntheticImages::files(codec::Sample sample, FileKind kind) {
  const codec::Encoding* encoding = formats::codec_of(kind).encoding;
  if (encoding != nullptr && !files_.contains({sample, kind})) {
    const Batch& images = pictures(sample == codec::Sample::plain ? codec::Sample::frame : sample);
    files_[{sample, kind}] = encoding->encode_samples(*context_, images, kind, sample);
  }
  const EncodedBatch& encoded = files_[{sample, kind}];
  std::vector<Source> sources;
  sources.reserve(encoded.size());
  for (size_t i = 0; i < encoded.size(); ++i) {
    sources.push_back(Source::memory(encoded[i].bytes()));
  }
  return sources;
}

}  // namespace pixrush::expect
