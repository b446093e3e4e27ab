#include "cli/metadata/colors.hpp"

#include <lcms2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

namespace pixrush::cli {
namespace {

using IccProfile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;
using IccTransform = std::unique_ptr<void, decltype(&cmsDeleteTransform)>;
using ToneCurve = std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)>;

// These fields are in a profile's header (ICC.1, 7.2).
constexpr size_t kColorSpaceOffset = 16;
constexpr size_t kCreationDateOffset = 24;
constexpr size_t kFileSignatureOffset = 36;
constexpr size_t kProfileHeaderBytes = 128;

// The x and y of white, red, green and blue, in the order of the cHRM chunk.
using Chromaticities = std::array<double, 8>;
constexpr Chromaticities kSrgbChromaticities = {0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06};
constexpr Chromaticities kAdobeChromaticities = {0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06};
constexpr double kAdobeGamma = 563.0 / 256;

bool is_profile(Bytes icc) {
  return icc.size() >= kProfileHeaderBytes &&
         as_text(icc.subspan(kFileSignatureOffset)).starts_with("acsp");
}

IccProfile open_profile(Bytes icc) {
  return {icc.empty() ? cmsCreate_sRGBProfile() : cmsOpenProfileFromMem(icc.data(), icc.size()),
          cmsCloseProfile};
}

// Whether a grid of colours keeps its samples from the first profile to the second, which is for
// RGB. An empty profile is sRGB.
bool converts_to_itself(Bytes from, Bytes to) {
  // The sRGB profiles of different makers round differently. A gamma of 2.2 is 8 levels off.
  constexpr int kToleranceLevels = 2;
  constexpr std::array<u8, 6> kLevels = {0, 16, 64, 128, 192, 255};
  const IccProfile source = open_profile(from);
  const IccProfile target = open_profile(to);
  const bool is_gray = profile_fits(from, 1);
  const IccTransform transform(
      source && target ? cmsCreateTransform(source.get(), is_gray ? TYPE_GRAY_8 : TYPE_RGB_8,
                                            target.get(), TYPE_RGB_8, INTENT_RELATIVE_COLORIMETRIC,
                                            cmsFLAGS_NOOPTIMIZE | cmsFLAGS_BLACKPOINTCOMPENSATION)
                       : nullptr,
      cmsDeleteTransform);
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

// Most files of an archive share one profile, and judging it takes as long as a small picture.
bool is_srgb_profile(const std::vector<u8>& icc) {
  thread_local std::vector<u8> last_icc;
  thread_local bool last_is_srgb = true;
  if (icc != last_icc) {
    last_is_srgb = converts_to_itself(icc, {});
    last_icc = icc;
  }
  return last_is_srgb;
}

Bytes content_of_chunk(const std::vector<Chunk>& chunks, std::string_view type) {
  const auto found = std::ranges::find(chunks, type, &Chunk::type);
  return found == chunks.end() ? Bytes() : as_bytes(found->content);
}

// Without a gamma it has the curve of sRGB.
std::vector<u8> make_profile(const char* name, const Chromaticities& xy,
                             std::optional<double> gamma, bool is_gray) {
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
  const IccProfile profile(is_gray ? cmsCreateGrayProfile(cmsD50_xyY(), curve.get())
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

// The code points of a cICP chunk (ITU-T H.273), unless they are those of sRGB.
std::string_view other_code_points(const ColorDescription& colors) {
  constexpr std::string_view kSrgbCodePoints{"\1\15\0\1", 4};
  const std::string_view code_points = as_text(content_of_chunk(colors.chunks, "cICP"));
  return code_points == kSrgbCodePoints ? "" : code_points;
}

// It is empty for sRGB.
std::vector<u8> effective_profile(const ColorDescription& colors) {
  if (!is_profile(colors.icc)) {
    return profile_from_chunks(colors.chunks, false);
  }
  return is_srgb_profile(colors.icc) ? std::vector<u8>() : colors.icc;
}

}  // namespace

bool is_srgb(const ColorDescription& colors) {
  return other_code_points(colors).empty() && effective_profile(colors).empty();
}

bool have_same_colors(const ColorDescription& first, const ColorDescription& second) {
  const std::vector<u8> one = effective_profile(first);
  const std::vector<u8> other = effective_profile(second);
  return other_code_points(first) == other_code_points(second) &&
         (one == other || converts_to_itself(one, other));
}

bool profile_fits(Bytes icc, int channels) {
  constexpr std::array kSpaces = {"GRAY", "", "RGB ", "CMYK"};
  return icc.size() > kColorSpaceOffset &&
         as_text(icc.subspan(kColorSpaceOffset)).starts_with(kSpaces.at(channels - 1));
}

std::vector<u8> profile_from_chunks(const std::vector<Chunk>& chunks, bool is_gray) {
  constexpr double kChunkUnit = 1e-5;
  // PNG writes sRGB as a gamma of 2.2 for old viewers, and viewers take such a gamma for sRGB.
  constexpr double kSrgbGamma = 2.2;
  constexpr double kGammaTolerance = 0.03;
  constexpr double kChromaticityTolerance = 0.002;
  if (!content_of_chunk(chunks, "sRGB").empty()) {
    return {};
  }
  std::optional<double> gamma;
  if (const Bytes content = content_of_chunk(chunks, "gAMA");
      content.size() == sizeof(u32) && big_endian_32(content, 0) > 0) {
    const double stated = 1 / (kChunkUnit * big_endian_32(content, 0));
    gamma = std::abs(stated - kSrgbGamma) > kGammaTolerance ? std::optional(stated) : std::nullopt;
  }
  Chromaticities xy = kSrgbChromaticities;
  if (const Bytes content = content_of_chunk(chunks, "cHRM");
      content.size() == xy.size() * sizeof(u32) && !is_gray) {
    for (size_t i = 0; i < xy.size(); ++i) {
      xy.at(i) = kChunkUnit * big_endian_32(content, i * sizeof(u32));
    }
  }
  const bool has_srgb_primaries = std::ranges::equal(
      xy, kSrgbChromaticities,
      [](double a, double b) { return std::abs(a - b) <= kChromaticityTolerance; });
  return (has_srgb_primaries && !gamma) || xy[1] == 0
             ? std::vector<u8>()
             : make_profile("From PNG's gAMA and cHRM", xy, gamma, is_gray);
}

std::vector<u8> adobe_rgb_profile() {
  return make_profile("Compatible with Adobe RGB (1998)", kAdobeChromaticities, kAdobeGamma, false);
}

}  // namespace pixrush::cli
