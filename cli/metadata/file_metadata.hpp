// All that a JPEG or a PNG holds beside its pixels, in one form for both.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <functional>
#include "core/bytes.hpp"

namespace pixrush::cli {

// One of PNG's chunks.
struct Chunk {
  std::string type;
  std::string content;
};

// One of JPEG's application segments.
struct AppSegment {
  int number = 0;
  std::string payload;
};

// What the samples mean as colours. If it is empty, they are sRGB.
struct ColorDescription {
  std::vector<u8> icc;
  std::vector<Chunk> chunks;  // gAMA, cHRM, sRGB, cICP, mDCV and cLLI.
};

// Pixels per unit. Without a unit it gives only the shape of a pixel.
struct Resolution {
  enum class Unit { none, inch, centimetre, metre };

  Unit unit = Unit::none;
  double x = 1;
  double y = 1;
};

constexpr std::string_view kCommentKeyword = "Comment";

// A PNG's text in UTF-8, or a JPEG's comment, whose encoding is unknown.
struct Text {
  std::string keyword;
  std::string text;
  std::optional<Chunk> chunk;  // The one that a PNG had it in.
};

struct FileMetadata {
  ColorDescription colors;
  std::vector<u8> exif{};
  std::string xmp{};
  std::string photoshop{};  // Photoshop's image resources, of which IPTC is one.
  std::optional<Resolution> resolution{};
  std::vector<Text> texts{};
  std::vector<Chunk> sample_chunks{};  // bKGD and sBIT, which hold for these channels and bits.
  // The content of these is not known, so only their own format can hold them.
  std::vector<Chunk> other_chunks{};
  std::vector<AppSegment> other_segments{};

  // Roughly the memory that it takes.
  [[nodiscard]] size_t bytes() const;
};

std::set<std::string> names_of(const std::vector<Chunk>& chunks);
// As in "APP12 (Ducky)".
std::set<std::string> names_of(const std::vector<AppSegment>& segments);

// Takes the items for which the predicate holds out of the list. Both lists keep their order.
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
