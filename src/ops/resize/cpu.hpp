// The CPU engine of resizing.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ops/host.hpp"
#include "ops/resize/spec.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::resize {

// Computes a band, and writes its top row to row 0 of `rows`.
using RenderBand = std::function<void(const Rows& rows)>;

// Calls visit(band, render) on all threads, for bands that cover each spec's canvas.
void resize_on_cpu(std::span<const std::optional<ResizeSpec>> specs,
                   std::span<const ImageView> sources, const Host& host,
                   const std::function<void(const Band&, const RenderBand&)>& visit);

// Returns whether the fast path halve() applies.
bool can_halve(const ResizeSpec& spec);
// Fills `out` with the rows of the half-size image from `top` on.
void halve(const ResizeSpec& spec, const Rows& source, int top, const Rows& out);

}  // namespace pixrush::ops::resize
