// All that a file holds beside its pixels, in one form for all formats.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/bytes.hpp"

namespace pixrush::cli {

struct FormatHandler;

// A unit of metadata that only its own format can hold, such as a PNG chunk or a JPEG segment.
struct Block {
  // What is known of pictures within the block.
  enum class Pictures { unknown, none, preview };

  std::string name;  // The name in messages.
  std::string content;
  int number = 0;  // The block's type, in a format that numbers its types.
  Pictures pictures = Pictures::unknown;
};

// The x and y of white, red, green and blue.
using Chromaticities = std::array<double, 8>;
constexpr Chromaticities kSrgbChromaticities = {0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06};

// An RGB colour space that is given by its parameters.
struct Colorimetry {
  const char* name;  // The description of an ICC profile that is made from the parameters.
  Chromaticities xy = kSrgbChromaticities;
  std::optional<double> gamma{};  // Without a gamma, the curve is that of sRGB.
};

// What the samples mean as colours. An empty description means sRGB.
struct ColorDescription {
  std::vector<u8> icc{};
  // The format's own blocks about colour. The next two members give what the blocks say, and are
  // empty for sRGB.
  std::vector<Block> blocks{};
  std::optional<Colorimetry> colorimetry{};
  std::string code_points{};  // The code points of ITU-T H.273.
};

// Pixels per unit. Without a unit, the values give only a pixel's aspect ratio.
struct Resolution {
  enum class Unit { none, inch, centimetre, metre };

  Unit unit = Unit::none;
  double x = 1;
  double y = 1;
};

constexpr std::string_view kCommentKeyword = "Comment";

// A text with a keyword, in UTF-8, or a plain comment, whose encoding may be unknown.
struct Text {
  std::string keyword;
  std::string text;
  std::optional<Block> block;  // The block that the text came in, if the format copies it whole.
};

struct FileMetadata {
  const FormatHandler* source = nullptr;  // The handler of the format of all the blocks.
  ColorDescription colors{};
  std::vector<u8> exif{};
  std::string xmp{};
  std::string photoshop{};  // Photoshop's image resources, of which IPTC is one.
  std::optional<Resolution> resolution{};
  std::vector<Text> texts{};
  std::vector<Block> sample_blocks{};  // Blocks that are valid only for the file's mode and depth.
  std::vector<Block> other_blocks{};   // Blocks whose content is not interpreted.

  // Returns the approximate memory use.
  [[nodiscard]] size_t bytes() const;
};

std::set<std::string> names_of(const std::vector<Block>& blocks);

// Removes and returns the items for which the predicate holds. Both lists keep their order.
template <class Item, class Predicate>
std::vector<Item> extract_if(std::vector<Item>& items, const Predicate& predicate) {
  std::vector<Item> extracted;
  std::vector<Item> kept;
  for (Item& item : items) {
    (std::invoke(predicate, item) ? extracted : kept).push_back(std::move(item));
  }
  items = std::move(kept);
  return extracted;
}

}  // namespace pixrush::cli
