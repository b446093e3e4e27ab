// Reads metadata from a PNG's chunks, and writes the chunks that the encoder does not.
#pragma once

#include "cli/metadata/format_handler.hpp"

namespace pixrush::cli {

// Implements Container::read_metadata().
void read_png_metadata(Bytes file, const Limits& limits, bool keeps_metadata,
                       FileMetadata& metadata, Warnings& warnings);

// These implement translate_metadata, fit_metadata and splice of FormatHandler.
void translate_from_png(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings);
void fit_for_png(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings);
std::vector<Bytes> splice_png(Bytes encoded, const FileMetadata& metadata,
                              std::vector<u8>& storage);

}  // namespace pixrush::cli
