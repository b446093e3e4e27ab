// The CPU engine of resizing.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>

#include "ops/host.hpp"
#include "ops/resize/spec.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::resize {

// Returns the fewest rows that a thread gets. A scale is the source pixels for one of the result.
// Short bands waste work: neighbouring bands both run the horizontal pass on the rows that they
// share, and each band ends in a partial strip. Horizontal upscaling of grey rows uses no strips.
constexpr int min_band_rows(int channels, Resampling filter, double scale_x, double scale_y) {
  if (channels == 1 && scale_x < 1 && filter > Resampling::box) {
    return 32;
  }
  return scale_y < 1 ? 128 : 64;
}

// Computes a band, and writes its top row to row 0 of `rows`.
using RenderBand = std::function<void(const Rows& rows)>;

// Calls visit(band, render) on all threads, for bands that cover each spec's canvas.
void resize_on_cpu(std::span<const std::optional<ResizeSpec>> specs,
                   std::span<const ImageView> sources, const Host& host,
                   const std::function<void(const Band&, const RenderBand&)>& visit);

// Reverses the pixels of each row.
inline void mirror_rows(const Rows& rows, size_t pixel_bytes) {
  for (int y = 0; y < rows.height; ++y) {
    u8* left = rows.row(y);
    for (u8* right = left + (rows.width - 1) * pixel_bytes; left < right; right -= pixel_bytes) {
      std::swap_ranges(left, left + pixel_bytes, right);
      left += pixel_bytes;
    }
  }
}

// Returns whether the fast path halve() applies.
bool can_halve(const ResizeSpec& spec);
// Fills `out` with the rows of the half-size image from `top` on.
void halve(const ResizeSpec& spec, const Rows& source, int top, const Rows& out);

}  // namespace pixrush::ops::resize
