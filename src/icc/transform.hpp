// The conversion from one ICC profile to sRGB, with the perceptual intent.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/bytes.hpp"
#include "core/cancel_token.hpp"
#include "icc/arithmetic.hpp"
#include "pixrush/image.hpp"

namespace pixrush::icc {

// Returns 1, 3 or 4 for a profile whose header says grey, RGB or CMYK, and otherwise 0.
int channels_of_profile(Bytes icc);

// Any thread may use a Transform.
class Transform {
 public:
  // Returns a shared Transform. The process keeps those of the last few profiles.
  static std::shared_ptr<const Transform> of(Bytes icc);

  // Use of() instead, which also prepares the object.
  explicit Transform(Bytes icc) : icc_(icc.begin(), icc.end()) {}

  [[nodiscard]] Bytes profile() const { return icc_; }
  [[nodiscard]] int channels() const { return channels_of_profile(icc_); }
  // Whether Little CMS can convert from the profile. Only such a Transform may be applied.
  [[nodiscard]] bool is_valid() const { return cms_for_bytes_ != nullptr; }
  // Whether the conversion changes none of some thousand colours by more than this many of 255
  // levels. The sRGB profiles of different makers round differently.
  [[nodiscard]] bool is_srgb(int tolerance_levels = 1) const {
    return largest_change_ <= tolerance_levels;
  }
  // Whether an image with this many colour channels needs the conversion, and can have it.
  [[nodiscard]] bool converts(int color_channels) const {
    return is_valid() && !is_srgb() && channels() == color_channels;
  }
  // Whether the conversion has the tables of arithmetic.hpp, which the kernel needs.
  [[nodiscard]] bool has_tables() const { return byte_tables_ != nullptr; }
  template <class Tables>
  [[nodiscard]] const typename Tables::Profile& tables() const {
    if constexpr (std::is_same_v<Tables, ByteTables>) {
      return *byte_tables_;
    } else {
      prepare_other_depths();
      return *fine_tables_;
    }
  }

  // Converts interleaved rows in host memory, in place. `mode` is `rgb`, `bgr` or `rgba`, or `gray`
  // for a grey profile. For a CMYK profile it is `cmyk`, and the pixels become opaque RGBA.
  void apply(const ImageView& view, Mode mode, int bits, CancelToken& cancel) const;

 private:
  void prepare();
  void prepare_other_depths() const;

  std::vector<u8> icc_;
  std::once_flag is_prepared_;
  int largest_change_ = 255;
  std::shared_ptr<void> cms_for_bytes_;
  std::unique_ptr<const ByteTables::Profile> byte_tables_;
  // The first image of another depth than 8 bits sets one of the next two members.
  mutable std::once_flag has_other_depths_;
  mutable std::shared_ptr<void> cms_for_words_;
  mutable std::unique_ptr<const FineTables::Profile> fine_tables_;
};

}  // namespace pixrush::icc
