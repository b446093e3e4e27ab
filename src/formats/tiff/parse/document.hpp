// The pages and pyramids of a file. A frame is any directory of the main chain, as in Pillow and
// tifffile.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "formats/tiff/parse/page.hpp"

namespace pixrush::tiff {

// Parses each directory when it is first needed. The images of one call that come from the same
// path share a Document, so it is thread-safe, and each of them brings its own reader.
class Document {
 public:
  struct Level {
    u64 offset;         // The offset of the level's directory.
    PyramidLevel size;  // The size before orientation.
  };

  [[nodiscard]] Parser parser(const codec::FileReader& file);
  // Throws `invalid_argument` if the file has no such frame or level.
  std::shared_ptr<const Page> page(const Parser& parser, int frame, int level);
  // Whether the chain has been found to lead to a directory that cannot be read.
  bool lacks_pages();
  size_t frame_count(const Parser& parser);
  std::vector<Level> levels(const Parser& parser, int frame);

 private:
  void follow_chain(const Parser& parser, size_t wanted);
  const std::vector<Level>& find_levels(const Parser& parser, int frame);

  std::mutex mutex_;
  std::optional<Parser::Header> header_;
  std::vector<u64> chain_;  // The offsets of the frames' directories, as far as they are known.
  std::unordered_set<u64> visited_;
  u64 next_ = 0;
  std::optional<Error> chain_error_;  // Why the chain ends before its last link says so.
  std::map<int, std::vector<Level>> levels_;
  std::map<std::pair<int, int>, std::shared_ptr<const Page>> pages_;
};

}  // namespace pixrush::tiff
