// Uploads, downloads and copies.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "gpu/memory/resources.hpp"
#include "pixrush/options.hpp"

namespace pixrush {

// The images as one batch on `device`, which is resolved. Entries that are empty stay so.
std::vector<std::optional<Image>> copy_images(const std::shared_ptr<gpu::Resources>& resources,
                                              std::span<const std::optional<Image>> images,
                                              Device device, const TransferOptions& options);

}  // namespace pixrush
