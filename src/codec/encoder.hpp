// The interface through which the pipeline writes the files of any format.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "codec/file_plan.hpp"
#include "core/cancel_token.hpp"
#include "core/work.hpp"
#include "pixrush/encoding.hpp"

namespace pixrush::codec {

class GpuEncoder;

// A format with the options of one encode. Any thread may use it.
class Encoder {
 public:
  Encoder() = default;
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  virtual ~Encoder() = default;

  // Throws if no engine can write the image. Returns why the kernels cannot, if they cannot.
  [[nodiscard]] virtual std::optional<Error> check(const Image& image,
                                                   const Metadata& metadata) const = 0;
  // Estimates the work as that of a photograph, since a file's size is known only afterwards. The
  // pipeline fills in the supported engines.
  [[nodiscard]] virtual Work work(const ImageView& image) const = 0;
  // `on_host` is the image's own view, or the view of its copy in host memory.
  [[nodiscard]] virtual std::vector<u8> encode_on_cpu(const Image& image, const ImageView& on_host,
                                                      const Metadata& metadata,
                                                      CancelToken& cancel) const = 0;
  // Returns the kernels' interface. It is null only if check() refuses every image for them.
  [[nodiscard]] virtual const GpuEncoder* gpu() const { return nullptr; }
};

// An Encoder that also has kernels.
class GpuEncoder : public Encoder {
 public:
  [[nodiscard]] const GpuEncoder* gpu() const final { return this; }

  // Returns the capacity for an image's first attempt, or for the attempt after `failed`.
  [[nodiscard]] virtual OutputCapacity capacity(const Image& image, const Metadata& metadata,
                                                const FileReport* failed) const = 0;
  // Adds to `upload` the host's pixels and the plan's own tables. The plan must live until the
  // upload is staged.
  [[nodiscard]] virtual std::unique_ptr<FilePlan> plan(std::span<const FilePlan::Input> inputs,
                                                       int multiprocessors,
                                                       gpu::Upload& upload) const = 0;
  // Returns the number of bits that a sample of the image may have.
  [[nodiscard]] virtual int precision(const Image& image) const = 0;
};

}  // namespace pixrush::codec
