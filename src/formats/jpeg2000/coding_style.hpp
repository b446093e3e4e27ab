// The segments that say how tiles are coded (ITU-T T.800 A.6).
#pragma once

#include <vector>

#include "formats/jpeg2000/fields.hpp"

namespace pixrush::jpeg2000 {

constexpr int kMaxLevels = 32;

// The base-2 logarithms of a rectangle's sides.
struct SideBits {
  int across = 0;
  int down = 0;
};

struct ComponentStyle {
  int levels = 0;
  SideBits block_bits;
  u32 block_flags = 0;
  std::array<SideBits, kMaxLevels + 1> precinct_bits{};  // From the lowest resolution up.

  // T.814 A.4
  [[nodiscard]] bool is_high_throughput() const { return (block_flags & 0x40) != 0; }
  [[nodiscard]] bool is_mixed() const { return (block_flags & 0xC0) == 0xC0; }
};

// The order of the loops over layers, resolutions, components and positions, outermost first.
enum class Order { lrcp, rlcp, rpcl, pcrl, cprl };

// What a COD segment says.
struct DefaultStyle {
  bool has_packet_markers = false;  // Whether SOP or EPH markers may lie among the packets.
  Order order = Order::lrcp;
  u32 layers = 0;
  bool has_component_transform = false;
  ComponentStyle component;
};

// A run of a tile's packets. Those that an earlier run had are left out. Each end is exclusive.
struct Progression {
  u32 first_resolution = 0;
  u32 first_component = 0;
  u32 end_layer = 0;
  u32 end_resolution = 0;
  u32 end_component = 0;
  Order order = Order::lrcp;
};

// These throw `malformed`. `components` is the image's number of them.
DefaultStyle read_cod(Bytes payload);
// Returns the index of the component too.
std::pair<size_t, ComponentStyle> read_coc(Bytes payload, size_t components);
std::vector<Progression> read_poc(Bytes payload, size_t components);

}  // namespace pixrush::jpeg2000
