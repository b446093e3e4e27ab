#include "ops/warp/warper.hpp"

#include <algorithm>
#include <map>

#include "core/checks.hpp"
#include "ops/fill.hpp"
#include "ops/warp/sampler.hpp"
#include "pixel/convert.hpp"

namespace pixrush::ops::warp {
namespace {

// Pillow's coordinates in fixed point have 16 bits on either side of the point.
constexpr double kFixedOne = 1 << 16;
constexpr double kFixedLimit = 1 << 15;

double to_fixed(double value) { return std::floor(value * kFixedOne + 0.5) / kFixedOne; }

bool fits_fixed_point(const double (&m)[8], Size result) {
  const auto fits = [&](double x, double y) {
    return std::abs(x * m[0] + y * m[1] + m[2]) < kFixedLimit &&
           std::abs(x * m[3] + y * m[4] + m[5]) < kFixedLimit;
  };
  return fits(0, 0) && fits(result.width, 0) && fits(0, result.height) &&
         fits(result.width, result.height);
}

// For an affine `nearest`, Pillow steps from pixel to pixel. It does so in fixed point if the
// coordinates fit and the matrix does more than scale and shift. Sums in fixed point are exact as
// doubles, so the plain formula then gives the same points.
void step_as_pillow(Spec& spec, Size result) {
  double(&m)[8] = spec.matrix;
  const bool only_scales = m[1] == 0 && m[3] == 0;
  const bool is_fixed_point =
      fits_fixed_point(m, result) &&
      (!only_scales || std::ranges::all_of(m, [](double a) { return to_fixed(a / 2) == a / 2; }));
  for (double* row : {&m[0], &m[3]}) {
    if (is_fixed_point) {
      const double first = to_fixed(row[2] + row[0] * 0.5 + row[1] * 0.5);
      row[0] = to_fixed(row[0]);
      row[1] = to_fixed(row[1]);
      row[2] = first - row[0] * 0.5 - row[1] * 0.5;
    } else {
      row[2] = row[2] + row[1] * 0.5 + row[0] * 0.5;
    }
  }
  spec.mapping = is_fixed_point ? Mapping::affine : Mapping::running_sum;
}

void check_matrix(const WarpMatrix& matrix) {
  for (const double coefficient : matrix.coefficients) {
    if (!std::isfinite(coefficient)) {
      fail(ErrorKind::invalid_argument, "the matrix holds ", coefficient);
    }
  }
  if (!matrix.is_perspective && (matrix.coefficients[6] != 0 || matrix.coefficients[7] != 0)) {
    fail(ErrorKind::invalid_argument, "the matrix is affine, so its g and h must be 0");
  }
}

template <class Samples, int kTaps>
PIXRUSH_VECTORIZED void warp_band(WarpJob job, gpu::Workspace scratch, int top, int bottom) {
  for (int y = top; y < bottom; ++y) {
    warp_run<Samples, kTaps>(job, job.in.resolve(scratch, 0), job.out.resolve(scratch, 0), 0,
                             job.out.width, y);
  }
}

}  // namespace

void check_filter(Resampling filter) {
  check_range("the filter", static_cast<int>(filter), 0, static_cast<int>(Resampling::lanczos));
  if (filter == Resampling::box || filter == Resampling::lanczos) {
    fail(ErrorKind::invalid_argument, "a warp's filter is nearest, bilinear or bicubic, and not ",
         to_string(filter));
  }
}

Spec spec_for(const Image::Facts& image, const WarpMatrix& matrix, Size result, Resampling filter,
              const std::vector<double>& fill) {
  check_matrix(matrix);
  check_fill(fill, image);
  const ImageView& view = image.view;
  const bool is_nearest = filter == Resampling::nearest;
  const bool is_bytes = view.dtype == DType::uint8 && image.bits == 8;
  const u8 taps = filter == Resampling::bicubic ? 4 : 2;
  Spec spec{.matrix = {},
            .fill = {},
            .max_value = max_mixed_value(view.dtype, image.bits),
            .dtype = view.dtype,
            .mapping = matrix.is_perspective ? Mapping::perspective : Mapping::affine,
            .variant = {static_cast<u8>(is_bytes ? view.channels : 0), is_nearest ? u8{1} : taps},
            .channels = static_cast<u8>(view.channels),
            .sample_bytes = static_cast<u8>(size_of(view.dtype)),
            .premultiplies = pixel::has_alpha(image.mode) && !is_nearest};
  std::ranges::copy(matrix.coefficients, spec.matrix);
  std::ranges::copy(fill_bits(fill, image), spec.fill);
  // Pillow fills while its colours are premultiplied.
  for (int c = 0; c < view.channels - 1 && is_bytes && spec.premultiplies; ++c) {
    spec.fill[c] = unpremultiplied(spec.fill[c], spec.fill[view.channels - 1]);
  }
  if (is_nearest && !matrix.is_perspective) {
    step_as_pillow(spec, result);
  }
  return spec;
}

void warp_rows(const WarpJob& job, gpu::Workspace scratch, int top, int bottom) {
  with_variant(job.spec.variant, [&](auto samples, auto taps) {
    warp_band<decltype(samples), decltype(taps)::value>(job, scratch, top, bottom);
  });
}

void add_launches(std::span<const WarpJob> jobs, size_t repeats, gpu::LaunchPlan& launches) {
  std::map<Variant, std::vector<WarpJob>> groups;
  for (const WarpJob& job : jobs) {
    groups[job.spec.variant].push_back(job);
  }
  const auto blocks_of = [](const WarpJob& job) {
    return divide_up<size_t>(job.out.width, kTileWidth) *
           divide_up<size_t>(job.out.height, kTileHeight);
  };
  for (const auto& [variant, group] : groups) {
    launches.then(
        std::bind_front(warp_tiles, launches.batch_params(group, blocks_of, repeats), variant));
  }
}

Warper::Warper(const ImageList& images, const std::vector<WarpMatrix>& matrices,
               const WarpOptions& options)
    : images_(&images), options_(&options), specs_(images.size()) {
  check_one_or_each("matrices", matrices.size(), images.size());
  check_filter(options.filter);
  check_range("the width", options.width.value_or(1), 1, std::numeric_limits<int>::max());
  check_range("the height", options.height.value_or(1), 1, std::numeric_limits<int>::max());
  for (const size_t i : present_indices(images)) {
    const Image& image = images.at(i);
    if (const auto misfit = failure_of([&] {
          specs_[i] = spec_for(image.facts(), entry_for_image(matrices, i),
                               size_of_result(image.view()), options.filter, options.fill);
        })) {
      throw Error(*misfit, i, concat("image ", i));
    }
  }
}

Size Warper::size_of_result(const ImageView& image) const {
  return {options_->width.value_or(image.width), options_->height.value_or(image.height)};
}

WarpJob Warper::job_of(const Operands& operands, size_t index) const {
  return {ref_of(operands.in[index], operands.stack.in_stride_bytes()),
          ref_of(operands.out[index], operands.stack.out_stride_bytes()), specs_[index]};
}

void Warper::run_on_cpu(const Operands& operands, const Host& host) const {
  host.for_each_band(operands.out, 1, [&](const Band& band) {
    warp_rows(job_of(operands, band.image), {}, band.top, band.bottom);
  });
}

void Warper::plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const {
  std::vector<WarpJob> jobs;
  for (size_t i = range.first; i < range.end; ++i) {
    if (images_->ok(i)) {
      jobs.push_back(job_of(operands, i));
    }
  }
  add_launches(jobs, operands.stack.count, launches);
}

}  // namespace pixrush::ops::warp
