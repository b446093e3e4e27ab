#include "cli/metadata/file_metadata.hpp"

#include <algorithm>
#include <cctype>

#include "core/fail.hpp"

namespace pixrush::cli {

size_t FileMetadata::bytes() const {
  size_t sum = colors.icc.size() + exif.size() + xmp.size() + photoshop.size();
  for (const Text& text : texts) {
    sum += sizeof(text) + text.text.size() + (text.chunk ? text.chunk->content.size() : 0);
  }
  for (const Chunk& chunk : other_chunks) {
    sum += sizeof(chunk) + chunk.content.size();
  }
  for (const AppSegment& segment : other_segments) {
    sum += sizeof(segment) + segment.payload.size();
  }
  return sum;
}

std::set<std::string> names_of(const std::vector<Chunk>& chunks) {
  std::set<std::string> names;
  for (const Chunk& chunk : chunks) {
    names.insert(chunk.type);
  }
  return names;
}

std::set<std::string> names_of(const std::vector<AppSegment>& segments) {
  constexpr size_t kMaxLabelBytes = 24;
  std::set<std::string> names;
  for (const auto& [number, payload] : segments) {
    const std::string_view start = std::string_view(payload).substr(0, kMaxLabelBytes);
    const std::string_view label(start.begin(), std::ranges::find_if(start, [](unsigned char c) {
                                   return std::isprint(c) == 0;
                                 }));
    names.insert(label.empty() ? concat("APP", number) : concat("APP", number, " (", label, ")"));
  }
  return names;
}

}  // namespace pixrush::cli
