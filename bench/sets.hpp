// The files of the standard cases.
#pragma once

#include <filesystem>

#include "bench/workload.hpp"

namespace pixrush::bench {

Files read_folder(const std::filesystem::path& folder);

Files flat_pictures();
// With the same coefficients, in libjpeg-turbo's usual scans.
Files as_progressive(const Files& files);
// Their pixels, in JPEG of other settings.
Files recoded(Files files, const EncodeOptions& options);
// Their RGB pixels, at libpng's default settings.
Files as_png(Files files);
// Of lossless files, those with predictor 1. For another predictor they are encoded anew.
Files with_predictor(Files files, int predictor);

}  // namespace pixrush::bench
