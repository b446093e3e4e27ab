// Keeps a calibration between processes, in the user's cache folder.
#pragma once

#include <filesystem>
#include <string>

#include "plan/profile.hpp"

namespace pixrush {

// Returns the default profile, with the tasks of all formats and operators.
plan::Profile built_in_profile();

// `gpu` is its model's name. Without one, these give the host's last calibration with any GPU.
std::filesystem::path profile_path(const std::string& gpu);

// The built-in one if the cache is absent, stale or damaged.
plan::Profile cached_profile(const std::string& gpu);
// That, unless the variable PIXRUSH_PROFILE names a made-up one, whose faults are thrown.
plan::Profile load_profile(const std::string& gpu);

// Throws `io`.
void store_profile(const plan::Profile& profile, const std::string& gpu);

}  // namespace pixrush
