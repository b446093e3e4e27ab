// Keeps a calibration between processes, in the user's cache folder.
#pragma once

#include <filesystem>
#include <string>

#include "plan/profile.hpp"

namespace pixrush {

// Returns the default profile, with the tasks of all formats and operators.
plan::Profile built_in_profile();

// In these functions `gpu` is the name of the GPU's model. An empty name selects the host's last
// calibration with any GPU.
std::filesystem::path profile_path(const std::string& gpu);

// Returns the built-in profile if the cache is absent, stale or damaged.
plan::Profile cached_profile(const std::string& gpu);
// Returns the cached profile, or the one in the file that PIXRUSH_PROFILE names. Throws if that
// file is invalid.
plan::Profile load_profile(const std::string& gpu);

// Throws `io`.
void store_profile(const plan::Profile& profile, const std::string& gpu);

}  // namespace pixrush
