#pragma once

#include <span>

#include "core/interruption.hpp"
#include "pipeline/services.hpp"
#include "pixrush/info.hpp"
#include "pixrush/source.hpp"

namespace pixrush::pipeline {

Results<ImageInfo> info(const Services& services, std::span<const Source> sources,
                        Interruption& interruption);

}  // namespace pixrush::pipeline
