#include "cli/metadata/file_metadata.hpp"

namespace pixrush::cli {

size_t FileMetadata::bytes() const {
  size_t sum = colors.icc.size() + exif.size() + xmp.size() + photoshop.size();
  for (const Text& text : texts) {
    sum += sizeof(text) + text.text.size() + (text.block ? text.block->content.size() : 0);
  }
  for (const Block& block : other_blocks) {
    sum += sizeof(block) + block.content.size();
  }
  return sum;
}

std::set<std::string> names_of(const std::vector<Block>& blocks) {
  std::set<std::string> names;
  for (const Block& block : blocks) {
    names.insert(block.name);
  }
  return names;
}

}  // namespace pixrush::cli
