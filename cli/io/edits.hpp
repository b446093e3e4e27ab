// The operators that a conversion applies between decoding and encoding.
#pragma once

#include <optional>

#include "cli/common/values.hpp"
#include "pixrush/context.hpp"

namespace pixrush::cli {

// Resizing is applied before filtering.
struct Edits {
  std::optional<Size> box;  // A side of 0 sets no limit.
  std::optional<Fit> fit;   // Without a fit, pictures are only shrunk.
  Resampling resampling = Resampling::bicubic;
  std::optional<double> sigma;
  std::optional<Kernel> kernel;
  bool normalize = false;
  FilterOptions filter;

  [[nodiscard]] bool any() const { return box || sigma || kernel; }
  // Whether the edits change a picture of this size.
  [[nodiscard]] bool change(int width, int height) const;
  // Returns an upper bound for the pixel count of the edited picture.
  [[nodiscard]] size_t max_pixels(int width, int height) const;
};

// All images must have `mode` and `bits`. The results are on the same device as the inputs.
ImageList apply(const Edits& edits, const Color& background, ImageList images, Mode mode, int bits,
                Context& context, const RunOptions& run);

// Throws `invalid_argument` for settings that would fail for every picture.
void check(const Edits& edits);

}  // namespace pixrush::cli
