// The objects of Little CMS, with owners.
#pragma once

#include <lcms2.h>

#include <memory>

#include "core/bytes.hpp"

namespace pixrush::icc {

using CmsProfile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;
using CmsTransform = std::unique_ptr<void, decltype(&cmsDeleteTransform)>;

// No bytes stand for sRGB. Returns null for a broken profile.
inline CmsProfile open_profile(Bytes icc) {
  return {icc.empty() ? cmsCreate_sRGBProfile() : cmsOpenProfileFromMem(icc.data(), icc.size()),
          cmsCloseProfile};
}

// Returns null if either profile is broken, or does not suit its pixel format.
inline CmsTransform make_transform(Bytes from, u32 from_format, Bytes to, u32 to_format,
                                   u32 intent = INTENT_PERCEPTUAL, u32 flags = 0) {
  const CmsProfile source = open_profile(from);
  const CmsProfile target = open_profile(to);
  return {source && target ? cmsCreateTransform(source.get(), from_format, target.get(), to_format,
                                                intent, flags)
                           : nullptr,
          cmsDeleteTransform};
}

}  // namespace pixrush::icc
