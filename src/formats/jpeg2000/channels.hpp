// How the components of a codestream become the channels of an image.
#pragma once

#include "formats/jpeg2000/boxes.hpp"
#include "formats/jpeg2000/codestream.hpp"
#include "pixel/sample_format.hpp"

namespace pixrush::jpeg2000 {

struct Channel {
  size_t component = 0;
  const PaletteColumn* column = nullptr;  // This is null unless the samples are indices.
  Depth depth;
};

// It points into the Boxes from which it was planned.
struct Layout {
  std::vector<Channel> channels;  // The colours in their order, then alpha, then all others.
  pixel::SampleFormat format;
  bool is_ycbcr = false;  // Whether the first three channels are converted to RGB.
  // The distance between pixels on the reference grid, which divides that of each channel.
  u32 step_x = 0;
  u32 step_y = 0;
};

// `is_ycbcr` overrides what the file says of three colours. Throws `malformed` if the boxes do not
// fit the codestream.
Layout plan_channels(const Boxes& boxes, const Grid& grid, std::optional<bool> is_ycbcr = {});

// Returns the layout that shows a palette's indices, if the first channel has a palette.
std::optional<Layout> plan_indices(const Boxes& boxes, const Grid& grid);

// Throws `unsupported` unless the channels can be shown as a picture.
void check_color_space(const Boxes& boxes);

}  // namespace pixrush::jpeg2000
