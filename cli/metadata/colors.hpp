// Compares and translates descriptions of colour, with Little CMS. No pixel is changed.
#pragma once

#include <vector>

#include "cli/metadata/file_metadata.hpp"

namespace pixrush::cli {

// Whether a viewer shows the same colours without the description. A broken profile counts as sRGB,
// since viewers ignore it.
bool is_srgb(const ColorDescription& colors);

// Whether samples mean the same colours under both descriptions.
bool have_same_colors(const ColorDescription& first, const ColorDescription& second);

// Whether the profile is for this number of channels: 1 for grey, 3 for RGB and 4 for CMYK.
bool profile_fits(Bytes icc, int channels);

// Whether the option `to_srgb` changes a picture that has this profile and these channels.
bool is_converted_to_srgb(Bytes icc, int channels);

// Returns an ICC profile for the parameters, or no bytes if they are invalid.
std::vector<u8> make_profile(const Colorimetry& colorimetry, bool is_gray);

std::vector<u8> adobe_rgb_profile();

}  // namespace pixrush::cli
