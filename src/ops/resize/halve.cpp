#include "ops/resize/halve.hpp"

#include "ops/host.hpp"

namespace pixrush::ops::resize {
namespace {

// What two weights of a half give.
u8 mean_of(u8 a, u8 b) { return (a + b + 1) >> 1; }
float mean_of(float a, float b) { return a * 0.5F + b * 0.5F; }

template <class Sample, size_t kChannels>
PIXRUSH_VECTORIZED void halve_row(const Sample* __restrict upper, const Sample* __restrict lower,
                                  Sample* __restrict out, size_t width) {
  for (size_t x = 0; x < width; ++x) {
    for (size_t c = 0; c < kChannels; ++c) {
      const size_t at = 2 * x * kChannels + c;
      out[x * kChannels + c] = mean_of(mean_of(upper[at], upper[at + kChannels]),
                                       mean_of(lower[at], lower[at + kChannels]));
    }
  }
}

template <class Sample>
void halve_rows(int channels, const Rows& source, int top, const Rows& out) {
  const auto run = channels == 1 ? halve_row<Sample, 1> : halve_row<Sample, 3>;
  for (int y = 0; y < out.height; ++y) {
    run(source.row<Sample>(2 * (top + y)), source.row<Sample>(2 * (top + y) + 1),
        out.row<Sample>(y), out.width);
  }
}

}  // namespace

bool only_halves(const Recipe& recipe) {
  const auto halves = [](const Axis& axis) {
    return axis.filter == Resampling::box && axis.scale == 2 && axis.span() == 2 * axis.count;
  };
  return halves(recipe.across) && halves(recipe.down) && !recipe.down_first &&
         recipe.channels % 2 == 1 && (recipe.is_bytes() || recipe.dtype == DType::float32);
}

void halve(const Recipe& recipe, const Rows& source, int top, const Rows& out) {
  (recipe.is_bytes() ? halve_rows<u8> : halve_rows<float>)(recipe.channels, source, top, out);
}

}  // namespace pixrush::ops::resize
