// Comparing and translating descriptions of colour, with Little CMS. No pixel is changed.
#pragma once

#include <vector>

#include "cli/metadata/file_metadata.hpp"

namespace pixrush::cli {

// Whether a viewer shows the same colours without the description. That also holds for a profile
// that is broken, since viewers ignore it.
bool is_srgb(const ColorDescription& colors);

// Whether samples mean the same colours under both.
bool have_same_colors(const ColorDescription& first, const ColorDescription& second);

// Whether the profile is for that many channels: 1 for grey, 3 for RGB and 4 for CMYK.
bool profile_fits(Bytes icc, int channels);

// Returns the profile that says what PNG's gAMA and cHRM chunks say. It is empty if they say sRGB,
// are invalid, or give way to an sRGB chunk.
std::vector<u8> profile_from_chunks(const std::vector<Chunk>& chunks, bool is_gray);

std::vector<u8> adobe_rgb_profile();

}  // namespace pixrush::cli
