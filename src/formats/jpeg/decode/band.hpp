// Decodes one scan's AC coefficients of one block (T.81 F.2.2.2, G.1.2.2 and G.1.2.3), on host and
// device.
//
// `bits` has window(), symbol(window) and skip(count). `block` has set(index, value) and
// refine(index, amount), which moves a coefficient away from zero. read_band() and refine_band()
// return the length of the EOB run including this block (1 without a run), or 0 for invalid data.
#pragma once

#include "formats/jpeg/decode/symbol.hpp"

namespace pixrush::jpeg {

// A block that records only which coefficients are nonzero.
struct BlockMask {
  u64 nonzero;

  PIXRUSH_HOST_DEVICE void set(u32 index, int /*value*/) { nonzero |= u64{1} << index; }
  static PIXRUSH_HOST_DEVICE void refine(u32 /*index*/, int /*amount*/) {}
};

// A block that also stores the values, in zig-zag order and kStride apart.
template <u32 kStride>
struct BlockValues {
  i16* values;
  u64 nonzero;

  PIXRUSH_HOST_DEVICE void set(u32 index, int value) {
    nonzero |= u64{1} << index;
    values[index * kStride] = static_cast<i16>(value);
  }
  PIXRUSH_HOST_DEVICE void refine(u32 index, int amount) const {
    i16& value = values[index * kStride];
    value = static_cast<i16>(value < 0 ? value - amount : value + amount);
  }
};

template <class Bits, class Block>
PIXRUSH_HOST_DEVICE u32 read_band(Bits& bits, Band band, Block& block) {
  for (u32 index = band.first; index <= band.last; ++index) {
    const u32 window = bits.window();
    const Symbol symbol = bits.symbol(window);
    bits.skip(symbol.length());
    if (symbol.ends_block()) {
      return symbol.blocks_ended(window);
    }
    index += symbol.run();
    if (symbol.size() > 0) {
      if (index > band.last || symbol.size() + band.shift > Symbol::kMaxSize) {
        return 0;
      }
      block.set(index, symbol.value(window) * (1 << band.shift));
    }
  }
  return 1;
}

// A refinement's values have one bit, which is their sign.
PIXRUSH_HOST_DEVICE int refined_value(Symbol symbol, u32 window, int unit) {
  const int value = static_cast<int>(window << (symbol.length() - 1)) < 0 ? unit : -unit;
  return symbol.ends_block() || symbol.size() == 0 ? 0 : value;
}

// A symbol's run counts only zeros, and each nonzero coefficient that it passes has a correction
// bit. An iteration reads at most one symbol and one correction bit, so that the lanes of a warp
// stay converged. A block within an EOB run has no symbols.
template <class Bits, class Block>
PIXRUSH_HOST_DEVICE u32 refine_band(Bits& bits, Band band, bool has_symbols, Block& block) {
  const int unit = 1 << band.shift;
  u64 to_pass = block.nonzero & band.mask();
  u32 next_passed = lowest_bit(to_pass);
  u32 target = has_symbols ? band.first - 1 : kBlockSamples;
  int value = 0;
  Symbol symbol{};
  u32 symbol_window = 0;
  while (true) {
    const u32 window = bits.window();
    u32 used = 0;
    if (target < next_passed) {
      if (value != 0 && target <= band.last) {
        block.set(target, value);
        value = 0;
      }
      if (target >= band.last || symbol.size() > 1) {
        break;
      }
      symbol = bits.symbol(window);
      symbol_window = window;
      used = symbol.length();
      target += symbol.run() + 1;
      value = refined_value(symbol, window, unit);
    }
    if (next_passed <= target) {
      if (static_cast<int>(window << used) < 0) {
        block.refine(next_passed, unit);
      }
      ++used;
      ++target;
      to_pass &= to_pass - 1;
      next_passed = lowest_bit(to_pass);
    }
    bits.skip(used);
  }
  if (symbol.ends_block()) {
    return symbol.blocks_ended(symbol_window);
  }
  return value == 0 && symbol.size() <= 1 ? 1 : 0;
}

}  // namespace pixrush::jpeg
