#include "formats/jpeg2000/codestream.hpp"

#include <cmath>

#include "formats/jpeg2000/coding_style.hpp"

namespace pixrush::jpeg2000 {
namespace {

void check_axis(const Axis& axis, std::string_view name) {
  if (axis.image.first >= axis.image.end || axis.tile_origin > axis.image.first ||
      axis.tile_origin + axis.tile_size <= axis.image.first) {
    fail(ErrorKind::malformed, "the image is from ", name, " = ", axis.image.first, " to ",
         axis.image.end, ", and its tiles of ", axis.tile_size, " start at ", axis.tile_origin);
  }
}

// Returns the offset of the first marker among packets, or their size. No coded data has a byte
// above 0x8F after a 0xFF.
size_t find_marker(Bytes packets, bool skips_packet_markers) {
  const std::string_view text = as_text(packets);
  for (size_t at = text.find('\xFF'); at != std::string_view::npos && at + 1 < text.size();
       at = text.find('\xFF', at + 1)) {
    const u32 code = big_endian_16(packets, at);
    if (skips_packet_markers && (code == marker::kSop || code == marker::kEph)) {
      at += code == marker::kSop ? kSopBytes - 1 : 0;
    } else if (code >= marker::kSot) {
      return at;
    }
  }
  return packets.size();
}

// Follows the chain of tile-parts. OpenJPEG takes missing ones for empty ones.
class OutlineReader {
 public:
  OutlineReader(Bytes codestream, const Grid& grid)
      : codestream_(codestream), grid_(&grid), reader_(codestream) {}

  Outline read() {
    // Each tile has two markers and a packet for each component.
    constexpr u64 kMinTileBytes = 14;
    check_room(1.0 * grid_->tiles() * std::max<u64>(kMinTileBytes, grid_->components.size()),
               "tiles");
    tiles_.resize(grid_->tiles());
    outline_.main_header =
        read_header(marker::kSot, 1.0 * grid_->x.image.size() * grid_->y.image.size());
    outline_.damage = failure_of([&] { read_tile_parts(); });
    return std::move(outline_);
  }

 private:
  struct TileParts {
    u32 found = 0;
    u32 declared = 0;  // This stays 0 if the encoder did not say.
  };

  // A decoder allocates memory for each tile and precinct. Cut files with few of them are left to
  // the later checks, which say where the data ends.
  void check_room(double min_bytes, std::string_view what) const {
    constexpr size_t kHarmlessBytes = 1 << 16;
    if (min_bytes > 1.0 * std::max(codestream_.size(), kHarmlessBytes)) {
      fail(ErrorKind::truncated, "the codestream's ", codestream_.size(), " bytes cannot hold its ",
           what);
    }
  }

  // The style applies to `area` of the reference grid.
  void note_style(const ComponentStyle& style, const Component& component, double area) {
    if (style.is_mixed()) {
      fail(ErrorKind::unsupported,
           "the codestream is HTJ2K that mixes HT code-blocks with those of Part 1");
    }
    outline_.has_ht_blocks |= style.is_high_throughput();
    double precincts = 0;
    for (int resolution = 0; resolution <= style.levels; ++resolution) {
      const auto [across, down] = style.precinct_bits.at(resolution);
      precincts += std::ldexp(area, -2 * (style.levels - resolution) - across - down);
    }
    check_room(precincts / (component.step_x * component.step_y), "precincts");
  }

  // Reads the main header or that of a tile-part, which covers `area` of the reference grid.
  std::vector<Segment> read_header(u32 end_marker, double area) {
    std::vector<Segment> segments;
    while (reader_.peek_marker() != end_marker) {
      const auto [code, payload] = reader_.take_segment();
      if (code == marker::kCod) {
        const DefaultStyle style = read_cod(payload);
        outline_.has_component_transform |= style.has_component_transform;
        outline_.has_packet_markers |= style.has_packet_markers;
        outline_.has_layers |= style.layers > 1;
        note_style(style.component, grid_->components.front(), area);
      } else if (code == marker::kCoc) {
        const auto [index, style] = read_coc(payload, grid_->components.size());
        note_style(style, grid_->components[index], area);
      }
      outline_.has_ppm |= code == marker::kPpm;
      if (!payload.empty()) {
        segments.push_back({code, payload});
      }
    }
    return segments;
  }

  void read_tile_part() {
    const size_t start = reader_.position();
    Fields fields(reader_.take_segment().payload, "SOT segment");
    const u32 tile = fields.next(2);
    const size_t length = fields.next(4);
    fields.next(1);  // The index of the tile-part.
    if (tile >= tiles_.size()) {
      fail(ErrorKind::malformed, "there is data for tile ", tile, " of ", tiles_.size());
    }
    ++tiles_[tile].found;
    tiles_[tile].declared = std::max(tiles_[tile].declared, fields.next(1));
    TilePart part{tile};
    if (start + length != reader_.position()) {  // Some encoders write tile-parts with no SOD.
      const double area = 1.0 * grid_->x.tile(grid_->column_of(tile)).size() *
                          grid_->y.tile(grid_->row_of(tile)).size();
      part.header = read_header(marker::kSod, area);
      reader_.move_to(std::min(reader_.position() + kMarkerBytes, codestream_.size()));
    }
    // The length 0 stands for all data up to the end marker.
    const size_t end =
        length == 0 ? reader_.position() + find_marker(reader_.rest(), true) : start + length;
    if (end < reader_.position()) {
      fail(ErrorKind::malformed, "a part of tile ", tile, " is shorter than its header");
    }
    outline_.bytes = std::min(end, codestream_.size());
    part.packets = reader_.rest().first(outline_.bytes - reader_.position());
    outline_.tile_parts.push_back(std::move(part));
    if (end > codestream_.size() || (length == 0 && end == codestream_.size())) {
      fail(ErrorKind::truncated, "the file ends inside tile ", tile, " of ", tiles_.size());
    }
    reader_.move_to(end);
  }

  // A small tile may lie between the samples of all components, and encoders leave it out.
  [[nodiscard]] bool has_samples(size_t tile) const {
    return std::ranges::any_of(grid_->components, [&](const Component& component) {
      return grid_->x.tile(grid_->column_of(tile)).sampled(component.step_x).size() > 0 &&
             grid_->y.tile(grid_->row_of(tile)).sampled(component.step_y).size() > 0;
    });
  }

  void read_tile_parts() {
    while (reader_.peek_marker() == marker::kSot) {
      read_tile_part();
    }
    const bool has_end = reader_.peek_marker() == marker::kEoc;
    if (!has_end && reader_.rest().size() >= kMarkerBytes) {
      // An interrupted copy leaves zeros in place of the last data.
      fail(reader_.peek_marker() == 0 ? ErrorKind::truncated : ErrorKind::malformed,
           "no marker follows the tile-part that ends at byte ", reader_.position(),
           " of the codestream");
    }
    for (size_t i = 0; i < tiles_.size(); ++i) {
      const auto [found, declared] = tiles_[i];
      if ((found == 0 || found < declared || (declared == 0 && !has_end)) && has_samples(i)) {
        fail(has_end ? ErrorKind::malformed : ErrorKind::truncated,
             "the codestream ends without all data of tile ", i, " of ", tiles_.size());
      }
    }
    outline_.warning = has_end ? "" : "the codestream has no end marker";
  }

  Bytes codestream_;
  const Grid* grid_;
  SegmentReader reader_;
  std::vector<TileParts> tiles_;
  Outline outline_;
};

}  // namespace

Grid read_grid(Bytes codestream) {
  if (codestream.size() < kCodestreamSignature.size()) {
    fail(ErrorKind::truncated, "the file ends at the start of its codestream");
  }
  if (!as_text(codestream).starts_with(kCodestreamSignature)) {
    fail(ErrorKind::malformed, "the codestream does not start with the SOC and SIZ markers");
  }
  Fields fields(SegmentReader(codestream).take_segment().payload, "SIZ segment");
  Grid grid;
  grid.capabilities = fields.next(2);
  for (u64* field :
       {&grid.x.image.end, &grid.y.image.end, &grid.x.image.first, &grid.y.image.first,
        &grid.x.tile_size, &grid.y.tile_size, &grid.x.tile_origin, &grid.y.tile_origin}) {
    *field = fields.next(4);
  }
  check_axis(grid.x, "x");
  check_axis(grid.y, "y");
  const size_t count = fields.next(2);
  if (count == 0 || fields.rest().size() != 3 * count) {
    fail(ErrorKind::malformed, "the SIZ segment does not fit its ", count, " components");
  }
  grid.components.resize(count);
  for (Component& component : grid.components) {
    component = {Depth::from_field(fields.next(1)), fields.next(1), fields.next(1)};
    if (component.step_x == 0 || component.step_y == 0 ||
        grid.x.image.sampled(component.step_x).size() == 0 ||
        grid.y.image.sampled(component.step_y).size() == 0) {
      fail(ErrorKind::malformed, "a component with the sampling ", component.step_x, " x ",
           component.step_y, " has no samples");
    }
  }
  return grid;
}

Outline read_outline(Bytes codestream, const Grid& grid) {
  // OpenJPEG skips the segments of these extensions, and would give other samples (T.801 A.2.1).
  constexpr u32 kPart2 = 0x8000;
  constexpr u32 kExtensionBits = 0x0FFF;
  if ((grid.capabilities & kPart2) != 0 && (grid.capabilities & kExtensionBits) != 0) {
    fail(ErrorKind::unsupported, "the codestream uses extensions of JPEG 2000 Part 2");
  }
  constexpr u64 kMaxTiles = 65535;
  if (grid.tiles() > kMaxTiles) {
    fail(ErrorKind::malformed, "the image has ", grid.tiles(), " tiles, and at most ", kMaxTiles,
         " are allowed");
  }
  return OutlineReader(codestream, grid).read();
}

void check_packet_bytes(const Grid& grid, const Outline& outline, Interval x, Interval y) {
  const auto overlap = [](Interval a, Interval b) { return a.first < b.end && b.first < a.end; };
  for (const auto& [tile, header, packets] : outline.tile_parts) {
    if (overlap(grid.x.tile(grid.column_of(tile)), x) &&
        overlap(grid.y.tile(grid.row_of(tile)), y) &&
        find_marker(packets, outline.has_packet_markers) < packets.size()) {
      fail(ErrorKind::malformed, "there is a marker inside the data of tile ", tile);
    }
  }
}

}  // namespace pixrush::jpeg2000
