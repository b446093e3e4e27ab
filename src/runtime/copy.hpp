// Uploads, downloads and copies.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "gpu/memory/resources.hpp"
#include "pixrush/options.hpp"

namespace pixrush {

// Copies the images into one batch on `device`, which must have its index. Empty entries stay
// empty.
std::vector<std::optional<Image>> copy_images(const std::shared_ptr<gpu::Resources>& resources,
                                              std::span<const std::optional<Image>> images,
                                              Device device, const TransferOptions& options);

}  // namespace pixrush
