// The CPU fast path for the box filter at exactly half the size.
#include <cstring>

#include "ops/resize/cpu.hpp"

namespace pixrush::ops::resize {
namespace {

// These equal resampling with two weights of 0.5.
u8 mean_of(u8 a, u8 b) { return (a + b + 1) >> 1; }
float mean_of(float a, float b) { return a * 0.5F + b * 0.5F; }

// Takes the mean at every source pixel and drops every other result, which costs less than
// deinterleaving the channels. Returns the number of pixels written.
size_t halve_rgb_runs(const u8* __restrict upper, const u8* __restrict lower, u8* __restrict out,
                      size_t width) {
  using Bytes = u8 __attribute__((vector_size(16)));
  constexpr size_t kRunPixels = 48;
  size_t x = 0;
  // The last store of a run reaches three pixels past the run.
  for (; x + kRunPixels + 3 <= width; x += kRunPixels) {
    u8 means[6 * kRunPixels];
    for (size_t i = 0, at = 6 * x; i < sizeof means; ++i, ++at) {
      means[i] = mean_of(mean_of(upper[at], upper[at + 3]), mean_of(lower[at], lower[at + 3]));
    }
    for (size_t i = 0; i < kRunPixels; i += 3) {
      Bytes all;
      std::memcpy(&all, means + 6 * i, sizeof all);
      const Bytes kept = {all[0],  all[1], all[2], all[6], all[7], all[8], all[12], all[13],
                          all[14], all[0], all[0], all[0], all[0], all[0], all[0],  all[0]};
      std::memcpy(out + 3 * (x + i), &kept, sizeof kept);
    }
  }
  return x;
}

template <class Sample, size_t kChannels>
PIXRUSH_VECTORIZED void halve_row(const Sample* __restrict upper, const Sample* __restrict lower,
                                  Sample* __restrict out, size_t width) {
  size_t x = 0;
  if constexpr (std::is_same_v<Sample, u8> && kChannels == 3) {
    x = halve_rgb_runs(upper, lower, out, width);
  }
  for (; x < width; ++x) {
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

bool can_halve(const ResizeSpec& spec) {
  const auto halves = [](const Axis& axis) {
    return axis.filter == Resampling::box && axis.scale == 2 && axis.span() == 2 * axis.count;
  };
  return halves(spec.horizontal) && halves(spec.vertical) && !spec.vertical_first &&
         spec.channels % 2 == 1 && (spec.is_bytes() || spec.dtype == DType::float32);
}

void halve(const ResizeSpec& spec, const Rows& source, int top, const Rows& out) {
  (spec.is_bytes() ? halve_rows<u8> : halve_rows<float>)(spec.channels, source, top, out);
}

}  // namespace pixrush::ops::resize
