// The chunks that a rectangle of a page touches.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "formats/tiff/parse/page.hpp"

namespace pixrush::tiff {

struct Chunk {
  // The chunk's pixels that the region shows, from the chunk's own top left corner.
  Crop shown;
  pixel::Point at;  // Where the first of those pixels is in the region.
  u32 rows;         // The rows that the data holds.
  u32 plane;
  u64 index;   // The position in the file's tables, for messages.
  Bytes data;  // This is empty if the file leaves the chunk out.
  std::unique_ptr<codec::ParsedImage> embedded{};
  std::optional<Error> error{};  // Why the chunk cannot be decoded, if that is known already.

  [[nodiscard]] bool is_sparse() const { return data.empty() && !error; }
};

struct Region {
  std::vector<Chunk> chunks;
  size_t data_bytes = 0;
};

// Reads the chunks' data, and parses the headers of embedded files. Unless `partial` is set, it
// throws the first chunk's error.
Region read_region(const Page& page, const Crop& box, const Parser& parser, codec::FileReader& file,
                   const Limits& limits, bool partial);

// Returns the error with the chunk's name before its cause.
Error error_in(const Page& page, const Chunk& chunk, const Error& error);

// Returns the target, without memory, for the samples that the region shows of an embedded file.
pixel::Target samples_target(const Page& page, const Chunk& chunk);

}  // namespace pixrush::tiff
