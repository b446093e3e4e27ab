#include "ops/filters/spec.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"

namespace pixrush::ops::filters {
namespace {

constexpr size_t kMaxSide = 65535;
constexpr size_t kMaxWeights = size_t{2048} * 2048;

void check_size(size_t width, size_t height, size_t index) {
  if (width > kMaxSide || height > kMaxSide) {
    fail(ErrorKind::too_large, "kernel ", index, " is ", width, " x ", height,
         ", and a side has at most ", kMaxSide, " weights");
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

struct WeightStats {
  double max_magnitude = 0;
  double positive = 0;  // The sum of the positive values.
  double negative = 0;  // The magnitude of the sum of the negative values.

  void add(double value) {
    max_magnitude = std::max(max_magnitude, std::abs(value));
    (value < 0 ? negative : positive) += std::abs(value);
  }
  [[nodiscard]] double max_sum() const { return std::max(positive, negative); }
};

WeightStats stats_of(std::span<const float> weights) {
  WeightStats stats;
  for (const float weight : weights) {
    stats.add(weight);
  }
  return stats;
}

// Rounds the weights to whole units. Error diffusion to the next weight preserves their sum.
void round_weights(std::span<float> weights, double unit) {
  double error = 0;
  for (float& weight : weights) {
    const double exact = weight / unit + error;
    weight = static_cast<float>(std::rint(exact));
    error = exact - weight;
  }
}

// Quantises the weights to the smallest power-of-two unit that keeps sums of bytes exact, and
// returns that unit. Returns 0 and changes nothing if a result, which is `gain` times a sum, might
// move by over half a level.
double quantize(std::span<float> weights, double gain) {
  constexpr double kMaxSum = ((1 << 24) - 1) / 255.0;
  constexpr int kMaxBits = 40;
  const WeightStats given = stats_of(weights);
  const double max_scale =
      std::min((kMaxIntegerWeight - 1) / given.max_magnitude, kMaxSum / given.max_sum());
  const double unit = std::ldexp(1, -std::clamp(std::ilogb(max_scale), 0, kMaxBits));
  std::vector<float> quantized(weights.begin(), weights.end());
  round_weights(quantized, unit);
  WeightStats errors;
  for (size_t i = 0; i < weights.size(); ++i) {
    errors.add(quantized[i] * unit - weights[i]);
  }
  const WeightStats rounded = stats_of(quantized);
  if (rounded.max_magnitude > kMaxIntegerWeight || rounded.max_sum() > kMaxSum ||
      255 * errors.max_sum() * gain > 0.5) {
    return 0;
  }
  std::ranges::copy(quantized, weights.begin());
  return unit;
}

FilterParams params_for(size_t width, size_t height, bool is_separable,
                        const FilterOptions& options, const ImageView& image) {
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

FilterSpec choose_arithmetic(const FilterParams& given, std::vector<float> weights,
                             Precision precision) {
  FilterSpec spec{given, Arithmetic::floats, std::move(weights), false};
  FilterParams& params = spec.params;
  const std::span first =
      std::span(spec.weights).first(params.is_separable ? params.width : spec.weights.size());
  const WeightStats horizontal = stats_of(first);
  const WeightStats vertical =
      params.is_separable ? stats_of(spec.vertical()) : WeightStats{1, 1, 0};
  const double gain = std::abs(params.scale) * (vertical.positive + vertical.negative);
  constexpr double kOne = 1 + 1e-6;  // This allows for weights that were normalised as floats.
  spec.is_average = horizontal.negative + vertical.negative == 0 &&
                    horizontal.positive * gain <= kOne && params.offset <= 0;
  if (params.from == DType::uint8 && params.to == DType::uint8) {
    if (const double unit = quantize(first, gain); unit != 0) {
      spec.arithmetic = Arithmetic::integer_weights;
      params.scale = static_cast<float>(params.scale * unit);
    }
  } else if (params.from == DType::float16 && params.to == DType::float16 &&
             precision == Precision::fast) {
    spec.arithmetic = Arithmetic::fast_halves;
  }
  return spec;
}

// A Gaussian kernel along one axis.
struct GaussianAxis {
  double sigma;
  int size;

  // OpenCV truncates the Gaussian at three sigmas for bytes, and otherwise at four.
  [[nodiscard]] double size_for(DType dtype) const {
    const double rounded = std::rint(sigma * (dtype == DType::uint8 ? 6 : 8) + 1);
    return size > 0 ? size : 2 * std::floor(rounded / 2) + 1;
  }
};

std::array<GaussianAxis, 2> axes_of(const Gaussian& kernel) {
  const double sigma_down = kernel.sigma_down.value_or(0);
  return {{{kernel.sigma, kernel.size},
           {sigma_down == 0 ? kernel.sigma : sigma_down, kernel.size_down.value_or(kernel.size)}}};
}

// Returns the normalised weights from the outermost to the centre.
std::vector<double> left_half(const GaussianAxis& axis, DType dtype) {
  const auto size = static_cast<int>(axis.size_for(dtype));
  const int centre = size / 2;
  constexpr std::array<std::array<double, 5>, 5> kSmallGaussians{
      {{1}, {1, 2}, {1, 4, 6}, {2, 7, 14, 18}, {4, 13, 30, 51, 60}}};
  const double sigma = axis.sigma > 0 ? axis.sigma : 0.15 * size + 0.35;
  std::vector<double> weights(centre + 1, 1);
  for (int i = 0; i <= centre; ++i) {
    if (axis.sigma == 0 && centre < std::ssize(kSmallGaussians)) {
      weights[i] = kSmallGaussians.at(centre).at(i);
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

// Appends the symmetric kernel. If `bits` is positive, the weights are rounded to fixed point as in
// OpenCV: from the outside inward, with the remainder going to the centre.
void add_weights(std::vector<float>& weights, std::vector<double> half, int bits) {
  if (bits > 0) {
    double error = 0;
    half.back() = 1 << bits;
    for (double& weight : std::span(half).first(half.size() - 1)) {
      const double exact = std::ldexp(weight, bits) + error;
      weight = std::rint(exact);
      error = exact - weight;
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
  for (const GaussianAxis& axis : axes_of(kernel)) {
    if (!std::isfinite(axis.sigma) || axis.sigma < 0) {
      fail(ErrorKind::invalid_argument, "kernel ", index, " has the sigma ", axis.sigma);
    }
    if (axis.size < 0 || (axis.size > 0 && axis.size % 2 == 0)) {
      fail(ErrorKind::invalid_argument, "kernel ", index, " has the size ", axis.size,
           ", which must be odd and positive");
    }
    if (axis.size == 0 && axis.sigma == 0) {
      fail(ErrorKind::invalid_argument, "kernel ", index, " needs a sigma or a size");
    }
    if (const double size = axis.size_for(DType::float32); size > kMaxSide) {
      fail(ErrorKind::too_large, "kernel ", index, " has the size ", size,
           axis.size == 0 ? " by its sigma" : "", ", and the most is ", kMaxSide);
    }
  }
}

FilterSpec spec_for(const Kernel& kernel, const FilterOptions& options, const ImageView& image) {
  return choose_arithmetic(params_for(kernel.width, kernel.height, false, options, image),
                           kernel.weights, options.precision);
}

FilterSpec spec_for(const SeparableKernel& kernel, const FilterOptions& options,
                    const ImageView& image) {
  std::vector<float> weights = kernel.across;
  weights.insert(weights.end(), kernel.down.begin(), kernel.down.end());
  return choose_arithmetic(
      params_for(kernel.across.size(), kernel.down.size(), true, options, image),
      std::move(weights), options.precision);
}

FilterSpec spec_for(const Gaussian& kernel, const FilterOptions& options, const ImageView& image) {
  const DType dtype = image.dtype;
  const bool is_exact = dtype <= DType::uint16 && options.dtype.value_or(dtype) == dtype &&
                        options.scale == 1 && options.offset == 0;
  const int bits = is_exact ? static_cast<int>(8 * size_of(dtype)) : 0;
  const auto [horizontal, vertical] = axes_of(kernel);
  std::vector<float> weights;
  add_weights(weights, left_half(horizontal, dtype), bits);
  const size_t width = weights.size();
  add_weights(weights, left_half(vertical, dtype), bits);
  FilterParams params = params_for(width, weights.size() - width, true, options, image);
  if (!is_exact) {
    return choose_arithmetic(params, std::move(weights), options.precision);
  }
  if (dtype == DType::uint16) {
    return {params, Arithmetic::wide_integers, std::move(weights), true};
  }
  // No sum reaches 2^24, so floats give (sum + 2^15) >> 16.
  params.scale = 0x1p-16F;
  params.offset = 0.5F;
  params.truncates = true;
  return {params, Arithmetic::integer_weights, std::move(weights), true};
}

}  // namespace pixrush::ops::filters
