// Reading metadata from a PNG's chunks, and writing what the encoder does not.
#pragma once

#include <vector>

#include "cli/common/warnings.hpp"
#include "cli/metadata/file_metadata.hpp"
#include "pixrush/options.hpp"

namespace pixrush::cli {

// What a PNG holds that is not metadata.
struct PngExtras {
  bool is_animated = false;
  bool has_gain_map = false;
  bool has_palette = false;
  Bytes trailer;
};

// Adds all that `info` does not give. Throws `too_large` for text that is past the limit.
PngExtras read_png_metadata(Bytes file, const Limits& limits, FileMetadata& metadata);

// Whether the meaning of a chunk is known, so that it cannot hide a picture.
bool is_standard_chunk(const Chunk& chunk);

// Translates or drops what a PNG cannot hold, with a remark.
void fit_for_png(FileMetadata& metadata, Warnings& warnings);

// Returns the chunks that follow the header.
std::vector<u8> png_chunks_for(const FileMetadata& metadata);

// Returns the parts of the file that has those chunks.
std::vector<Bytes> splice_png(Bytes encoded, Bytes chunks);

}  // namespace pixrush::cli
