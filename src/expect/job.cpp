#include "expect/job.hpp"

#include <algorithm>
#include <limits>

#include "core/checks.hpp"
#include "ops/pyramid/step.hpp"
#include "pixrush/features.hpp"
#include "pixrush/pyramids.hpp"

namespace pixrush::expect {
namespace {

constexpr int kUsualQuality = 90;  // Of the files that users have.

bool reads_files(const Job& job) { return job.operation <= OperationKind::load; }

Work work_on(const Job& job, const Subject& subject) {
  using enum OperationKind;
  const ImageView& pixels = subject.pixels;
  const int levels = ops::pyramid::all_levels(std::max(pixels.width, pixels.height));
  switch (job.operation) {
    case decode:
    case load:
      return subject.decoding;
    case encode:
      return Encoder(format_of(job), encode_options_of(job)).work_for(pixels);
    case upload:
    case download:
      return transferring(pixels);
    case resize:
      return resizing(pixels, job.result_size, filter_of(job));
    case convert_color:
      return converting(pixels, result_of(job, pixels).channels);
    case filter2d:
    case separable:
    case gaussian_blur:
      return filtering(pixels, {job.kernel_size, job.kernel_size}, job.operation != filter2d);
    case compare:
      return comparing(pixels);
    case pyr_down:
    case pyr_up:
      return stepping(pixels, job.operation == pyr_up);
    case gaussian_pyramid:
    case laplacian_pyramid:
      return building_pyramid(pixels, levels, job.operation == laplacian_pyramid);
    case collapse: {
      const DType differences = ops::pyramid::signed_type(pixels.dtype);
      return collapsing({nullptr, pixels.width, pixels.height, pixels.channels, differences},
                        levels);
    }
    case blend:
      return blending(pixels, BlendOptions{}.bands, 1.0 * pixels.packed_bytes() / count_of(job));
    case corners:
      return finding_corners(pixels, job.points);
    case track:
      break;
  }
  return tracking(pixels, job.points, TrackOptions{}.window, TrackOptions{}.levels);
}

}  // namespace

void check(const Job& job) {
  constexpr int kMax = std::numeric_limits<int>::max() / 2;
  if (job.files.empty()) {
    if (job.size == Size{}) {
      fail(ErrorKind::invalid_argument, "a job needs files or a size");
    }
    check_range("the width", job.size.width, 1, kMax);
    check_range("the height", job.size.height, 1, kMax);
    check_range("the number of channels", job.channels, 1, 4);
  } else if (job.size != Size{}) {
    fail(ErrorKind::invalid_argument, "a job has files or a size, and not both");
  }
  if (job.dtype > DType::float32) {
    fail(ErrorKind::invalid_argument, "only a tensor can be of ",
         to_string(job.dtype.value_or(DType::uint8)));
  }
  if (job.count == 0) {
    fail(ErrorKind::invalid_argument, "a job has at least one image");
  }
  if (job.operation == OperationKind::resize || job.operation == OperationKind::load) {
    if (job.result_size == Size{}) {
      fail(ErrorKind::invalid_argument, to_string(job.operation), " needs the size of its result");
    }
    check_range("the result's width", job.result_size.width, 1, kMax);
    check_range("the result's height", job.result_size.height, 1, kMax);
  }
  check_range("the quality", job.quality.value_or(1), 1, 100);
  check_range("the kernel's side", job.kernel_size, 1, kMax);
  check_range("the number of points", job.points, 1, kMax);
  if (job.operation == OperationKind::encode && job.kind == FileKind::jpeg_arithmetic) {
    fail(ErrorKind::invalid_argument, "pixrush writes no arithmetic JPEG");
  }
  const bool is_on_gpu = job.memory == MemoryKind::device;
  if (is_on_gpu && (reads_files(job) || job.operation == OperationKind::upload)) {
    fail(ErrorKind::invalid_argument, to_string(job.operation),
         " reads the host's memory, and its input is on the GPU");
  }
  if (job.operation == OperationKind::download && job.memory && !is_on_gpu) {
    fail(ErrorKind::invalid_argument,
         "download reads the GPU's memory, and its input is on the host");
  }
}

Subject described(const Job& job) {
  // The type of a load is that of its tensor.
  const ImageView pixels{
      nullptr, job.size.width, job.size.height, job.channels,
      job.operation == OperationKind::load ? DType::uint8 : job.dtype.value_or(DType::uint8)};
  return {pixels, decoding(job.kind, job.quality.value_or(kUsualQuality), pixels)};
}

size_t count_of(const Job& job) {
  return job.count.value_or(std::max<size_t>(job.files.size(), 1));
}

MemoryKind memory_of(const Job& job, bool has_gpu) {
  const bool is_on_gpu = job.operation == OperationKind::download ||
                         (has_gpu && !reads_files(job) && job.operation != OperationKind::upload);
  return job.memory.value_or(is_on_gpu ? MemoryKind::device : MemoryKind::pageable);
}

bool goes_to_gpu(const Job& job, bool has_gpu) {
  using enum OperationKind;
  if (job.operation == encode || job.operation == upload || job.operation == download) {
    return job.operation == upload;
  }
  if (job.device) {
    return job.device->is_cuda();
  }
  return reads_files(job) ? has_gpu : memory_of(job, has_gpu) == MemoryKind::device;
}

Format format_of(const Job& job) { return job.kind == FileKind::png ? Format::png : Format::jpeg; }

EncodeOptions encode_options_of(const Job& job) {
  if (job.kind == FileKind::png) {
    return {.effort = job.effort};
  }
  if (job.kind == FileKind::jpeg_lossless) {
    return {.lossless = true};
  }
  return {.quality = job.quality,
          .optimize = job.optimize,
          .progressive = job.kind == FileKind::jpeg_progressive};
}

Resampling filter_of(const Job& job) {
  return job.filter.value_or(job.operation == OperationKind::load ? Resampling::bilinear
                                                                  : Resampling::bicubic);
}

ImageView result_of(const Job& job, const ImageView& pixels) {
  using enum OperationKind;
  Size size{pixels.width, pixels.height};
  if (job.operation == resize || job.operation == load) {
    size = job.result_size;
  } else if (job.operation == pyr_down) {
    size = {divide_up(size.width, 2), divide_up(size.height, 2)};
  } else if (job.operation == pyr_up) {
    size = {2 * size.width, 2 * size.height};
  }
  const int other_channels = pixels.channels == 1 ? 3 : 1;
  return {nullptr, size.width, size.height,
          job.operation == convert_color ? other_channels : pixels.channels,
          job.operation == load ? job.dtype.value_or(DType::float32) : pixels.dtype};
}

PlanRequest request_of(const Job& job, std::span<const Subject> subjects, int threads, bool has_gpu,
                       std::vector<size_t>* buckets) {
  PlanRequest request{{}, {}, {threads, goes_to_gpu(job, has_gpu), job.overlapped}, job.exact};
  const size_t count = count_of(job);
  for (size_t i = 0; i < std::min(subjects.size(), count); ++i) {
    const size_t copies = count / subjects.size() + (i < count % subjects.size() ? 1 : 0);
    Work work = work_on(job, subjects[i]);
    work.from = memory_of(job, has_gpu);
    const size_t bucket = request.buckets.add(work, copies);
    if (buckets != nullptr) {
      buckets->push_back(bucket);
    }
    if (job.operation == OperationKind::load) {
      const ImageView& pixels = subjects[i].pixels;
      // What lies outside the row's proportions is cut off before the resize.
      const double scale = std::min(1.0 * pixels.width / job.result_size.width,
                                    1.0 * pixels.height / job.result_size.height);
      const auto side = [scale](int result) {
        return std::max(static_cast<int>(scale * result), 1);
      };
      request.afterwards.add(stacking({nullptr, side(job.result_size.width),
                                       side(job.result_size.height), pixels.channels},
                                      result_of(job, pixels), filter_of(job)),
                             copies);
    }
  }
  return request;
}

}  // namespace pixrush::expect
