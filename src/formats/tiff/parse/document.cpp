#include "formats/tiff/parse/document.hpp"

#include <algorithm>
#include <cmath>

namespace pixrush::tiff {
namespace {

// A pyramid has at most 31 halvings, each of which may have a mask.
constexpr size_t kMaxPyramidDirectories = 64;

struct Candidate {
  Document::Level level;
  u64 samples;
  bool is_reduced;  // These two are flags of NewSubfileType.
  bool is_mask;
};

Candidate candidate_at(const Parser& parser, u64 offset) {
  const Directory directory = parser.directory_at(offset);
  const auto side = [&](Tag tag) {
    return static_cast<int>(
        std::min<u64>(parser.number(directory, tag, 0), std::numeric_limits<int>::max()));
  };
  const u64 flags = parser.number(directory, Tag::new_subfile_type, 0);
  return {{offset,
           {side(Tag::image_width), side(Tag::image_length), side(Tag::tile_width),
            side(Tag::tile_length)}},
          parser.number(directory, Tag::samples_per_pixel, 1),
          (flags & 1) != 0,
          (flags & 4) != 0};
}

// GeoTIFF and OME flag their levels. Aperio does not, and flags a slide's label and overview, which
// like its thumbnail are in strips.
bool is_level_of(const Candidate& base, const Candidate& other) {
  const PyramidLevel& full = base.level.size;
  const PyramidLevel& size = other.level.size;
  const bool is_tiled = size.tile_width > 0;
  const double scale = 1.0 * std::max(size.width, size.height) / std::max(full.width, full.height);
  const bool has_same_shape = std::abs(size.width - scale * full.width) < 2 &&
                              std::abs(size.height - scale * full.height) < 2;
  return scale < 1 && std::min(size.width, size.height) > 0 && !other.is_mask &&
         other.samples == base.samples && (is_tiled || full.tile_width == 0) &&
         (other.is_reduced || (is_tiled && has_same_shape));
}

// The tag lists all SubIFDs, or only the first of a chain.
std::vector<u64> sub_directories_of(const Parser& parser, u64 offset) {
  const Directory directory = parser.directory_at(offset);
  const Entry* entry = directory.find(Tag::sub_ifds);
  if (entry == nullptr) {
    return {};
  }
  std::vector<u64> offsets =
      parser.numbers(*entry, 0, std::min<u64>(entry->count, kMaxPyramidDirectories));
  std::erase(offsets, 0);
  while (entry->count == 1 && !offsets.empty() && offsets.size() < kMaxPyramidDirectories) {
    const u64 next = parser.directory_after(offsets.back());
    if (next == 0 || std::ranges::count(offsets, next) > 0) {
      break;
    }
    offsets.push_back(next);
  }
  return offsets;
}

}  // namespace

Parser Document::parser(const codec::FileReader& file) {
  const std::lock_guard lock(mutex_);
  if (!header_) {
    header_ = Parser::read_header(file);
    next_ = header_->first_directory;
  }
  return {file, *header_};
}

void Document::follow_chain(const Parser& parser, size_t wanted) {
  constexpr size_t kMaxFrames = 1 << 20;
  while (next_ != 0 && chain_.size() < wanted) {
    if (visited_.contains(next_)) {
      fail(ErrorKind::malformed, "the directories form a loop at byte ", next_);
    }
    if (chain_.size() == kMaxFrames) {
      fail(ErrorKind::too_large, "the file has more than ", kMaxFrames, " pages");
    }
    const u64 offset = next_;
    chain_error_ = failure_of([&] { next_ = parser.directory_after(offset); });
    if (chain_error_) {
      next_ = 0;
    } else {
      chain_.push_back(offset);
      visited_.insert(offset);
    }
  }
}

const std::vector<Document::Level>& Document::find_levels(const Parser& parser, int frame) {
  if (const auto found = levels_.find(frame); found != levels_.end()) {
    return found->second;
  }
  const Candidate base = candidate_at(parser, chain_.at(frame));
  std::vector<Level> levels{base.level};
  // A level whose directory is damaged counts as absent, as do those after it.
  failure_of([&] {
    for (const u64 offset : sub_directories_of(parser, base.level.offset)) {
      if (const Candidate other = candidate_at(parser, offset); is_level_of(base, other)) {
        levels.push_back(other.level);
      }
    }
    const size_t end =
        levels.size() > 1 ? 0 : std::min(chain_.size(), frame + kMaxPyramidDirectories);
    for (size_t i = frame + 1; i < end; ++i) {
      const Candidate other = candidate_at(parser, chain_[i]);
      if (is_level_of(base, other)) {
        levels.push_back(other.level);
      } else if (!other.is_mask && other.level.size.width >= base.level.size.width) {
        break;  // The next picture begins.
      }
    }
  });
  std::ranges::sort(levels, std::greater(), [](const Level& level) {
    return std::max(level.size.width, level.size.height);
  });
  return levels_[frame] = std::move(levels);
}

std::shared_ptr<const Page> Document::page(const Parser& parser, int frame, int level) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const Page>& page = pages_[{frame, level}];
  if (page) {
    return page;
  }
  // Looking ahead finds the frame's levels and any short loop, without walking a long stack.
  follow_chain(parser, std::max(frame, 0) + kMaxPyramidDirectories);
  if (chain_error_ && std::cmp_greater_equal(frame, chain_.size())) {
    throw Error(*chain_error_);
  }
  codec::check_selected("frame", frame, chain_.size());
  if (level == 0) {
    return page = std::make_shared<Page>(parse_page(parser, parser.directory_at(chain_[frame])));
  }
  const std::vector<Level>& levels = find_levels(parser, frame);
  codec::check_selected("level", level, levels.size());
  return page =
             std::make_shared<Page>(parse_page(parser, parser.directory_at(levels[level].offset)));
}

bool Document::lacks_pages() {
  const std::lock_guard lock(mutex_);
  return chain_error_.has_value();
}

size_t Document::frame_count(const Parser& parser) {
  const std::lock_guard lock(mutex_);
  follow_chain(parser, std::numeric_limits<size_t>::max());
  return chain_.size();
}

std::vector<Document::Level> Document::levels(const Parser& parser, int frame) {
  const std::lock_guard lock(mutex_);
  return find_levels(parser, frame);
}

}  // namespace pixrush::tiff
