#include "formats/jpeg2000/single_layer.hpp"

#include <map>

#include "formats/jpeg2000/ht_packets.hpp"

namespace pixrush::jpeg2000 {
namespace {

// What the main header says of all tiles, or what then holds for one tile.
struct TileStyle {
  DefaultStyle defaults{};
  std::vector<ComponentStyle> components;
  std::vector<Progression> changes{};
};

// Within a header, COC overrides COD, whichever comes first.
TileStyle with_header(TileStyle style, std::span<const Segment> header) {
  std::vector<Progression> changes;
  for (const auto& [code, payload] : header) {
    if (code == marker::kCod) {
      style.defaults = read_cod(payload);
      std::ranges::fill(style.components, style.defaults.component);
    } else if (code == marker::kPoc) {
      std::ranges::copy(read_poc(payload, style.components.size()), std::back_inserter(changes));
    } else if (code == marker::kPpm || code == marker::kPpt) {
      fail(ErrorKind::unsupported, "the codestream is HTJ2K with layers and packed packet headers");
    }
  }
  for (const auto& [code, payload] : header) {
    if (code == marker::kCoc) {
      const auto [index, component] = read_coc(payload, style.components.size());
      style.components[index] = component;
    }
  }
  // Each change takes a pass over all precincts. OpenJPEG has the same limit.
  constexpr size_t kMaxChanges = 32;
  if (changes.size() > kMaxChanges) {
    fail(ErrorKind::unsupported, "the progression order changes ", changes.size(), " times");
  }
  if (!changes.empty()) {
    style.changes = std::move(changes);
  }
  return style;
}

// The new codestream has one layer in the order LRCP, and no SOP or EPH markers.
void write_header(std::span<const Segment> header, FieldWriter& out) {
  constexpr std::array kOutdated = {marker::kPoc, marker::kTlm, marker::kPlm, marker::kPlt};
  for (const auto& [code, payload] : header) {
    if (std::ranges::count(kOutdated, code) > 0) {
      continue;
    }
    out.field(code, 2).field(2 + payload.size(), 2);
    if (code == marker::kCod) {
      constexpr u32 kHasPrecincts = 1;
      out.field(payload[0] & kHasPrecincts, 1).field(static_cast<u32>(Order::lrcp), 1).field(1, 2);
    }
    out.append(payload.subspan(code == marker::kCod ? 4 : 0));
  }
}

void rewrite_packets(const Grid& grid, size_t tile, const TileStyle& style, Bytes data,
                     FieldWriter& out, CancelToken& cancel) {
  if (!std::ranges::all_of(style.components, &ComponentStyle::is_high_throughput)) {
    fail(ErrorKind::unsupported,
         "the codestream has layers, and HT code-blocks in only some parts");
  }
  const std::vector<Precinct> precincts = list_precincts(grid, tile, style.components, data.size());
  std::vector<HtPrecinct> contents(precincts.begin(), precincts.end());
  const Progression all{.end_layer = style.defaults.layers,
                        .end_resolution = kMaxLevels + 1,
                        .end_component = static_cast<u32>(style.components.size()),
                        .order = style.defaults.order};
  for_each_packet(precincts, style.changes.empty() ? std::vector{all} : style.changes,
                  style.defaults.layers, [&](size_t precinct, u32 layer) {
                    cancel.check();
                    contents[precinct].read_packet(data, layer);
                  });
  for (const HtPrecinct& content : contents) {
    content.write_packet(out);
  }
}

}  // namespace

std::vector<u8> with_single_layer(const Grid& grid, const Outline& outline, CancelToken& cancel) {
  struct Tile {
    std::vector<Segment> header;
    FieldWriter packets;
  };
  std::map<size_t, Tile> tiles;
  for (const TilePart& part : outline.tile_parts) {
    std::ranges::copy(part.header, std::back_inserter(tiles[part.tile].header));
    tiles[part.tile].packets.append(part.packets);
  }
  const TileStyle main_style = with_header(
      {.components = std::vector<ComponentStyle>(grid.components.size())}, outline.main_header);
  FieldWriter out;
  write_header(outline.main_header, out.text(kCodestreamSignature.substr(0, kMarkerBytes)));
  for (const auto& [index, tile] : tiles) {
    FieldWriter rest;
    write_header(tile.header, rest);
    rewrite_packets(grid, index, with_header(main_style, tile.header), tile.packets.bytes,
                    rest.field(marker::kSod, 2), cancel);
    constexpr u32 kSotBytes = 12;
    out.field(marker::kSot, 2).field(kSotBytes - kMarkerBytes, 2).field(index, 2);
    // The tile-part is the first of one.
    out.field(kSotBytes + rest.bytes.size(), 4).field(0, 1).field(1, 1).append(rest.bytes);
  }
  return std::move(out.bytes);
}

}  // namespace pixrush::jpeg2000
