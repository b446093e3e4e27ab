#include "cli/io/edits.hpp"

#include <limits>
#include <numeric>

#include "cli/common/channels.hpp"
#include "core/fail.hpp"
#include "pixel/convert.hpp"

namespace pixrush::cli {
namespace {

// Leaves alpha unfiltered, since an edge detection kernel would make the picture transparent.
ImageList filter_colors(const Kernel& kernel, const FilterOptions& options, const ImageList& images,
                        Mode mode, Context& context, RunOptions run) {
  if (!has_alpha(mode)) {
    return context.filter2d(images, {kernel}, options, run);
  }
  Batch results = context.convert_color(images, mode, run);
  ImageList colors;
  for (size_t i = 0; i < images.size(); ++i) {
    if (images.ok(i)) {
      ImageView view = images.at(i).view();
      view.channels = color_channels_of(mode);
      colors.add(view, std::nullopt, images.at(i).bits());
      run.out.emplace_back(results[i].view()).channels = view.channels;
    }
  }
  context.filter2d(colors, {kernel}, options, run);
  return results;
}

FilterOptions filter_options(const Edits& edits) {
  FilterOptions options = edits.filter;
  if (edits.normalize && edits.kernel) {
    const std::vector<float>& weights = edits.kernel->weights;
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    if (sum == 0) {
      fail(ErrorKind::invalid_argument, "the kernel's sum is 0, so it cannot be normalised");
    }
    options.scale = static_cast<float>(options.scale / sum);
  }
  return options;
}

// Returns the background colour as samples of the given mode and depth.
std::vector<double> fill_for(const Color& background, Mode mode, int bits) {
  const auto [red, green, blue] = background;
  const pixel::Pixel color = pixel::convert({{red, green, blue}}, Mode::rgb,
                                            color_channels_of(mode) == 1 ? Mode::gray : mode, 255);
  std::vector<double> fill(color_channels_of(mode));
  for (size_t c = 0; c < fill.size(); ++c) {
    fill[c] = color.channel[c] * ((1 << bits) - 1) / 255.0;
  }
  return fill;
}

ResizeOptions resize_options(const Edits& edits, Size box) {
  const auto side = [](int given) { return given > 0 ? given : std::numeric_limits<int>::max(); };
  return {.width = side(box.width),
          .height = side(box.height),
          .fit = edits.fit.value_or(Fit::contain),
          .filter = edits.resampling,
          .enlarge = edits.fit.has_value()};
}

}  // namespace

bool Edits::change(int width, int height) const {
  const auto exceeds = [](int side, int limit) { return limit > 0 && side > limit; };
  return sigma || kernel ||
         (box && (fit ? *box != Size{width, height}
                      : exceeds(width, box->width) || exceeds(height, box->height)));
}

size_t Edits::max_pixels(int width, int height) const {
  const size_t input_pixels = static_cast<size_t>(width) * height;
  return box && fit ? static_cast<size_t>(box->width) * box->height : input_pixels;
}

ImageList apply(const Edits& edits, const Color& background, ImageList images, Mode mode, int bits,
                Context& context, const RunOptions& run) {
  if (edits.box) {
    ResizeOptions options = resize_options(edits, *edits.box);
    options.fill = fill_for(background, mode, bits);
    images = context.resize(images, options, run);
  }
  if (edits.sigma) {
    images = context.gaussian_blur(images, {{.sigma = *edits.sigma}}, edits.filter, run);
  }
  if (edits.kernel) {
    images = filter_colors(*edits.kernel, filter_options(edits), images, mode, context, run);
  }
  return images;
}

void check(const Edits& edits) {
  if (edits.sigma && *edits.sigma <= 0) {
    fail(ErrorKind::invalid_argument, "--gaussian needs a sigma above 0");
  }
  if (edits.max_pixels(1, 1) == 0) {
    fail(ErrorKind::invalid_argument, "--fit needs both sides of the box");
  }
  if (edits.max_pixels(1, 1) > Limits().pixels) {
    fail(ErrorKind::invalid_argument, "a picture of that size has more than ", Limits().pixels,
         " pixels");
  }
  Context context({.device = Device::cpu(), .threads = 1});
  if (const auto failure = failure_of([&] { apply(edits, {}, {}, Mode::rgb, 8, context, {}); })) {
    fail(ErrorKind::invalid_argument, failure->cause());
  }
}

}  // namespace pixrush::cli
