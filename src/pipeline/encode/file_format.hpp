// A format with the settings of one encode, as the engines see it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codec/file_plan.hpp"
#include "core/cancel_token.hpp"
#include "pixrush/encoding.hpp"

namespace pixrush::pipeline {

class FileFormat {
 public:
  // Throws `invalid_argument` for wrong settings, and for those of another format.
  static std::shared_ptr<const FileFormat> make(Format format, const EncodeOptions& options);

  FileFormat() = default;
  FileFormat(const FileFormat&) = delete;
  FileFormat& operator=(const FileFormat&) = delete;
  virtual ~FileFormat() = default;

  // Throws if no engine can write the image. Returns why the kernels cannot, if they cannot.
  [[nodiscard]] virtual std::optional<Error> check(const Image& image,
                                                   const Metadata& metadata) const = 0;

  // `on_host` is the image's view, or that of a copy.
  [[nodiscard]] virtual std::vector<u8> encode_on_cpu(const Image& image, const ImageView& on_host,
                                                      const Metadata& metadata,
                                                      CancelToken& cancel) const = 0;

  // For the first attempt on the GPU, or for the one after `failed`.
  [[nodiscard]] virtual gpu::OutputCapacity capacity(const Image& image, const Metadata& metadata,
                                                     const gpu::FileReport* failed) const = 0;
  // Adds to `upload` the host's pixels and the plan itself, which must live until that is staged.
  [[nodiscard]] virtual std::unique_ptr<gpu::FilePlan> plan(
      std::span<const gpu::FilePlan::Input> inputs, int multiprocessors,
      gpu::Upload& upload) const = 0;
  // The bits that a sample may have.
  [[nodiscard]] virtual int precision(const Image& image) const = 0;
};

}  // namespace pixrush::pipeline
