#include "cli/metadata/exif_edits.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "cli/metadata/embedded_pictures.hpp"
#include "core/exif.hpp"
#include "core/tiff.hpp"

namespace pixrush::cli::exif {
namespace {

using Range = Tiff::Range;

namespace tag {
using namespace exif_tag;
constexpr u32 kInteropIndex = 0x0001;
constexpr u32 kImageWidth = 0x0100;
constexpr u32 kImageLength = 0x0101;
constexpr u32 kStripOffsets = 0x0111;
constexpr u32 kStripByteCounts = 0x0117;
constexpr u32 kXResolution = 0x011A;
constexpr u32 kYResolution = 0x011B;
constexpr u32 kResolutionUnit = 0x0128;
constexpr u32 kTileOffsets = 0x0144;
constexpr u32 kTileByteCounts = 0x0145;
constexpr u32 kSubIfds = 0x014A;
constexpr u32 kXmp = 0x02BC;
constexpr u32 kThumbnailData = 0x501B;
constexpr u32 kIptc = 0x83BB;
constexpr u32 kPhotoshop = 0x8649;
constexpr u32 kExifIfd = 0x8769;
constexpr u32 kGpsIfd = 0x8825;
constexpr u32 kMakerNote = 0x927C;
constexpr u32 kPhotoshopLayers = 0x935C;
constexpr u32 kColorSpace = 0xA001;
constexpr u32 kPixelXDimension = 0xA002;
constexpr u32 kPixelYDimension = 0xA003;
constexpr u32 kInteropIfd = 0xA005;
constexpr u32 kBodySerialNumber = 0xA431;
constexpr u32 kLensSerialNumber = 0xA435;
constexpr u32 kDngSerialNumber = 0xC62F;
constexpr u32 kDngPrivateData = 0xC634;
constexpr u32 kDngOriginalFile = 0xC68C;
constexpr u32 kCameraRawSerialNumber = 0xFDE9;
}  // namespace tag

// These pairs give the offsets and the sizes of a picture's parts.
constexpr std::array kPictureLocations = {std::pair{tag::kThumbnailStart, tag::kThumbnailBytes},
                                          std::pair{tag::kStripOffsets, tag::kStripByteCounts},
                                          std::pair{tag::kTileOffsets, tag::kTileByteCounts}};
// These tags locate a picture, hold a picture, or hold other metadata that may contain one.
constexpr std::array kPictureTags = {
    tag::kThumbnailStart, tag::kThumbnailBytes, tag::kStripOffsets, tag::kStripByteCounts,
    tag::kTileOffsets,    tag::kTileByteCounts, tag::kSubIfds,      tag::kXmp,
    tag::kThumbnailData,  tag::kIptc,           tag::kPhotoshop,    tag::kPhotoshopLayers,
    tag::kDngPrivateData, tag::kDngOriginalFile};
constexpr std::array kPrivateTags = {tag::kGpsIfd,           tag::kMakerNote,
                                     tag::kBodySerialNumber, tag::kLensSerialNumber,
                                     tag::kDngSerialNumber,  tag::kCameraRawSerialNumber};
constexpr std::array kIfdTags = {tag::kExifIfd, tag::kGpsIfd, tag::kInteropIfd};

// Sorts the ranges, and joins those that overlap.
std::vector<Range> merged(std::vector<Range> ranges) {
  std::ranges::sort(ranges, {}, &Range::at);
  std::vector<Range> result;
  for (const Range range : ranges) {
    if (!result.empty() && range.at < result.back().end()) {
      result.back().bytes = std::max(result.back().end(), range.end()) - result.back().at;
    } else if (range.bytes > 0) {
      result.push_back(range);
    }
  }
  return result;
}

// Walks the IFDs of the main picture, removes entries from them, and records which bytes the
// remaining entries need.
class Editor {
 public:
  Editor(std::vector<u8>& exif, std::vector<u32> unwanted_tags)
      : exif_(&exif), tiff_(exif), unwanted_tags_(std::move(unwanted_tags)) {
    const size_t first = tiff_.first_directory();
    add_pictures_of(first);
    add_pictures_of(tiff_.second_directory());
    needed_.push_back(tiff_.clip({0, Tiff::kHeaderBytes}));
    visit(first);
  }

  // A picture's wrong offset or size never erases a tag. A maker note may declare a size that
  // covers other data, so its range is protected only if `keeps_maker_note`.
  void zero_located_pictures(bool keeps_maker_note) { zero_unneeded(pictures_, keeps_maker_note); }

  void zero_all_unneeded() {
    zero_unneeded({{0, exif_->size()}}, true);
    for (const Range value : merged(values_)) {
      blank_pictures(std::span(*exif_).subspan(value.at, value.bytes));
    }
  }

  // Truncates the EXIF if its end was zeroed.
  void finish() {
    const std::vector<Range> zeroed = merged(zeroed_);
    if (!zeroed.empty() && zeroed.back().end() == exif_->size()) {
      exif_->resize(zeroed.back().at);
    }
  }

 private:
  void add_pictures_of(size_t directory) {
    for (const auto& [offsets_tag, sizes_tag] : kPictureLocations) {
      const std::vector<u32> offsets = numbers_of(directory, offsets_tag);
      const std::vector<u32> sizes = numbers_of(directory, sizes_tag);
      for (size_t i = 0; i < std::min(offsets.size(), sizes.size()); ++i) {
        pictures_.push_back(tiff_.clip({offsets[i], sizes[i]}));
      }
    }
  }

  [[nodiscard]] std::vector<u32> numbers_of(size_t directory, u32 wanted_tag) const {
    const std::optional<Range> first = tiff_.find_number(directory, wanted_tag);
    const Range all = tiff_.values_of(directory, wanted_tag);
    std::vector<u32> numbers;
    for (size_t at = all.at; first && at + first->bytes <= all.end(); at += first->bytes) {
      numbers.push_back(tiff_.read(Range{at, first->bytes}).value_or(0));
    }
    return numbers;
  }

  // A stale offset may point at anything, which then rarely starts with an entry of a known type.
  [[nodiscard]] bool is_directory(size_t directory) const {
    const auto entries = tiff_.entries_of(directory);
    return directory >= Tiff::kHeaderBytes &&
           (entries.empty() || directory == tiff_.first_directory() ||
            tiff_.value_bytes_of(entries.front()) > 0);
  }

  void visit(size_t directory) {
    if (!is_directory(directory)) {
      return;
    }
    const size_t old_end = tiff_.link_after(directory).at;
    size_t end = directory + 2;
    for (const size_t entry : tiff_.entries_of(directory)) {
      if (std::ranges::count(unwanted_tags_, tiff_.tag_of(entry)) == 0) {
        std::memmove(&(*exif_)[end], &(*exif_)[entry], Tiff::kEntryBytes);
        add_values_of(std::exchange(end, end + Tiff::kEntryBytes));
      }
    }
    tiff_.write(*exif_, Range{directory, 2}, (end - directory) / Tiff::kEntryBytes);
    // The directories that follow the first describe other pictures. Some writers leave the link
    // out of inner directories, and put values in its place.
    if (end != old_end || directory == tiff_.first_directory()) {
      tiff_.write(*exif_, Range{end, 4}, 0);
    }
    needed_.push_back(tiff_.clip({directory, end + 4 - directory}));
    // Each kind of directory is followed once, so a loop among them ends.
    for (u32& unvisited : unvisited_tags_) {
      if (const size_t inner = unvisited == 0 ? 0 : tiff_.number(directory, unvisited); inner > 0) {
        unvisited = 0;
        visit(inner);
      }
    }
  }

  void add_values_of(size_t entry) {
    const Range values = tiff_.values_of(entry);
    (tiff_.tag_of(entry) == tag::kMakerNote ? maker_notes_ : needed_).push_back(values);
    values_.push_back(values);
  }

  void zero_unneeded(const std::vector<Range>& ranges, bool keeps_maker_note) {
    std::vector<Range> kept = needed_;
    if (keeps_maker_note) {
      kept.insert(kept.end(), maker_notes_.begin(), maker_notes_.end());
    }
    kept = merged(std::move(kept));
    kept.push_back({exif_->size(), 1});
    auto next = kept.begin();
    for (const Range range : merged(ranges)) {
      for (size_t at = range.at; at < range.end(); at = next->end()) {
        next = std::find_if(next, kept.end(), [at](Range other) { return other.end() > at; });
        if (const size_t end = std::min(range.end(), next->at); at < end) {
          std::ranges::fill(std::span(*exif_).subspan(at, end - at), 0);
          zeroed_.push_back({at, end - at});
        }
      }
    }
  }

  std::vector<u8>* exif_;
  Tiff tiff_;
  std::vector<u32> unwanted_tags_;
  std::array<u32, kIfdTags.size()> unvisited_tags_ = kIfdTags;
  std::vector<Range> pictures_;
  std::vector<Range> needed_;  // The directories and their values, except for maker notes.
  std::vector<Range> maker_notes_;
  std::vector<Range> values_;
  std::vector<Range> zeroed_;
};

double rational_at(const Tiff& tiff, Range value) {
  const u32 denominator = value.bytes == 8 ? tiff.read(Range{value.at + 4, 4}).value_or(0) : 0;
  return denominator == 0
             ? 0
             : static_cast<double>(tiff.read(Range{value.at, 4}).value_or(0)) / denominator;
}

}  // namespace

void reset_orientation(std::span<u8> exif, bool is_transposed) {
  const Tiff tiff(exif);
  const size_t directory = tiff.first_directory();
  tiff.write(exif, tiff.find_number(directory, tag::kOrientation), 1);
  const Range x = tiff.values_of(directory, tag::kXResolution);
  const Range y = tiff.values_of(directory, tag::kYResolution);
  if (is_transposed && x.bytes == y.bytes && (x.end() <= y.at || y.end() <= x.at)) {
    std::ranges::swap_ranges(exif.subspan(x.at, x.bytes), exif.subspan(y.at, y.bytes));
  }
}

void set_size(std::span<u8> exif, u32 width, u32 height) {
  const Tiff tiff(exif);
  const size_t directory = tiff.first_directory();
  const size_t inner = tiff.number(directory, tag::kExifIfd);
  tiff.write(exif, tiff.find_number(directory, tag::kImageWidth), width);
  tiff.write(exif, tiff.find_number(directory, tag::kImageLength), height);
  tiff.write(exif, tiff.find_number(inner, tag::kPixelXDimension), width);
  tiff.write(exif, tiff.find_number(inner, tag::kPixelYDimension), height);
}

void drop_thumbnail(std::vector<u8>& exif) {
  if (Tiff(exif).second_directory() == 0) {
    return;
  }
  Editor editor(exif, {});
  editor.zero_located_pictures(true);
  editor.finish();
}

void erase_pictures(std::vector<u8>& exif, bool keeps_private) {
  std::vector<u32> unwanted(kPictureTags.begin(), kPictureTags.end());
  if (!keeps_private) {
    unwanted.insert(unwanted.end(), kPrivateTags.begin(), kPrivateTags.end());
  }
  // This step comes first, since a wrong offset can make a picture look like part of an IFD.
  blank_complete_thumbnails(exif);
  Editor editor(exif, std::move(unwanted));
  editor.zero_located_pictures(false);
  editor.zero_all_unneeded();
  editor.finish();
}

bool holds_other_metadata(Bytes exif) {
  const Tiff tiff(exif);
  return std::ranges::any_of(std::array{tag::kXmp, tag::kIptc, tag::kPhotoshop}, [&](u32 wanted) {
    return tiff.find_entry(tiff.first_directory(), wanted).has_value();
  });
}

std::optional<Resolution> resolution_of(Bytes exif) {
  constexpr u32 kNoUnit = 1;
  constexpr u32 kCentimetre = 3;
  const Tiff tiff(exif);
  const size_t directory = tiff.first_directory();
  const u32 unit = tiff.number(directory, tag::kResolutionUnit);
  const Resolution resolution{
      unit == kCentimetre ? Resolution::Unit::centimetre : Resolution::Unit::inch,
      rational_at(tiff, tiff.values_of(directory, tag::kXResolution)),
      rational_at(tiff, tiff.values_of(directory, tag::kYResolution))};
  return unit != kNoUnit && resolution.x > 0 && resolution.y > 0 ? std::optional(resolution)
                                                                 : std::nullopt;
}

bool specifies_adobe_rgb(Bytes exif) {
  const Tiff tiff(exif);
  const size_t directory = tiff.number(tiff.first_directory(), tag::kExifIfd);
  const Range index = tiff.values_of(tiff.number(directory, tag::kInteropIfd), tag::kInteropIndex);
  return as_text(exif.subspan(index.at, index.bytes)).starts_with("R03");
}

void specify_srgb(std::span<u8> exif) {
  const Tiff tiff(exif);
  const size_t directory = tiff.number(tiff.first_directory(), tag::kExifIfd);
  if (specifies_adobe_rgb(exif)) {
    const Range index =
        tiff.values_of(tiff.number(directory, tag::kInteropIfd), tag::kInteropIndex);
    std::ranges::copy(as_bytes("R98"), &exif[index.at]);
  }
  tiff.write(exif, tiff.find_number(directory, tag::kColorSpace), 1);
}

}  // namespace pixrush::cli::exif
