#include "formats/avif/boxes.hpp"

#include <algorithm>
#include <set>

namespace pixrush::avif {
namespace {

constexpr size_t kBoxHeaderBytes = 8;
constexpr size_t kVersionAndFlagsBytes = 4;

struct Box {
  std::string_view type;
  Bytes content;
  bool is_cut = false;
};

// Removes the first box from `rest`, which must hold its header.
Box take_box(Bytes& rest) {
  constexpr size_t kLongHeaderBytes = 16;
  u64 size = big_endian_32(rest, 0);
  size_t header_bytes = kBoxHeaderBytes;
  if (size == 1 && rest.size() >= kLongHeaderBytes) {
    size = u64{big_endian_32(rest, 8)} << 32 | big_endian_32(rest, 12);
    header_bytes = kLongHeaderBytes;
  }
  // A size of 0 means that the box lasts to the end.
  const size_t end = size == 0 ? rest.size() : std::clamp<u64>(size, header_bytes, rest.size());
  const Box box{as_text(rest).substr(4, 4), rest.first(end).subspan(header_bytes), size > end};
  rest = rest.subspan(end);
  return box;
}

// Returns the content of the first box of a type, or no bytes.
Bytes find_box(Bytes boxes, std::string_view type) {
  while (boxes.size() >= kBoxHeaderBytes) {
    if (const Box box = take_box(boxes); box.type == type) {
      return box.content;
    }
  }
  return {};
}

Bytes after_version(Bytes content) {
  return content.subspan(std::min(content.size(), kVersionAndFlagsBytes));
}

}  // namespace

bool is_cut(Bytes file) {
  bool has_pixel_data = false;
  while (file.size() >= kBoxHeaderBytes) {
    const Box box = take_box(file);
    if (box.is_cut) {  // A box of any other type may be junk after the file.
      return box.type == "ftyp" || box.type == "meta" || box.type == "moov" || box.type == "mdat";
    }
    has_pixel_data |= box.type == "mdat" ||
                      (box.type == "meta" && !find_box(after_version(box.content), "idat").empty());
  }
  return !has_pixel_data;
}

TiledAlpha find_tiled_alpha(Bytes file) {
  const Bytes meta = after_version(find_box(file, "meta"));
  const Bytes primary = after_version(find_box(meta, "pitm"));
  const Bytes all_references = find_box(meta, "iref");
  // In version 0, a reference is an item, a count, and that many items, each of 16 bits.
  if (primary.size() < 2 || all_references.empty() || all_references[0] != 0) {
    return {};
  }
  TiledAlpha found{{}, static_cast<size_t>(&primary[primary.size() - 2] - file.data())};
  std::set<u32> with_auxiliary;
  for (Bytes references = after_version(all_references); references.size() >= kBoxHeaderBytes;) {
    const Box box = take_box(references);
    for (size_t at = 4; at + 2 <= box.content.size(); at += 2) {
      if (box.type == "auxl") {
        with_auxiliary.insert(big_endian_16(box.content, at));
      } else if (box.type == "dimg" &&
                 big_endian_16(box.content, 0) == big_endian_16(file, found.primary_item_at)) {
        found.tiles.push_back(big_endian_16(box.content, at));
      }
    }
  }
  const bool has_alpha =
      as_text(meta).find("auxiliary:alpha") != std::string_view::npos &&
      std::ranges::all_of(found.tiles, [&](u32 tile) { return with_auxiliary.contains(tile); });
  return has_alpha ? found : TiledAlpha();
}

}  // namespace pixrush::avif
