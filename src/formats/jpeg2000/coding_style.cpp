#include "formats/jpeg2000/coding_style.hpp"

namespace pixrush::jpeg2000 {
namespace {

size_t index_bytes(size_t components) { return components > 256 ? 2 : 1; }

Order read_order(Fields& fields) {
  const u32 order = fields.next(1);
  if (order > static_cast<u32>(Order::cprl)) {
    fail(ErrorKind::malformed, "the progression order is ", order);
  }
  return static_cast<Order>(order);
}

ComponentStyle read_component_style(Fields fields, u32 flags) {
  constexpr int kMaxBlockBits = 12;
  ComponentStyle style;
  style.levels = static_cast<int>(fields.next(1));
  style.block_bits = {static_cast<int>(fields.next(1)) + 2, static_cast<int>(fields.next(1)) + 2};
  if (style.levels > kMaxLevels ||
      style.block_bits.across + style.block_bits.down > kMaxBlockBits) {
    fail(ErrorKind::malformed, "a coding style has ", style.levels, " levels and code-blocks of 2^",
         style.block_bits.across, " x 2^", style.block_bits.down, " samples");
  }
  style.block_flags = fields.next(1);
  fields.next(1);  // The wavelet.
  const bool has_precincts = (flags & 1) != 0;
  for (int resolution = 0; resolution <= style.levels; ++resolution) {
    const int sides = has_precincts ? static_cast<int>(fields.next(1)) : 0xFF;
    const SideBits bits{sides & 15, sides >> 4};
    if (resolution > 0 && std::min(bits.across, bits.down) == 0) {
      fail(ErrorKind::malformed, "the precincts of resolution ", resolution, " have a side of 1");
    }
    style.precinct_bits.at(resolution) = bits;
  }
  return style;
}

}  // namespace

DefaultStyle read_cod(Bytes payload) {
  Fields fields(payload, "COD segment");
  const u32 flags = fields.next(1);
  constexpr u32 kSopAndEph = 6;
  return {(flags & kSopAndEph) != 0, read_order(fields), fields.next(2), fields.next(1) != 0,
          read_component_style(fields, flags)};
}

std::pair<size_t, ComponentStyle> read_coc(Bytes payload, size_t components) {
  Fields fields(payload, "COC segment");
  const size_t index = fields.next(index_bytes(components));
  if (index >= components) {
    fail(ErrorKind::malformed, "a COC segment is for component ", index, " of ", components);
  }
  const u32 flags = fields.next(1);
  return {index, read_component_style(fields, flags)};
}

std::vector<Progression> read_poc(Bytes payload, size_t components) {
  Fields fields(payload, "POC segment");
  const size_t bytes = index_bytes(components);
  std::vector<Progression> progressions;
  while (!fields.rest().empty()) {
    Progression next{fields.next(1), fields.next(bytes), fields.next(2),
                     fields.next(1), fields.next(bytes), read_order(fields)};
    next.end_component = next.end_component == 0 ? components : next.end_component;
    progressions.push_back(next);
  }
  return progressions;
}

}  // namespace pixrush::jpeg2000
