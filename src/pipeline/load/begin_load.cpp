// The checks of a load's options, and the rest of what runs on the caller's thread.
#include <cmath>

#include "core/checks.hpp"
#include "core/limits.hpp"
#include "core/views.hpp"
#include "ops/fill.hpp"
#include "pipeline/decode/colors.hpp"
#include "pipeline/load/load.hpp"
#include "pixel/convert.hpp"
#include "runtime/dispatcher.hpp"
#include "runtime/placing.hpp"

namespace pixrush::pipeline {
namespace {

// `limit` is above any value that suits samples from 0 to 1, and well under those for 0 to 255.
void check_per_channel(const char* name, const std::vector<float>& values, bool may_be_zero,
                       float limit, const LoadOptions& options) {
  if (!values.empty() && !is_floating(options.dtype)) {
    fail(ErrorKind::invalid_argument, "a ", name, " needs float16, bfloat16 or float32, and not ",
         to_string(options.dtype));
  }
  if (values.size() > 1 && std::ssize(values) != pixel::channels_of(options.mode)) {
    fail(ErrorKind::invalid_argument, "the ", name, " has ", values.size(),
         " values, which do not suit mode ", to_string(options.mode));
  }
  for (const float value : values) {
    if (!std::isfinite(value) || (value == 0 && !may_be_zero)) {
      fail(ErrorKind::invalid_argument, "the ", name, " cannot be ", value);
    }
    if (std::abs(value) > limit) {
      fail(ErrorKind::invalid_argument, "the ", name, " is ", value,
           ", and samples are scaled to 0 to 1 first; divide the mean and the standard deviation "
           "by 255");
    }
  }
}

void check_geometry(const LoadOptions& options, const Limits& limits) {
  ops::resize::check(ops::resize::resize_options_of(options));
  check_pixels(options.width, options.height, limits);
  if (options.fit == Fit::contain) {
    fail(ErrorKind::invalid_argument,
         "the rows of a load have one size, so its fit cannot be contain; use pad");
  }
  if (options.shorter_side) {
    check_range("the shorter side", *options.shorter_side, 1, std::numeric_limits<int>::max());
    if (options.fit != Fit::cover) {
      fail(ErrorKind::invalid_argument, "a shorter side needs the fit cover, and not ",
           to_string(options.fit));
    }
  }
}

}  // namespace

TensorView shape_of_load(size_t rows, const LoadOptions& options) {
  const auto count = static_cast<std::int64_t>(rows);
  const int channels = pixel::channels_of(options.mode);
  return options.layout == Layout::chw
             ? TensorView{nullptr, {count, channels, options.height, options.width}, options.dtype}
             : TensorView{nullptr, {count, options.height, options.width, channels}, options.dtype};
}

Device check_load(const Runtime& runtime, size_t source_count, const LoadOptions& options) {
  check_geometry(options, runtime.limits);
  if (options.mode > Mode::rgba && options.mode != Mode::index) {
    fail(ErrorKind::invalid_argument, "a load gives rgb, bgr, gray, rgba or index, and not ",
         to_string(options.mode));
  }
  if (options.mode == Mode::index &&
      (options.filter != Resampling::nearest || is_floating(options.dtype))) {
    fail(ErrorKind::invalid_argument,
         "indices cannot be mixed or scaled, so mode index needs the filter nearest, and uint8 or "
         "uint16");
  }
  check_range("the centering", static_cast<int>(options.centering), 0,
              static_cast<int>(Centering::floor));
  if (options.dtype > DType::uint16 && !is_floating(options.dtype)) {
    fail(ErrorKind::invalid_argument,
         "a load gives uint8, uint16, float16, bfloat16 or float32, and not ",
         to_string(options.dtype));
  }
  const bool is_wide = options.dtype == DType::uint16;
  ops::check_fill(options.fill, {.view = {nullptr, 1, 1, pixel::channels_of(options.mode),
                                          is_wide ? DType::uint16 : DType::uint8},
                                 .mode = options.mode,
                                 .bits = is_wide ? 16 : 8,
                                 .warning = {}});
  for (const double level : options.fill) {
    if (level > 0 && level < 1) {
      fail(ErrorKind::invalid_argument, "the fill is ", level,
           ", and is from 0 to 255, unlike the mean; multiply it by 255");
    }
  }
  check_per_channel("mean", options.mean, true, 1, options);
  check_per_channel("standard deviation", options.std, false, 2, options);
  pixel::check_background(options.background, options.mode);
  check_to_srgb(options.to_srgb, options.mode);
  check_none_one_or_each("crops", options.crop.size(), source_count);
  check_none_one_or_each("frames", options.frame.size(), source_count);
  check_none_one_or_each("levels", options.level.size(), source_count);
  check_none_one_or_each("flips", options.flip.size(), source_count);
  as_bytes(shape_of_load(1, options), "a row");
  require_engine(runtime, options.engine, true);
  return detail::resolve(
      options.device.value_or(runtime.has_gpu() ? Device::cuda() : Device::cpu()),
      *runtime.resources);
}

LoadCall begin_load(const Runtime& runtime, size_t source_count, LoadOptions options) {
  gpu::Resources& resources = *runtime.resources;
  const Device device = check_load(runtime, source_count, options);
  const int gpu = resources.device_for(device.is_cuda());
  const gpu::DeviceScope scope(gpu);
  if (const std::optional<TensorView>& out = options.out) {
    const TensorView wanted = shape_of_load(source_count, options);
    if (out->shape != wanted.shape || out->dtype != wanted.dtype) {
      fail(ErrorKind::invalid_argument, "the result is ", shape_of(wanted), ", and its output ",
           shape_of(*out));
    }
    const ImageView bytes = as_bytes(*out, "the output");
    locate_outputs(resources, {&bytes, 1}, 1, device.is_cuda());
  }
  LoadCall call{std::move(options), device};
  call.fence = fence_for_results(resources, gpu, device.is_cuda(), call.options.out.has_value(),
                                 call.options.stream);

  return call;
}

}  // namespace pixrush::pipeline
