// What a conversion does to the pixels between decoding and encoding.
#pragma once

#include <optional>

#include "cli/common/values.hpp"
#include "pixrush/context.hpp"

namespace pixrush::cli {

// Resizing comes first.
struct Edits {
  std::optional<Size> box;  // A side of 0 sets no limit.
  std::optional<Fit> fit;   // Without it, pictures are only shrunk.
  Resampling resampling = Resampling::bicubic;
  std::optional<double> sigma;
  std::optional<Kernel> kernel;
  bool normalize = false;
  FilterOptions filter;

  [[nodiscard]] bool any() const { return box || sigma || kernel; }
  // Whether a picture of this size gets other pixels.
  [[nodiscard]] bool change(int width, int height) const;
  // No less than the pixels that a picture has afterwards.
  [[nodiscard]] size_t max_pixels(int width, int height) const;
};

// All images have `mode` and `bits`, and the results are where they are.
ImageList apply(const Edits& edits, const Color& background, ImageList images, Mode mode, int bits,
                Context& context, const RunOptions& run);

// Throws `invalid_argument` for settings that no picture could pass.
void check(const Edits& edits);

}  // namespace pixrush::cli
