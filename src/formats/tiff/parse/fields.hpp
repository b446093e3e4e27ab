// A directory's entries with their values, as they move between a TIFF file and EXIF data.
#pragma once

#include <vector>

#include "formats/tiff/parse/directory.hpp"
#include "pixrush/options.hpp"

namespace pixrush::tiff {

struct Field {
  Tag tag;
  Type type;
  std::vector<u8> values{};       // These are in the host's byte order.
  std::vector<Field> children{};  // If there are any, the value is the offset of their directory.
};

Field number_field(Tag tag, std::span<const u32> numbers);
inline Field number_field(Tag tag, u32 number) { return number_field(tag, {&number, 1}); }

// Returns those fields of a first directory that EXIF data has too, with the EXIF and GPS
// directories. Broken metadata counts as absent.
std::vector<Field> exif_fields_of(const Parser& parser, const Directory& directory,
                                  const Limits& limits);

// Appends a directory to a little-endian file of classic TIFF, and makes it the first and only one.
// An empty file gets a header first.
void append_directory(std::vector<u8>& file, std::vector<Field> fields);

}  // namespace pixrush::tiff
