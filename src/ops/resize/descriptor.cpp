#include <array>

#include "ops/resize/cpu.hpp"
#include "ops/resize/operators.hpp"

namespace pixrush::ops::resize {
namespace {

constexpr TaskSpec kTask{"resize",
                         TaskKind::operate,
                         {4.9e-6, 0.34e-6, 2.9e-11, 1.3e-10, 1e-9},
                         {6.1e-6, 0.05e-6, 7.6e-14, 3.5e-13}};

Resampling filter_of(const Job& job) { return job.filter.value_or(ResizeOptions{}.filter); }

}  // namespace

Work resize_work(const ImageView& image, Size result, Resampling filter) {
  const double support = std::array{0, 1, 2, 4, 6}.at(static_cast<size_t>(filter));
  const auto taps = [&](double from, double to) {
    return from == to ? 1 : std::max(support * std::max(from / to, 1.0), 1.0);
  };
  const ImageView output{nullptr, result.width, result.height, image.channels, image.dtype};
  const double row_samples = 1.0 * result.width * image.channels;
  const double taps_x = taps(image.width, result.width);
  const double taps_y = taps(image.height, result.height);
  const int min_rows = min_band_rows(image.channels, filter, 1.0 * image.width / result.width,
                                     1.0 * image.height / result.height);
  return {.task = &kTask,
          .samples = samples_in(image) + samples_in(output),
          .extra = row_samples * (image.height * taps_x + result.height * taps_y),
          .serial = result.width * taps_x + result.height * taps_y,  // Computing the coefficients.
          .in_bytes = bytes_in(image),
          .out_bytes = bytes_in(output),
          .parallelism =
              max_bands(std::max(bytes_in(image), bytes_in(output)), result.height, min_rows),
          .steps = 2};
}

Work load_row_work(const ImageView& image, const ImageView& row, Resampling filter) {
  constexpr double kNormalizingTaps = 8;  // Normalising a sample takes as long as this many taps.
  Work work = resize_work(image, {row.width, row.height}, filter);
  work.extra += kNormalizingTaps * samples_in(row);
  work.out_bytes = bytes_in(row);
  return work;
}

constinit const OperatorDescriptor kResize = {
    .kind = OperationKind::resize,
    .name = "resize",
    .task = &kTask,
    .work =
        [](const Job& job, const ImageView& image) {
          return resize_work(image, job.result_size, filter_of(job));
        },
    .call =
        [](const SampleCall& sample, const RunOptions& run) {
          const auto [width, height] = sample.job->result_size;
          sample.context->resize(sample.images,
                                 {width, height, Fit::stretch, filter_of(*sample.job)}, run);
        },
    .result =
        [](const Job& job, const ImageView& image) {
          return ImageView{nullptr, job.result_size.width, job.result_size.height, image.channels,
                           image.dtype};
        },
    .calibration_jobs =
        [] {
          return std::vector<Job>{{.result_size = {224, 224}},
                                  {.result_size = {48, 48}, .filter = Resampling::bilinear}};
        },
    .needs_result_size = true};

}  // namespace pixrush::ops::resize
