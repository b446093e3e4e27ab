#include "pipeline/loader/augment.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <numbers>

#include "ops/warp/warper.hpp"

namespace pixrush {

std::string_view to_string(AugmentKind kind) {
  return std::array{"shear_x",   "shear_y",    "translate_x", "translate_y",
                    "rotate",    "brightness", "saturation",  "contrast",
                    "sharpness", "posterize",  "solarize",    "autocontrast",
                    "equalize",  "hue",        "gray",        "blur"}
      .at(static_cast<size_t>(kind));
}

namespace pipeline {
namespace {

using ops::adjust::Program;
using ops::adjust::StepKind;

constexpr double kRadiansPerDegree = std::numbers::pi / 180;
constexpr double kDegreesPerRadian = 180 / std::numbers::pi;

bool moves_pixels(AugmentKind kind) { return kind <= AugmentKind::rotate; }

// Pillow rounds a rotation's sine and cosine like this, which makes those of right angles exact.
double round_to_15_places(double value) {
  std::array<char, 32> text{};
  const auto [end, error] =
      std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, 15);
  std::from_chars(text.begin(), end, value);
  return value;
}

WarpMatrix rotation_matrix(double degrees, Size row) {
  const double radians = -((degrees < 0 ? degrees + 360 : degrees) * kRadiansPerDegree);
  const double cosine = round_to_15_places(std::cos(radians));
  const double sine = round_to_15_places(std::sin(radians));
  const double x = row.width / 2.0;
  const double y = row.height / 2.0;
  return WarpMatrix::affine(cosine, sine, cosine * -x + sine * -y + x, -sine, cosine,
                            -sine * -x + cosine * -y + y);
}

// Returns the matrix that torchvision gives Pillow. Its shears go through an angle in degrees.
WarpMatrix matrix_of(AugmentStep step, Size row) {
  const auto shear = [&] { return std::atan(step.value) * kDegreesPerRadian * kRadiansPerDegree; };
  switch (step.kind) {
    case AugmentKind::shear_x:
      return WarpMatrix::affine(1, std::tan(shear()), 0, 0, 1, 0);
    case AugmentKind::shear_y:
      return WarpMatrix::affine(1, 0, 0, std::sin(shear()) / std::cos(shear()), 1, 0);
    case AugmentKind::translate_x:
      return WarpMatrix::affine(1, 0, -step.value, 0, 1, 0);
    case AugmentKind::translate_y:
      return WarpMatrix::affine(1, 0, 0, 0, 1, -step.value);
    default:
      return rotation_matrix(step.value, row);
  }
}

void add_warp(Program& program, AugmentStep step, const Image::Facts& row, Resampling filter,
              const std::vector<double>& fill) {
  const Size size{row.view.width, row.view.height};
  // Pillow only rearranges the pixels for these, and so does not premultiply them.
  const bool is_right_angle =
      step.kind == AugmentKind::rotate &&
      (step.value == 0 || (std::abs(step.value) == 90 && size.width == size.height));
  program.add_warp(ops::warp::spec_for(row, matrix_of(step, size), size,
                                       is_right_angle ? Resampling::nearest : filter, fill));
}

void add_adjustment(Program& program, AugmentStep step) {
  switch (step.kind) {
    case AugmentKind::brightness:
      program.add(StepKind::brightness, step.value);
      break;
    case AugmentKind::saturation:
    case AugmentKind::gray:  // Its value is 0.
      program.add(StepKind::saturation, step.value);
      break;
    case AugmentKind::contrast:
      program.add(StepKind::contrast, step.value);
      break;
    case AugmentKind::sharpness:
      program.add_sharpness(step.value);
      break;
    case AugmentKind::posterize:
      program.add(StepKind::posterize, step.value);
      break;
    case AugmentKind::solarize:
      program.add(StepKind::solarize, step.value);
      break;
    case AugmentKind::autocontrast:
      program.add(StepKind::autocontrast);
      break;
    case AugmentKind::equalize:
      program.add(StepKind::equalize);
      break;
    case AugmentKind::hue:
      program.add(StepKind::hue, step.value);
      break;
    default:
      program.add_blur(step.value);
      break;
  }
}

// Returns the transform that applies `first` and then undoes an affine matrix.
RowTransform then_inverse_of(const RowTransform& first, const WarpMatrix& matrix) {
  const auto [a, b, c, d, e, f, g, h] = matrix.coefficients;
  const double determinant = a * e - b * d;
  RowTransform result = first;
  for (size_t column = 0; column < 3; ++column) {
    const double x = first[column] - c * first[6 + column];
    const double y = first[3 + column] - f * first[6 + column];
    result[column] = (e * x - b * y) / determinant;
    result[3 + column] = (a * y - d * x) / determinant;
  }
  return result;
}

}  // namespace

bool has_steps(const Augmentation& augmentation) {
  return augmentation.rand_augment || augmentation.trivial_augment || augmentation.color_jitter ||
         augmentation.random_gray > 0 || augmentation.random_blur || augmentation.random_solarize;
}

Program program_of(std::span<const AugmentStep> steps, const Image::Facts& row,
                   const Augmentation& augmentation, const std::vector<double>& fill) {
  Program program(row.mode, augmentation.rounding);
  for (const AugmentStep step : steps) {
    moves_pixels(step.kind) ? add_warp(program, step, row, augmentation.augment_filter, fill)
                            : add_adjustment(program, step);
  }
  return program;
}

Program mask_program_of(std::span<const AugmentStep> steps, const Image::Facts& row,
                        const std::vector<double>& fill) {
  Program program(row.mode, {});
  for (const AugmentStep step : steps) {
    if (moves_pixels(step.kind)) {
      add_warp(program, step, row, Resampling::nearest, fill);
    }
  }
  return program;
}

RowTransform transform_of(const RowRecord& record, const ops::resize::ResizeSpec& resize) {
  const auto offset = [](const ops::resize::Axis& axis, int in_source, int in_row) {
    return in_row - axis.skipped - (in_source + axis.start) / axis.scale;
  };
  RowTransform transform{1 / resize.horizontal.scale,
                         0,
                         offset(resize.horizontal, record.crop.left, resize.left),
                         0,
                         1 / resize.vertical.scale,
                         offset(resize.vertical, record.crop.top, resize.top),
                         0,
                         0,
                         1};
  if (record.flip) {
    transform = then_inverse_of(transform, WarpMatrix::affine(-1, 0, resize.canvas.width, 0, 1, 0));
  }
  for (const AugmentStep step : record.steps) {
    if (moves_pixels(step.kind)) {
      transform = then_inverse_of(transform, matrix_of(step, resize.canvas));
    }
  }
  return transform;
}

}  // namespace pipeline
}  // namespace pixrush
