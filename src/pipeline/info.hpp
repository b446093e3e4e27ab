#pragma once

#include <span>

#include "pipeline/services.hpp"
#include "pixrush/info.hpp"
#include "pixrush/source.hpp"

namespace pixrush::pipeline {

Results<ImageInfo> info(const Services& services, std::span<const Source> sources);

}  // namespace pixrush::pipeline
