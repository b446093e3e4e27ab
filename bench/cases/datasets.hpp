// Reads and derives the files of the standard cases.
#pragma once

#include <filesystem>

#include "bench/codecs/workload.hpp"

namespace pixrush::bench {

Files read_folder(const std::filesystem::path& folder);

Files flat_images();
// Transcodes the files to libjpeg-turbo's default progressive scans, with the same coefficients.
Files as_progressive(const Files& files);
// Encodes the files' pixels as JPEG with these options.
Files reencode_as_jpeg(Files files, const EncodeOptions& options);
// Encodes the files' RGB pixels as PNG with libpng's default settings.
Files as_png(Files files);
// Selects the lossless files that have predictor 1, and encodes them again if `predictor` differs.
Files with_predictor(Files files, int predictor);

}  // namespace pixrush::bench
