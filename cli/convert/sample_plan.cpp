#include "cli/convert/sample_plan.hpp"

#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

bool is_unsigned(const pixel::SampleFormat& samples) {
  return samples.number == pixel::Number::unsigned_integer;
}

std::optional<DType> type_in_output(const pixel::SampleFormat& samples,
                                    const OutputSettings& settings) {
  if (settings.decode.mode != Mode::native || settings.dtype || settings.decode.to_srgb) {
    return std::nullopt;
  }
  // The picture of these samples has all their information, and means the same in any output.
  const bool fits_picture = is_unsigned(samples) && samples.bits <= 16;
  const bool needs_its_tags = samples.is_white_zero || samples.is_premultiplied;
  const FormatHandler* handler = settings.handler();
  if (handler == nullptr) {
    const bool is_picture_better = needs_its_tags && fits_picture && samples.extra_channels == 0;
    return is_picture_better || settings.edits.any() ? std::nullopt
                                                     : std::optional(samples.dtype());
  }
  const DType dtype = samples.dtype() == DType::float64 ? DType::float32 : samples.dtype();
  const bool is_held = dtype <= handler->widest_type && samples.extra_channels == 0;
  return is_held && !fits_picture && !needs_its_tags && !settings.edits.any() ? std::optional(dtype)
                                                                              : std::nullopt;
}

void warn_of_picture(const pixel::SampleFormat& samples, const OutputSettings& settings,
                     Warnings& warnings) {
  if (samples.extra_channels > 0 && settings.decode.mode == Mode::native) {
    warnings.add_loss(concat("only the first ", pixel::channels_of(samples.mode), " of ",
                             samples.channels(), " bands are kept"));
  }
  if (samples.is_premultiplied) {
    warnings.add_silent_loss("the colours are divided by alpha");
  }
  if (samples.number == pixel::Number::floating) {
    warnings.add_loss("the floating-point samples from 0 to 1 become integers");
    return;
  }
  if (!is_unsigned(samples)) {
    warnings.add_loss("the signed samples are shifted up by half their range");
  }
  if (samples.bits > 16 && !settings.dtype) {
    warnings.add_loss(concat("the samples of ", samples.bits, " bits lose all but the top 16"));
  }
}

}  // namespace

std::optional<DType> plan_samples(const pixel::SampleFormat& samples,
                                  const OutputSettings& settings, Warnings& warnings) {
  const std::optional<DType> dtype = type_in_output(samples, settings);
  if (!dtype) {
    warn_of_picture(samples, settings, warnings);
    return dtype;
  }
  if (dtype != samples.dtype()) {
    warnings.add_loss("the samples of 64 bits are rounded to float32");
  }
  if (samples.is_white_zero) {
    warnings.add_loss("the array has the stored samples, in which zero is white");
  }
  if (samples.is_premultiplied) {
    warnings.add_loss("the array has the stored samples, whose colours are multiplied by alpha");
  }
  return dtype;
}

}  // namespace pixrush::cli
