#pragma once

#include "cli/metadata/format_handler.hpp"

namespace pixrush::cli {

extern const FormatHandler kTiffHandler;

}  // namespace pixrush::cli
