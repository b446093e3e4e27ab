#include "icc/transform.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "icc/little_cms.hpp"
#include "icc/tables.hpp"

namespace pixrush::icc {
namespace {

// In CMYK the largest value is no ink, which Little CMS calls the reversed flavour.
CmsTransform transform_to_srgb(Bytes icc, int sample_bytes) {
  const int channels = channels_of_profile(icc);
  const u32 space = channels == 1 ? PT_GRAY : PT_RGB;
  const u32 format = channels == 4 ? COLORSPACE_SH(PT_CMYK) | FLAVOR_SH(1) : COLORSPACE_SH(space);
  return make_transform(icc, format | CHANNELS_SH(channels) | BYTES_SH(sample_bytes), {},
                        sample_bytes == 1 ? TYPE_RGB_8 : TYPE_RGB_16);
}

// The other classes, such as device links, do not say what an image's samples mean.
bool describes_samples(Bytes icc) {
  constexpr size_t kClassOffset = 12;  // ICC.1, 7.2.5.
  constexpr std::array kClasses = {"scnr", "mntr", "prtr", "spac"};
  return channels_of_profile(icc) != 0 &&
         std::ranges::count(kClasses, as_text(icc.subspan(kClassOffset, 4))) > 0;
}

// Returns every grey, and for RGB also a grid of colours that is denser near black.
std::vector<Rgb> probe_colors(int channels) {
  constexpr std::array<u32, 12> kLevels = {0, 2, 6, 16, 32, 64, 96, 128, 160, 192, 224, 255};
  constexpr size_t kCount = kLevels.size();
  std::vector<Rgb> colors;
  for (u32 gray = 0; gray <= 255; ++gray) {
    colors.push_back({{gray, gray, gray}});
  }
  for (size_t i = 0; channels == 3 && i < kCount * kCount * kCount; ++i) {
    colors.push_back({{kLevels.at(i % kCount), kLevels.at(i / kCount % kCount),
                       kLevels.at(i / kCount / kCount)}});
  }
  return colors;
}

int levels_apart(const Rgb& color, const std::array<u8, 3>& other) {
  int largest = 0;
  for (int c = 0; c < 3; ++c) {
    largest = std::max(largest, std::abs(static_cast<int>(color.channel[c]) - other.at(c)));
  }
  return largest;
}

}  // namespace

int channels_of_profile(Bytes icc) {
  constexpr size_t kColorSpaceOffset = 16;  // ICC.1, 7.2.6.
  constexpr std::array<std::string_view, 4> kSpaces = {"GRAY", "", "RGB ", "CMYK"};
  if (icc.size() < kColorSpaceOffset + 4) {
    return 0;
  }
  const auto* found = std::ranges::find(kSpaces, as_text(icc.subspan(kColorSpaceOffset, 4)));
  return found == kSpaces.end() ? 0 : static_cast<int>(found - kSpaces.begin()) + 1;
}

void Transform::prepare() {
  CmsTransform reference(nullptr, cmsDeleteTransform);
  if (describes_samples(icc_)) {
    reference = transform_to_srgb(icc_, 1);
  }
  if (!reference) {
    return;
  }
  if (channels() != 4) {
    byte_tables_ = tabulate<ByteTables>(icc_);
    largest_change_ = 0;
    int largest_error = 0;
    for (const Rgb& color : probe_colors(channels())) {
      std::array<u8, 3> samples{};
      std::array<u8, 3> expected{};
      std::ranges::copy(color.channel, samples.begin());
      cmsDoTransform(reference.get(), samples.data(), expected.data(), 1);
      largest_change_ = std::max(largest_change_, levels_apart(color, expected));
      if (byte_tables_ && channels() == 3) {
        const Converter<ByteTables> converter(*byte_tables_, srgb_encoding<ByteTables>(), 8, false);
        largest_error =
            std::max(largest_error, levels_apart(converter.convert<3>(color), expected));
      }
    }
    // Little CMS does more than the tables for some profiles, such as those whose black is not 0.
    if (largest_error > 1) {
      byte_tables_.reset();
    }
  }
  if (byte_tables_ || channels() != 1) {
    cms_for_bytes_ = std::move(reference);
  }
}

void Transform::prepare_other_depths() const {
  std::call_once(has_other_depths_, [this] {
    if (has_tables()) {
      fine_tables_ = tabulate<FineTables>(icc_);
    } else if (CmsTransform transform = transform_to_srgb(icc_, 2)) {
      cms_for_words_ = std::move(transform);
    }
    if (!fine_tables_ && !cms_for_words_) {
      throw std::bad_alloc();  // The same profile has been read for 8 bits.
    }
  });
}

}  // namespace pixrush::icc
