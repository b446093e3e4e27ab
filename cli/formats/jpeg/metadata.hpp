// Reading metadata from a JPEG's segments, and writing what the encoder does not.
#pragma once

#include <vector>

#include "cli/common/warnings.hpp"
#include "cli/formats/jpeg/layout.hpp"
#include "cli/metadata/file_metadata.hpp"

namespace pixrush::cli {

// Adds all that `info` does not give. The JFIF, Adobe and MPF segments describe the old file's
// coding and layout, so only the resolution is taken from them.
void read_jpeg_metadata(const JpegOutline& outline, FileMetadata& metadata);

// Translates or drops what a JPEG cannot hold, with a remark. `channels` does not count alpha.
void fit_for_jpeg(FileMetadata& metadata, int channels, bool is_lossless, Warnings& warnings);

// Returns the segments that follow the encoder's own.
std::vector<u8> jpeg_segments_for(const FileMetadata& metadata);

// Returns the parts of the file that has those segments and the resolution. `head` receives the
// bytes of the first part.
std::vector<Bytes> splice_jpeg(Bytes encoded, Bytes segments,
                               const std::optional<Resolution>& resolution,
                               std::vector<u8>& header);

}  // namespace pixrush::cli
