#include "expect/job.hpp"

#include <algorithm>
#include <limits>

#include "core/checks.hpp"
#include "formats/registry.hpp"
#include "ops/resize/operators.hpp"

namespace pixrush::expect {
namespace {

constexpr int kUsualQuality = 90;  // The quality of the files that users have.

// `encoder` is null unless the job is an encode.
Work work_on(const Job& job, const JobImage& image, const codec::Encoder* encoder) {
  if (const ops::OperatorDescriptor* descriptor = ops::descriptor_of(job.operation)) {
    return descriptor->work(job, image.pixels);
  }
  if (reads_files(job)) {
    return image.decoding;
  }
  if (encoder != nullptr) {
    const bool has_kernels = !encoder->check(ImageList(image.pixels).at(0), {});
    Work work = encoder->work(image.pixels);
    work.supported_engines.set(Engine::cuda, has_kernels);
    return work;
  }
  Work work = ops::single_pass(kTransferTask, image.pixels, 1);
  work.supported_engines = {Engine::cuda};
  return work;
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
  const ops::OperatorDescriptor* descriptor = ops::descriptor_of(job.operation);
  if (descriptor != nullptr ? descriptor->needs_result_size
                            : job.operation == OperationKind::load) {
    if (job.result_size == Size{}) {
      fail(ErrorKind::invalid_argument, to_string(job.operation), " needs the size of its result");
    }
  }
  if (job.result_size != Size{}) {
    check_range("the result's width", job.result_size.width, 1, kMax);
    check_range("the result's height", job.result_size.height, 1, kMax);
  }
  check_range("the quality", job.quality.value_or(1), 1, 100);
  check_range("the kernel's side", job.kernel_size, 1, kMax);
  check_range("the number of points", job.points, 1, kMax);
  if (job.operation == OperationKind::encode) {
    encode_options_of(job);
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

JobImage described(const Job& job) {
  // The `dtype` of a load is that of its tensor, and not that of its decoded pixels.
  const ImageView pixels{
      nullptr, job.size.width, job.size.height, job.channels,
      job.operation == OperationKind::load ? DType::uint8 : job.dtype.value_or(DType::uint8)};
  const codec::Codec& codec = formats::codec_of(job.kind);
  Work decoding = codec.estimate_decode(job.kind, job.quality.value_or(kUsualQuality), pixels);
  if (!codec.decodes_on(Engine::cuda)) {
    decoding.supported_engines.set(Engine::cuda, false);
  }
  return {pixels, decoding};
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

Format format_of(const Job& job) { return formats::codec_of(job.kind).format; }

EncodeOptions encode_options_of(const Job& job) {
  return formats::encoding_of(format_of(job)).options_for(job);
}

LoadOptions load_options_of(const Job& job) {
  LoadOptions options{
      .width = job.result_size.width, .height = job.result_size.height, .exact = job.exact};
  options.filter = job.filter.value_or(options.filter);
  options.dtype = job.dtype.value_or(options.dtype);
  return options;
}

ImageView result_of(const Job& job, const ImageView& pixels) {
  if (job.operation == OperationKind::load) {
    const LoadOptions options = load_options_of(job);
    return {nullptr, options.width, options.height, pixels.channels, options.dtype};
  }
  const ops::OperatorDescriptor* descriptor = ops::descriptor_of(job.operation);
  return descriptor != nullptr && descriptor->result != nullptr
             ? descriptor->result(job, pixels)
             : ImageView{nullptr, pixels.width, pixels.height, pixels.channels, pixels.dtype};
}

plan::PlanRequest request_of(const Job& job, std::span<const JobImage> images, int threads,
                             bool has_gpu, std::vector<size_t>* buckets) {
  plan::PlanRequest request{
      {}, {}, {threads, goes_to_gpu(job, has_gpu), job.overlapped}, job.exact};
  const size_t count = count_of(job);
  const auto encoder =
      job.operation == OperationKind::encode
          ? formats::encoding_of(format_of(job)).make_encoder(encode_options_of(job))
          : nullptr;
  for (size_t i = 0; i < std::min(images.size(), count); ++i) {
    const size_t copies = count / images.size() + (i < count % images.size() ? 1 : 0);
    Work work = work_on(job, images[i], encoder.get());
    work.memory = memory_of(job, has_gpu);
    const size_t bucket = request.buckets.add(work, copies);
    if (buckets != nullptr) {
      buckets->push_back(bucket);
    }
    if (job.operation == OperationKind::load) {
      const ImageView& pixels = images[i].pixels;
      // What lies outside the row's proportions is cut off before the resize.
      const double scale = std::min(1.0 * pixels.width / job.result_size.width,
                                    1.0 * pixels.height / job.result_size.height);
      const auto side = [scale](int result) {
        return std::max(static_cast<int>(scale * result), 1);
      };
      request.post_decode.add(
          ops::resize::load_row_work(
              {nullptr, side(job.result_size.width), side(job.result_size.height), pixels.channels},
              result_of(job, pixels), load_options_of(job).filter),
          copies);
    }
  }
  return request;
}

}  // namespace pixrush::expect
