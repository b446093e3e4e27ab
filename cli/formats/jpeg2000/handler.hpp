#pragma once

#include "cli/metadata/format_handler.hpp"

namespace pixrush::cli {

extern const FormatHandler kJpeg2000Handler;

}  // namespace pixrush::cli
