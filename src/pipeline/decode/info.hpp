#pragma once

#include <span>

#include "core/cancel_token.hpp"
#include "pixrush/info.hpp"
#include "pixrush/source.hpp"
#include "runtime/runtime.hpp"

namespace pixrush::pipeline {

Results<ImageInfo> info(const Runtime& runtime, std::span<const Source> sources,
                        CancelToken& cancel);

}  // namespace pixrush::pipeline
