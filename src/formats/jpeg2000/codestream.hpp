// The marker segments of a codestream (ITU-T T.800, annex A).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/jpeg2000/fields.hpp"
#include "formats/jpeg2000/segments.hpp"

namespace pixrush::jpeg2000 {

constexpr std::string_view kCodestreamSignature = "\xFF\x4F\xFF\x51";  // SOC and SIZ.
constexpr std::string_view kEndMarker = "\xFF\xD9";

// A range of coordinates along one axis. `end` is exclusive.
struct Interval {
  u64 first = 0;
  u64 end = 0;

  [[nodiscard]] u64 size() const { return end - first; }
  // Returns the coordinates of the samples that lie at the multiples of `step` (T.800 B.2).
  [[nodiscard]] Interval sampled(u64 step) const {
    return {divide_up(first, step), divide_up(end, step)};
  }
  bool operator==(const Interval&) const = default;
};

// The image and its tiles along one axis of the reference grid.
struct Axis {
  Interval image;
  u64 tile_origin = 0;
  u64 tile_size = 0;

  [[nodiscard]] u64 tiles() const { return divide_up(image.end - tile_origin, tile_size); }
  [[nodiscard]] u64 tile_at(u64 coordinate) const { return (coordinate - tile_origin) / tile_size; }
  [[nodiscard]] Interval tile(u64 index) const {
    const u64 start = tile_origin + index * tile_size;
    return {std::max(start, image.first), std::min(start + tile_size, image.end)};
  }
};

struct Component {
  Depth depth;
  u32 step_x = 1;  // The distance between samples on the reference grid.
  u32 step_y = 1;
  bool operator==(const Component&) const = default;
};

// What the SIZ segment says.
struct Grid {
  u32 capabilities = 0;
  Axis x;
  Axis y;
  std::vector<Component> components;

  [[nodiscard]] bool is_high_throughput() const { return (capabilities & 0x4000) != 0; }
  [[nodiscard]] u64 tiles() const { return x.tiles() * y.tiles(); }
  [[nodiscard]] u64 column_of(u64 tile) const { return tile % x.tiles(); }
  [[nodiscard]] u64 row_of(u64 tile) const { return tile / x.tiles(); }
};

// Throws `truncated`, `malformed` or `unsupported`.
Grid read_grid(Bytes codestream);

struct TilePart {
  size_t tile = 0;
  std::vector<Segment> header{};
  Bytes packets{};
};

// What a pass over all headers finds. It reads no packets, and points into the codestream.
struct Outline {
  size_t bytes = 0;  // The length of the codestream, up to the end of the last tile-part.
  std::vector<Segment> main_header{};
  std::vector<TilePart> tile_parts{};
  // Each of these is set if it holds for any tile or component.
  bool has_component_transform = false;
  bool has_layers = false;
  bool has_packet_markers = false;
  bool has_ht_blocks = false;
  bool has_ppm = false;           // Whether the main header holds the packets' headers.
  std::optional<Error> damage{};  // Why some of the image's data is missing.
  std::string warning{};
};

// Throws if the main header is cut or damaged, if the codestream is far too short for the
// structures that its headers declare, and for codings that pixrush does not read.
Outline read_outline(Bytes codestream, const Grid& grid);

// Throws `malformed` if there is a stray marker in the packets of the tiles that an area touches.
void check_packet_bytes(const Grid& grid, const Outline& outline, Interval x, Interval y);

}  // namespace pixrush::jpeg2000
