// PNG's side of the encoder interface.
#include <array>

#include "formats/png/codec.hpp"
#include "formats/png/encode/cpu.hpp"
#include "formats/png/encode/plan.hpp"

namespace pixrush::png {
namespace {

constexpr TaskSpec kEncodeFast{
    "encode_png", TaskKind::encode, {0, 10e-6, 1.4e-8}, {29e-6, 0.35e-6, 8.9e-13}};
constexpr TaskSpec kEncodeSmall{"encode_small_png", TaskKind::encode, {0, 30e-6, 1.5e-7}};
constexpr std::array kEncodeTasks = {&kEncodeFast, &kEncodeSmall};

class PngEncoder final : public codec::GpuEncoder {
 public:
  explicit PngEncoder(const EncodeOptions& options) : settings_(options) {}

  [[nodiscard]] std::optional<Error> check(const Image& image,
                                           const Metadata& /*metadata*/) const override {
    check_encodable(image, settings_);
    return encoder::cuda_unsupported_reason(image.view(), settings_);
  }

  [[nodiscard]] bool is_like(const GpuEncoder& other) const override {
    const auto* same_format = dynamic_cast<const PngEncoder*>(&other);
    return same_format != nullptr && same_format->settings_ == settings_;
  }

  [[nodiscard]] Work work(const ImageView& image) const override {
    const double file_bytes = kFileBytesPerByte * bytes_in(image);
    const TaskSpec* task = settings_.effort == Effort::small ? &kEncodeSmall : &kEncodeFast;
    return {task, bytes_in(image), file_bytes, 0, bytes_in(image), file_bytes};
  }

  [[nodiscard]] std::vector<u8> encode_on_cpu(const Image& image, const ImageView& on_host,
                                              const Metadata& metadata,
                                              CancelToken& cancel) const override {
    return png::encode_on_cpu(on_host, image.mode(), metadata, cancel, settings_);
  }

  // No file can outgrow this capacity, so no attempt fails.
  [[nodiscard]] codec::OutputCapacity capacity(const Image& image, const Metadata& metadata,
                                               const codec::FileReport* /*failed*/) const override {
    return encoder::capacity_for(image.view(), metadata);
  }

  [[nodiscard]] std::unique_ptr<codec::FilePlan> plan(
      std::span<const codec::FilePlan::Input> inputs, int /*multiprocessors*/,
      gpu::Upload& upload) const override {
    return std::make_unique<encoder::CudaPlan>(inputs, settings_, upload);
  }

  [[nodiscard]] int precision(const Image& image) const override {
    return settings_.precision(image.dtype());
  }

 private:
  Settings settings_;
};

EncodedBatch encode_samples(Context& context, const ImageList& pictures, FileKind /*kind*/,
                            codec::Sample sample) {
  if (sample == codec::Sample::plain) {  // Quantising leaves few colours.
    const Batch coarse = context.filter2d(pictures, {{1, 1, {1.F / 48}}});
    return context.encode(context.filter2d(coarse, {{1, 1, {48}}}), Format::png);
  }
  // Users' files have the effort `small`, but that takes too long for the largest sample.
  return context.encode(pictures, Format::png,
                        {.effort = sample == codec::Sample::frame ? Effort::fast : Effort::small});
}

}  // namespace

constinit const codec::Encoding kEncoding = {
    .make_encoder = [](const EncodeOptions& options) -> std::shared_ptr<const codec::Encoder> {
      return std::make_shared<PngEncoder>(options);
    },
    .tasks = kEncodeTasks,
    .options_for = [](const pixrush::Job& job) { return EncodeOptions{.effort = job.effort}; },
    .calibration_jobs =
        [] {
          return std::vector<pixrush::Job>{{.kind = FileKind::png},
                                           {.kind = FileKind::png, .effort = Effort::small}};
        },
    .encode_samples = encode_samples};

}  // namespace pixrush::png
