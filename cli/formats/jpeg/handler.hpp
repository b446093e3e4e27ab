#pragma once

#include "cli/metadata/format_handler.hpp"

namespace pixrush::cli {

// Higher than the library's default, since most inputs have been compressed once already.
constexpr int kConversionQuality = 90;

extern const FormatHandler kJpegHandler;

}  // namespace pixrush::cli
