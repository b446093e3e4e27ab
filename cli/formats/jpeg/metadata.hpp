// Reads metadata from a JPEG's segments, and writes the segments that the encoder does not.
#pragma once

#include "cli/formats/jpeg/layout.hpp"
#include "cli/metadata/format_handler.hpp"

namespace pixrush::cli {

// Implements Container::read_metadata(). The JFIF, Adobe and MPF segments describe the old file's
// coding and layout, so only the resolution is taken from them.
void read_jpeg_metadata(const JpegLayout& layout, bool keeps_metadata, FileMetadata& metadata,
                        Warnings& warnings);

// These implement FormatHandler::fit_metadata and FormatHandler::splice.
void fit_for_jpeg(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings);
std::vector<Bytes> splice_jpeg(Bytes encoded, const FileMetadata& metadata,
                               std::vector<u8>& storage);

}  // namespace pixrush::cli
