// Synthetic images for the demo, the benchmark and the tests.
#pragma once

#include <vector>

#include "core/base.hpp"
#include "pixrush/image.hpp"

namespace pixrush::bench {

// An image of packed 8-bit samples on the host.
struct Canvas {
  Canvas(int canvas_width, int canvas_height, int canvas_channels = 3)
      : width(canvas_width),
        height(canvas_height),
        channels(canvas_channels),
        samples(static_cast<size_t>(width) * height * channels) {}

  [[nodiscard]] u8* at(int x, int y) {
    return &samples[(static_cast<size_t>(y) * width + x) * channels];
  }
  [[nodiscard]] ImageView view() { return {samples.data(), width, height, channels}; }

  int width;
  int height;
  int channels;
  std::vector<u8> samples;
};

// Draws ridges under a sky, with a photograph's mix of smooth and noisy areas.
Canvas landscape(int width, int height, u32 seed);

// These draw flat images. Their JPEG streams are periodic, which keeps a Huffman decoder from
// synchronising itself.
Canvas black(int width, int height);
Canvas letterboxed(int width, int height);
Canvas logo_on_flat(int width, int height);

// Encodes as the standard sets are encoded: quality 90, 4:2:0, standard tables and no restart
// markers.
std::vector<u8> as_jpeg(Canvas canvas);

}  // namespace pixrush::bench
