#include "icc/tables.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "icc/little_cms.hpp"

namespace pixrush::icc {
namespace {

// The curve of sRGB (IEC 61966-2-1), and its inverse.
double srgb_of_linear(double linear) {
  return linear <= 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
}

double linear_of_srgb(double sample) {
  return sample <= 0.04045 ? sample / 12.92 : std::pow((sample + 0.055) / 1.055, 2.4);
}

int to_fixed(double value, int bits) {
  return static_cast<int>(std::floor(std::ldexp(value, bits) + 0.5));
}

using Xyz = std::array<double, 3>;
using Primaries = std::array<Xyz, 3>;

std::optional<Primaries> primaries_of(const CmsProfile& profile) {
  constexpr std::array kTags = {cmsSigRedColorantTag, cmsSigGreenColorantTag,
                                cmsSigBlueColorantTag};
  Primaries primaries{};
  for (size_t c = 0; c < kTags.size(); ++c) {
    const auto* xyz = static_cast<const cmsCIEXYZ*>(cmsReadTag(profile.get(), kTags.at(c)));
    if (xyz == nullptr) {
      return std::nullopt;
    }
    primaries.at(c) = {xyz->X, xyz->Y, xyz->Z};
  }
  return primaries;
}

double determinant(const Primaries& primaries) {
  const auto& [a, b, c] = primaries;
  return a[0] * (b[1] * c[2] - b[2] * c[1]) - a[1] * (b[0] * c[2] - b[2] * c[0]) +
         a[2] * (b[0] * c[1] - b[1] * c[0]);
}

// Expresses each primary in those of sRGB, by Cramer's rule. Returns false if a sum of products
// could overflow.
template <class Tables>
bool fill_matrix(const Primaries& primaries, const Primaries& srgb,
                 typename Tables::Profile& tables) {
  constexpr double kMaxGain = 7.9;
  for (int row = 0; row < 3; ++row) {
    double gain = 0;
    for (int c = 0; c < 3; ++c) {
      Primaries replaced = srgb;
      replaced.at(row) = primaries.at(c);
      const double weight = determinant(replaced) / determinant(srgb);
      gain += std::abs(weight);
      if (gain > kMaxGain) {
        return false;
      }
      tables.matrix[row][c] = to_fixed(weight, Tables::kMatrixBits);
    }
  }
  return true;
}

// `linear_at` takes the index of a point.
template <class Tables, class LinearAt>
void fill_curve(int channel, typename Tables::Profile& tables, const LinearAt& linear_at) {
  for (int i = 0; auto& point : tables.curves[channel]) {
    const double linear = linear_at(std::min(i++, Tables::kCurveIntervals));
    point = linear > 0 ? to_fixed(std::min(linear, 1.0), Tables::kLinearBits) : 0;
  }
}

template <class Tables>
bool fill_from_rgb(const CmsProfile& profile, typename Tables::Profile& tables) {
  // Little CMS prefers a look-up table to the matrix.
  if (cmsIsTag(profile.get(), cmsSigAToB0Tag) != 0 ||
      cmsIsTag(profile.get(), cmsSigDToB0Tag) != 0) {
    return false;
  }
  const CmsProfile srgb = open_profile({});
  const std::optional<Primaries> from = primaries_of(profile);
  const std::optional<Primaries> to = srgb ? primaries_of(srgb) : std::nullopt;
  if (!from || !to || !fill_matrix<Tables>(*from, *to, tables)) {
    return false;
  }
  for (int c = 0; const auto tag : {cmsSigRedTRCTag, cmsSigGreenTRCTag, cmsSigBlueTRCTag}) {
    const auto* curve = static_cast<const cmsToneCurve*>(cmsReadTag(profile.get(), tag));
    if (curve == nullptr) {
      return false;
    }
    fill_curve<Tables>(c++, tables, [&](int point) {
      return cmsEvalToneCurveFloat(curve,
                                   static_cast<float>(1.0 * point / Tables::kCurveIntervals));
    });
  }
  return true;
}

// The curves are sampled from Little CMS's own results, and the matrix is the identity.
template <class Tables>
bool fill_from_gray(Bytes icc, typename Tables::Profile& tables) {
  constexpr bool kIsBytes = std::is_same_v<Tables, ByteTables>;
  using Sample = std::conditional_t<kIsBytes, u8, float>;
  constexpr double kWhite = kIsBytes ? 255 : 1;
  const CmsTransform transform = kIsBytes ? make_transform(icc, TYPE_GRAY_8, {}, TYPE_RGB_8)
                                          : make_transform(icc, TYPE_GRAY_FLT, {}, TYPE_RGB_FLT);
  if (!transform) {
    return false;
  }
  for (int c = 0; c < 3; ++c) {
    tables.matrix[c][c] = 1 << Tables::kMatrixBits;
    fill_curve<Tables>(c, tables, [&](int point) {
      const auto gray = static_cast<Sample>(kWhite * point / Tables::kCurveIntervals);
      std::array<Sample, 3> rgb{};
      cmsDoTransform(transform.get(), &gray, rgb.data(), 1);
      return linear_of_srgb(rgb[1] / kWhite);
    });
  }
  return true;
}

}  // namespace

template <>
const ByteTables::Encoding& srgb_encoding<ByteTables>() {
  static const ByteTables::Encoding table = [] {
    ByteTables::Encoding encoding{};
    for (int linear = 0; u8 & sample : encoding.samples) {
      sample = to_fixed(255 * srgb_of_linear(std::ldexp(linear++, -ByteTables::kLinearBits)), 0);
    }
    return encoding;
  }();
  return table;
}

template <>
const FineTables::Encoding& srgb_encoding<FineTables>() {
  static const FineTables::Encoding table = [] {
    FineTables::Encoding encoding{};
    for (int i = 0; int& point : encoding.points) {
      const int shift = std::max((i >> FineTables::kOctaveBits) - 1, 0);
      const int mantissa = i++ - (shift << FineTables::kOctaveBits);
      point = to_fixed(srgb_of_linear(std::ldexp(mantissa, shift - FineTables::kLinearBits)),
                       FineTables::kLinearBits);
    }
    return encoding;
  }();
  return table;
}

template <class Tables>
std::unique_ptr<const typename Tables::Profile> tabulate(Bytes icc) {
  const CmsProfile profile = open_profile(icc);
  if (!profile) {
    return nullptr;
  }
  auto tables = std::make_unique<typename Tables::Profile>();
  const cmsColorSpaceSignature space = cmsGetColorSpace(profile.get());
  const bool is_filled = space == cmsSigGrayData
                             ? fill_from_gray<Tables>(icc, *tables)
                             : space == cmsSigRgbData && fill_from_rgb<Tables>(profile, *tables);
  return is_filled ? std::move(tables) : nullptr;
}

template std::unique_ptr<const ByteTables::Profile> tabulate<ByteTables>(Bytes icc);
template std::unique_ptr<const FineTables::Profile> tabulate<FineTables>(Bytes icc);

}  // namespace pixrush::icc
