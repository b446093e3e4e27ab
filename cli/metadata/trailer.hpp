// What a file holds after its picture: further pictures, a gain map or a video. No output has it.
#pragma once

#include <string_view>

#include "cli/common/warnings.hpp"
#include "cli/formats/jpeg/layout.hpp"

namespace pixrush::cli {

// Whether what follows the picture belongs to it, and so is not the next frame of a stream.
bool owns_trailer(const JpegOutline& outline);

// Names each thing that would be lost. `mpf` is the payload of the MPF segment, if there is one.
// Previews only repeat the picture, so they count as metadata, and are named if that is kept.
void report_trailer(Bytes trailer, Bytes mpf, std::string_view xmp, bool keeps_metadata,
                    Warnings& warnings);

}  // namespace pixrush::cli
