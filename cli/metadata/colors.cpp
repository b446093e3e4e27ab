#include "cli/metadata/colors.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "icc/little_cms.hpp"
#include "icc/transform.hpp"

namespace pixrush::cli {
namespace {

using ToneCurve = std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)>;

// The offsets of fields in a profile's header (ICC.1, 7.2).
constexpr size_t kCreationDateOffset = 24;
constexpr size_t kFileSignatureOffset = 36;
constexpr size_t kProfileHeaderBytes = 128;

bool is_profile(Bytes icc) {
  return icc.size() >= kProfileHeaderBytes &&
         as_text(icc.subspan(kFileSignatureOffset)).starts_with("acsp");
}

// The sRGB profiles of different makers round differently. A gamma of 2.2 is 8 levels off.
constexpr int kToleranceLevels = 2;

// Whether converting a grid of colours from the first profile to the second, an RGB profile, leaves
// the samples unchanged. An empty profile is sRGB.
bool converts_to_itself(Bytes from, Bytes to) {
  constexpr std::array<u8, 6> kLevels = {0, 16, 64, 128, 192, 255};
  const bool is_gray = profile_fits(from, 1);
  const icc::CmsTransform transform = icc::make_transform(
      from, is_gray ? TYPE_GRAY_8 : TYPE_RGB_8, to, TYPE_RGB_8, INTENT_RELATIVE_COLORIMETRIC,
      cmsFLAGS_NOOPTIMIZE | cmsFLAGS_BLACKPOINTCOMPENSATION);
  const size_t count = kLevels.size();
  for (size_t i = 0; transform && i < (is_gray ? count : count * count * count); ++i) {
    const std::array color = {kLevels.at(i % count), kLevels.at(is_gray ? i : i / count % count),
                              kLevels.at(is_gray ? i : i / count / count)};
    std::array<u8, 3> converted{};
    cmsDoTransform(transform.get(), color.data(), converted.data(), 1);
    if (!std::ranges::equal(color, converted,
                            [](int a, int b) { return std::abs(a - b) <= kToleranceLevels; })) {
      return false;
    }
  }
  return transform != nullptr;
}

// Returns the profile that the description amounts to, or no bytes for sRGB.
std::vector<u8> effective_profile(const ColorDescription& colors) {
  if (!is_profile(colors.icc)) {
    return colors.colorimetry ? make_profile(*colors.colorimetry, false) : std::vector<u8>();
  }
  return icc::Transform::of(colors.icc)->is_srgb(kToleranceLevels) ? std::vector<u8>() : colors.icc;
}

}  // namespace

bool is_srgb(const ColorDescription& colors) {
  return colors.code_points.empty() && effective_profile(colors).empty();
}

bool have_same_colors(const ColorDescription& first, const ColorDescription& second) {
  const std::vector<u8> one = effective_profile(first);
  const std::vector<u8> other = effective_profile(second);
  return first.code_points == second.code_points &&
         (one == other || converts_to_itself(one, other));
}

bool profile_fits(Bytes icc, int channels) { return icc::channels_of_profile(icc) == channels; }

bool is_converted_to_srgb(Bytes icc, int channels) {
  return !icc.empty() && icc::Transform::of(icc)->converts(channels);
}

std::vector<u8> make_profile(const Colorimetry& colorimetry, bool is_gray) {
  const auto& [name, xy, gamma] = colorimetry;
  constexpr int kSrgbCurveType = 4;
  constexpr std::array kSrgbCurve = {2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
  const ToneCurve curve(
      gamma ? cmsBuildGamma(nullptr, *gamma)
            : cmsBuildParametricToneCurve(nullptr, kSrgbCurveType, kSrgbCurve.data()),
      cmsFreeToneCurve);
  const std::unique_ptr<cmsMLU, decltype(&cmsMLUfree)> description(cmsMLUalloc(nullptr, 1),
                                                                   cmsMLUfree);
  if (!curve || !description) {
    throw std::bad_alloc();
  }
  const cmsCIExyY white{xy[0], xy[1], 1};
  const cmsCIExyYTRIPLE primaries{{xy[2], xy[3], 1}, {xy[4], xy[5], 1}, {xy[6], xy[7], 1}};
  std::array curves = {curve.get(), curve.get(), curve.get()};
  const icc::CmsProfile profile(is_gray ? cmsCreateGrayProfile(cmsD50_xyY(), curve.get())
                                        : cmsCreateRGBProfile(&white, &primaries, curves.data()),
                                cmsCloseProfile);
  cmsUInt32Number bytes = 0;
  if (!profile || cmsMLUsetASCII(description.get(), "en", "US", name) == 0 ||
      cmsWriteTag(profile.get(), cmsSigProfileDescriptionTag, description.get()) == 0 ||
      cmsSaveProfileToMem(profile.get(), nullptr, &bytes) == 0) {
    return {};
  }
  std::vector<u8> icc(bytes);
  cmsSaveProfileToMem(profile.get(), icc.data(), &bytes);
  // A fixed date, 1 January 2000, makes the same input give the same file.
  constexpr std::array<u8, 12> kCreationDate = {0x07, 0xD0, 0, 1, 0, 1};
  std::ranges::copy(kCreationDate, &icc.at(kCreationDateOffset));
  return icc;
}

std::vector<u8> adobe_rgb_profile() {
  return make_profile({"Compatible with Adobe RGB (1998)",
                       {0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06},
                       563.0 / 256},
                      false);
}

}  // namespace pixrush::cli
