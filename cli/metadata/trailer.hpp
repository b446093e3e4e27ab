// The data after a file's picture: further pictures, a gain map or a video. No output keeps it.
#pragma once

#include <optional>
#include <string_view>

#include "cli/common/warnings.hpp"
#include "core/bytes.hpp"

namespace pixrush::cli {

bool starts_with_samsung_record(Bytes trailer);

// Warns of each thing that would be lost. If the file has an index of its pictures, as an MPO does,
// `indexed_previews` is the number of previews among them. Previews only repeat the picture, so
// they count as metadata, and are named only if `keeps_metadata`.
void report_trailer(Bytes trailer, std::optional<size_t> indexed_previews, std::string_view xmp,
                    bool keeps_metadata, Warnings& warnings);

}  // namespace pixrush::cli
