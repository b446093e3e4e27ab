#include "pipeline/encode/file_format.hpp"

#include "formats/jpeg/encode/cpu.hpp"
#include "formats/jpeg/encode/plan.hpp"
#include "formats/png/encode/cpu.hpp"
#include "formats/png/encode/plan.hpp"

namespace pixrush::pipeline {
namespace {

class JpegFormat : public FileFormat {
 public:
  explicit JpegFormat(const EncodeOptions& options) : settings_(options), guess_(settings_) {}

  [[nodiscard]] std::optional<Error> check(const Image& image,
                                           const Metadata& metadata) const override {
    const jpeg::Original original = original_of(image);
    jpeg::check_encodable(original, settings_, metadata);
    if (original.bits < 8 && settings_.background_for(original).is_set) {
      return Error(ErrorKind::unsupported,
                   "the cuda engine lays only alpha of 8 bits on a background");
    }
    return jpeg::encoder::cuda_unsupported_reason(original, settings_);
  }

  [[nodiscard]] std::vector<u8> encode_on_cpu(const Image& image, const ImageView& on_host,
                                              const Metadata& metadata,
                                              CancelToken& cancel) const override {
    return jpeg::encode_on_cpu(settings_.original(on_host, image), settings_, metadata, cancel);
  }

  [[nodiscard]] gpu::OutputCapacity capacity(const Image& image, const Metadata& metadata,
                                             const gpu::FileReport* failed) const override {
    return failed == nullptr ? guess_.first(original_of(image), metadata)
                             : guess_.after(*failed, original_of(image), metadata);
  }

  [[nodiscard]] std::unique_ptr<gpu::FilePlan> plan(std::span<const gpu::FilePlan::Input> inputs,
                                                    int multiprocessors,
                                                    gpu::Upload& upload) const override {
    return std::make_unique<jpeg::encoder::CudaPlan>(inputs, settings_, multiprocessors, upload);
  }

  [[nodiscard]] int precision(const Image& image) const override {
    return settings_.precision(original_of(image));
  }

 private:
  [[nodiscard]] jpeg::Original original_of(const Image& image) const {
    return settings_.original(image.view(), image);
  }

  jpeg::Settings settings_;
  jpeg::encoder::CapacityEstimator guess_;
};

class PngFormat : public FileFormat {
 public:
  explicit PngFormat(const EncodeOptions& options) : settings_(options) {}

  [[nodiscard]] std::optional<Error> check(const Image& image,
                                           const Metadata& /*metadata*/) const override {
    png::check_encodable(image, settings_);
    return png::encoder::cuda_unsupported_reason(image.view(), settings_);
  }

  [[nodiscard]] std::vector<u8> encode_on_cpu(const Image& image, const ImageView& on_host,
                                              const Metadata& metadata,
                                              CancelToken& cancel) const override {
    return png::encode_on_cpu(on_host, image.mode(), metadata, cancel, settings_);
  }

  // No file can outgrow it, so no attempt fails.
  [[nodiscard]] gpu::OutputCapacity capacity(const Image& image, const Metadata& metadata,
                                             const gpu::FileReport* /*failed*/) const override {
    return png::encoder::capacity_for(image.view(), metadata);
  }

  [[nodiscard]] std::unique_ptr<gpu::FilePlan> plan(std::span<const gpu::FilePlan::Input> inputs,
                                                    int /*multiprocessors*/,
                                                    gpu::Upload& upload) const override {
    return std::make_unique<png::encoder::CudaPlan>(inputs, settings_, upload);
  }

  [[nodiscard]] int precision(const Image& image) const override {
    return settings_.precision(image.dtype());
  }

 private:
  png::Settings settings_;
};

}  // namespace

std::shared_ptr<const FileFormat> FileFormat::make(Format format, const EncodeOptions& options) {
  if (format == Format::jpeg) {
    return std::make_shared<JpegFormat>(options);
  }
  return std::make_shared<PngFormat>(options);
}

}  // namespace pixrush::pipeline
