// JPEG's side of the encoder interface.
#include <array>

#include "formats/jpeg/codec.hpp"
#include "formats/jpeg/encode/cpu.hpp"
#include "formats/jpeg/encode/plan.hpp"

namespace pixrush::jpeg {
namespace {

constexpr TaskSpec kEncodeSequential{"encode_sequential",
                                     TaskKind::encode,
                                     {0, 14e-6, 1.7e-9, 6.1e-9},
                                     {29e-6, 0.45e-6, 1.4e-12, 3.7e-12}};
constexpr TaskSpec kEncodeOptimized{"encode_optimized",
                                    TaskKind::encode,
                                    {0, 60e-6, 3.2e-9, 2.4e-8},
                                    {58e-6, 0.64e-6, 3.3e-12, 8e-12}};
constexpr TaskSpec kEncodeProgressive{
    "encode_progressive", TaskKind::encode, {0, 160e-6, 7.5e-9, 5.8e-8}};
constexpr TaskSpec kEncodeLossless{
    "encode_lossless", TaskKind::encode, {0, 5e-6, 1.1e-8}, {41e-6, 0.53e-6, 1.6e-12}};
constexpr std::array kEncodeTasks = {&kEncodeSequential, &kEncodeOptimized, &kEncodeProgressive,
                                     &kEncodeLossless};

class JpegEncoder final : public codec::GpuEncoder {
 public:
  explicit JpegEncoder(const EncodeOptions& options)
      : settings_(options),
        capacity_(settings_),
        bytes_per_sample_(lossy_bytes_per_sample(options.quality.value_or(kDefaultQuality))) {}

  [[nodiscard]] std::optional<Error> check(const Image& image,
                                           const Metadata& metadata) const override {
    const SourceImage source_image = source_image_of(image);
    check_encodable(source_image, settings_, metadata);
    if (source_image.bits < 8 && settings_.background_for(source_image).is_set) {
      return Error(ErrorKind::unsupported,
                   "the cuda engine lays only alpha of 8 bits on a background");
    }
    return encoder::cuda_unsupported_reason(source_image, settings_);
  }

  [[nodiscard]] bool is_like(const GpuEncoder& other) const override {
    const auto* same_format = dynamic_cast<const JpegEncoder*>(&other);
    return same_format != nullptr && same_format->settings_ == settings_;
  }

  [[nodiscard]] Work work(const ImageView& image) const override {
    if (settings_.is_lossless()) {
      const double file_bytes = kLosslessBytesPerByte * bytes_in(image);
      return {&kEncodeLossless, samples_in(image), file_bytes, 0, bytes_in(image), file_bytes};
    }
    const TaskSpec* sequential = settings_.optimize ? &kEncodeOptimized : &kEncodeSequential;
    const TaskSpec* task = settings_.progressive ? &kEncodeProgressive : sequential;
    const auto subsampling = static_cast<size_t>(settings_.subsampling.value_or(Subsampling::s420));
    const double samples = coded_samples(image, std::array{1.0, 0.5, 0.25, 0.5}.at(subsampling));
    const double file_bytes = samples * bytes_per_sample_;
    return {task, samples, file_bytes, 0, bytes_in(image), file_bytes};
  }

  [[nodiscard]] std::vector<u8> encode_on_cpu(const Image& image, const ImageView& on_host,
                                              const Metadata& metadata,
                                              CancelToken& cancel) const override {
    return jpeg::encode_on_cpu(settings_.source_image(on_host, image), settings_, metadata, cancel);
  }

  [[nodiscard]] codec::OutputCapacity capacity(const Image& image, const Metadata& metadata,
                                               const codec::FileReport* failed) const override {
    return capacity_.estimate(source_image_of(image), metadata, failed);
  }

  [[nodiscard]] std::unique_ptr<codec::FilePlan> plan(
      std::span<const codec::FilePlan::Input> inputs, int multiprocessors,
      gpu::Upload& upload) const override {
    return std::make_unique<encoder::CudaPlan>(inputs, settings_, multiprocessors, upload);
  }

  [[nodiscard]] int precision(const Image& image) const override {
    return settings_.precision(source_image_of(image));
  }

 private:
  [[nodiscard]] SourceImage source_image_of(const Image& image) const {
    return settings_.source_image(image.view(), image);
  }

  Settings settings_;
  encoder::CapacityEstimator capacity_;
  double bytes_per_sample_;
};

EncodeOptions options_for(const pixrush::Job& job) {
  if (job.kind == FileKind::jpeg_arithmetic) {
    fail(ErrorKind::invalid_argument, "pixrush writes no arithmetic JPEG");
  }
  if (job.kind == FileKind::jpeg_lossless) {
    return {.lossless = true};
  }
  return {.quality = job.quality,
          .optimize = job.optimize,
          .progressive = job.kind == FileKind::jpeg_progressive};
}

std::vector<pixrush::Job> calibration_jobs() {
  return {{},
          {.optimize = true},
          {.kind = FileKind::jpeg_progressive},
          {.kind = FileKind::jpeg_lossless}};
}

EncodedBatch encode_samples(Context& context, const ImageList& pictures, FileKind kind,
                            codec::Sample sample) {
  using enum FileKind;
  if (kind == jpeg_arithmetic || (kind == jpeg_lossless && sample == codec::Sample::plain)) {
    return {};
  }
  if (kind == jpeg_lossless) {
    return context.encode(context.convert_color(pictures, Mode::gray), Format::jpeg,
                          {.lossless = true});
  }
  return context.encode(
      pictures, Format::jpeg,
      {.quality = std::array{75, 96, 90, 30}.at(static_cast<size_t>(sample)),
       .subsampling = sample == codec::Sample::web ? Subsampling::s444 : Subsampling::s420,
       .progressive = kind == jpeg_progressive});
}

}  // namespace

constinit const codec::Encoding kEncoding = {
    .make_encoder = [](const EncodeOptions& options) -> std::shared_ptr<const codec::Encoder> {
      return std::make_shared<JpegEncoder>(options);
    },
    .tasks = kEncodeTasks,
    .options_for = options_for,
    .calibration_jobs = calibration_jobs,
    .encode_samples = encode_samples};

}  // namespace pixrush::jpeg
