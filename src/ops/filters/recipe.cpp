#include "ops/filters/recipe.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"

namespace pixrush::ops::filters {
namespace {

constexpr size_t kLongestSide = 65535;
constexpr size_t kMaxWeights = size_t{2048} * 2048;

void check_size(size_t width, size_t height, size_t index) {
  if (width > kLongestSide || height > kLongestSide) {
    fail(ErrorKind::too_large, "kernel ", index, " is ", width, " x ", height,
         ", and a side has at most ", kLongestSide, " weights");
  }
}

void check_weights(const std::vector<float>& weights, size_t index) {
  if (weights.empty()) {
    fail(ErrorKind::invalid_argument, "kernel ", index, " has no weights");
  }
  for (const float weight : weights) {
    if (!std::isfinite(weight)) {
      fail(ErrorKind::invalid_argument, "kernel ", index, " has the weight ", weight);
    }
  }
}

struct Extremes {
  double largest = 0;   // In size.
  double positive = 0;  // The sum of those.
  double negative = 0;  // Likewise, without its sign.

  void add(double value) {
    largest = std::max(largest, std::abs(value));
    (value < 0 ? negative : positive) += std::abs(value);
  }
  [[nodiscard]] double larger_side() const { return std::max(positive, negative); }
};

Extremes extremes_of(std::span<const float> weights) {
  Extremes extremes;
  for (const float weight : weights) {
    extremes.add(weight);
  }
  return extremes;
}

// Each carries its error to the next, so that their sum is kept.
void round_weights(std::span<float> weights, double unit) {
  double carried = 0;
  for (float& weight : weights) {
    const double wanted = weight / unit + carried;
    weight = static_cast<float>(std::rint(wanted));
    carried = wanted - weight;
  }
}

// Rounds them to the finest power of two that keeps sums of bytes exact, unless that might move a
// result, which is `gain` times a sum, by over half a level. Returns that unit, or 0.
double make_whole(std::span<float> weights, double gain) {
  constexpr double kLargestSum = ((1 << 24) - 1) / 255.0;
  constexpr int kMaxBits = 40;
  const Extremes given = extremes_of(weights);
  const double room =
      std::min((kLargestWholeWeight - 1) / given.largest, kLargestSum / given.larger_side());
  const double unit = std::ldexp(1, -std::clamp(std::ilogb(room), 0, kMaxBits));
  std::vector<float> whole(weights.begin(), weights.end());
  round_weights(whole, unit);
  Extremes errors;
  for (size_t i = 0; i < weights.size(); ++i) {
    errors.add(whole[i] * unit - weights[i]);
  }
  const Extremes made = extremes_of(whole);
  if (made.largest > kLargestWholeWeight || made.larger_side() > kLargestSum ||
      255 * errors.larger_side() * gain > 0.5) {
    return 0;
  }
  std::ranges::copy(whole, weights.begin());
  return unit;
}

Setting setting_for(size_t width, size_t height, bool is_separable, const FilterOptions& options,
                    const ImageView& image) {
  const float border_value = with_sample_type(image.dtype, [&]<class Sample>(Sample) {
    return to_float(from_float<Sample>(options.border_value));
  });
  return {.width = static_cast<int>(width),
          .height = static_cast<int>(height),
          .channels = image.channels,
          .from = image.dtype,
          .to = options.dtype.value_or(image.dtype),
          .border = options.border,
          .border_value = options.border == Border::constant ? border_value : 0,
          .scale = options.scale,
          .offset = options.offset,
          .sample_bytes = static_cast<u8>(size_of(image.dtype)),
          .is_separable = is_separable,
          .truncates = false};
}

Recipe choose_arithmetic(const Setting& given, std::vector<float> weights, Precision precision) {
  Recipe recipe{given, Arithmetic::floats, std::move(weights), false};
  Setting& setting = recipe.setting;
  const std::span first =
      std::span(recipe.weights).first(setting.is_separable ? setting.width : recipe.weights.size());
  const Extremes across = extremes_of(first);
  const Extremes down = setting.is_separable ? extremes_of(recipe.down()) : Extremes{1, 1, 0};
  const double gain = std::abs(setting.scale) * (down.positive + down.negative);
  constexpr double kOne = 1 + 1e-6;  // The sum of weights that were normalised as floats.
  recipe.is_average =
      across.negative + down.negative == 0 && across.positive * gain <= kOne && setting.offset <= 0;
  if (setting.from == DType::uint8 && setting.to == DType::uint8) {
    if (const double unit = make_whole(first, gain); unit != 0) {
      recipe.arithmetic = Arithmetic::whole_weights;
      setting.scale = static_cast<float>(setting.scale * unit);
    }
  } else if (setting.from == DType::float16 && setting.to == DType::float16 &&
             precision == Precision::fast) {
    recipe.arithmetic = Arithmetic::any_order;
  }
  return recipe;
}

// One direction of a Gaussian.
struct Bell {
  double sigma;
  int size;

  // OpenCV cuts it off at three sigmas on bytes, and otherwise at four.
  [[nodiscard]] double size_on(DType dtype) const {
    const double rounded = std::rint(sigma * (dtype == DType::uint8 ? 6 : 8) + 1);
    return size > 0 ? size : 2 * std::floor(rounded / 2) + 1;
  }
};

std::array<Bell, 2> bells_of(const Gaussian& kernel) {
  const double sigma_down = kernel.sigma_down.value_or(0);
  return {{{kernel.sigma, kernel.size},
           {sigma_down == 0 ? kernel.sigma : sigma_down, kernel.size_down.value_or(kernel.size)}}};
}

// From the outermost weight to the centre.
std::vector<double> left_half(const Bell& bell, DType dtype) {
  const auto size = static_cast<int>(bell.size_on(dtype));
  const int centre = size / 2;
  constexpr std::array<std::array<double, 5>, 5> kTables{
      {{1}, {1, 2}, {1, 4, 6}, {2, 7, 14, 18}, {4, 13, 30, 51, 60}}};
  const double sigma = bell.sigma > 0 ? bell.sigma : 0.15 * size + 0.35;
  std::vector<double> weights(centre + 1, 1);
  for (int i = 0; i <= centre; ++i) {
    if (bell.sigma == 0 && centre < std::ssize(kTables)) {
      weights[i] = kTables.at(centre).at(i);
    } else if (i < centre) {
      weights[i] = std::exp(-0.5 / (sigma * sigma) * (centre - i) * (centre - i));
    }
  }
  const double sum = 2 * std::accumulate(weights.begin(), weights.end() - 1, 0.0) + weights.back();
  for (double& weight : weights) {
    weight /= sum;
  }
  return weights;
}

// With `bits`, as OpenCV rounds them: inward, and the centre takes what is left.
void add_weights(std::vector<float>& weights, std::vector<double> half, int bits) {
  if (bits > 0) {
    double carried = 0;
    half.back() = 1 << bits;
    for (double& weight : std::span(half).first(half.size() - 1)) {
      const double wanted = std::ldexp(weight, bits) + carried;
      weight = std::rint(wanted);
      carried = wanted - weight;
      half.back() -= 2 * weight;
    }
  }
  weights.insert(weights.end(), half.begin(), half.end());
  weights.insert(weights.end(), half.rbegin() + 1, half.rend());
}

}  // namespace

void check(const FilterOptions& options) {
  if (!std::isfinite(options.scale) || !std::isfinite(options.offset)) {
    fail(ErrorKind::invalid_argument, "the scale is ", options.scale, " and the offset ",
         options.offset, "; both must be finite");
  }
}

void check(const Kernel& kernel, size_t index) {
  const size_t count = static_cast<size_t>(kernel.width) * kernel.height;
  if (kernel.width < 1 || kernel.height < 1 || kernel.weights.size() != count) {
    fail(ErrorKind::invalid_argument, "kernel ", index, " is ", kernel.width, " x ", kernel.height,
         ", and has ", kernel.weights.size(), " weights");
  }
  check_size(kernel.width, kernel.height, index);
  if (count > kMaxWeights) {
    fail(ErrorKind::too_large, "kernel ", index, " has ", count, " weights, and the most is ",
         kMaxWeights);
  }
  check_weights(kernel.weights, index);
}

void check(const SeparableKernel& kernel, size_t index) {
  check_size(kernel.across.size(), kernel.down.size(), index);
  check_weights(kernel.across, index);
  check_weights(kernel.down, index);
}

void check(const Gaussian& kernel, size_t index) {
  for (const Bell& bell : bells_of(kernel)) {
    if (!std::isfinite(bell.sigma) || bell.sigma < 0) {
      fail(ErrorKind::invalid_argument, "kernel ", index, " has the sigma ", bell.sigma);
    }
    if (bell.size < 0 || (bell.size > 0 && bell.size % 2 == 0)) {
      fail(ErrorKind::invalid_argument, "kernel ", index, " has the size ", bell.size,
           ", which must be odd and positive");
    }
    if (bell.size == 0 && bell.sigma == 0) {
      fail(ErrorKind::invalid_argument, "kernel ", index, " needs a sigma or a size");
    }
    if (const double size = bell.size_on(DType::float32); size > kLongestSide) {
      fail(ErrorKind::too_large, "kernel ", index, " has the size ", size,
           bell.size == 0 ? " by its sigma" : "", ", and the most is ", kLongestSide);
    }
  }
}

Recipe recipe_for(const Kernel& kernel, const FilterOptions& options, const ImageView& image) {
  return choose_arithmetic(setting_for(kernel.width, kernel.height, false, options, image),
                           kernel.weights, options.precision);
}

Recipe recipe_for(const SeparableKernel& kernel, const FilterOptions& options,
                  const ImageView& image) {
  std::vector<float> weights = kernel.across;
  weights.insert(weights.end(), kernel.down.begin(), kernel.down.end());
  return choose_arithmetic(
      setting_for(kernel.across.size(), kernel.down.size(), true, options, image),
      std::move(weights), options.precision);
}

Recipe recipe_for(const Gaussian& kernel, const FilterOptions& options, const ImageView& image) {
  const DType dtype = image.dtype;
  const bool is_exact = dtype <= DType::uint16 && options.dtype.value_or(dtype) == dtype &&
                        options.scale == 1 && options.offset == 0;
  const int bits = is_exact ? static_cast<int>(8 * size_of(dtype)) : 0;
  const auto [across, down] = bells_of(kernel);
  std::vector<float> weights;
  add_weights(weights, left_half(across, dtype), bits);
  const size_t width = weights.size();
  add_weights(weights, left_half(down, dtype), bits);
  Setting setting = setting_for(width, weights.size() - width, true, options, image);
  if (!is_exact) {
    return choose_arithmetic(setting, std::move(weights), options.precision);
  }
  if (dtype == DType::uint16) {
    return {setting, Arithmetic::wide_integers, std::move(weights), true};
  }
  // No sum reaches 2^24, so floats give (sum + 2^15) >> 16.
  setting.scale = 0x1p-16F;
  setting.offset = 0.5F;
  setting.truncates = true;
  return {setting, Arithmetic::whole_weights, std::move(weights), true};
}

}  // namespace pixrush::ops::filters
