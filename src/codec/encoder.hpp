// The interface through which the pipeline writes the files of any format.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "codec/file_report.hpp"
#include "core/cancel_token.hpp"
#include "core/exif.hpp"
#include "core/work.hpp"
#include "gpu/memory/layout.hpp"
#include "gpu/transfer/staging.hpp"
#include "pixrush/encoding.hpp"
#include "pixrush/image.hpp"

namespace pixrush::codec {

// The memory reserved for an image's codes and for its file. The images of a plan pool their
// capacities, and an image that finds too little reports what it needs.
struct OutputCapacity {
  u64 arena_words = 0;
  u64 file_bytes = 0;
  bool is_guess = false;  // A guess may be far more than the image needs.
};

// The host code that all GPU encoders share. A plan describes a list of images to the kernels,
// which leave whole files close together in the workspace.
class FilePlan : public Polymorphic {
 public:
  struct Input {
    const Image* image;
    ImageView view;   // The image's own view, or that of a copy.
    Bytes to_upload;  // All its samples, if the image is on the host.
    bool pinned;
    Metadata metadata;
    OutputCapacity capacity;
  };

  // The kernels count the bytes of a plan's files in 32 bits.
  static constexpr size_t kMaxWorkspaceBytes = 0xFFFFFFFF;

  [[nodiscard]] size_t workspace_bytes() const { return layout_.bytes(); }
  [[nodiscard]] gpu::Offset<FileReport> reports() const { return reports_; }
  [[nodiscard]] virtual gpu::Offset<u8> files() const = 0;

  // Enqueues the kernels after the upload. They write a report for each image to `reports`, which
  // is pinned memory, or to the workspace if `reports` is null.
  void launch(gpu::Workspace workspace, FileReport* reports, Stream stream) {
    layout_.guard(workspace);
    run_kernels(workspace, reports != nullptr ? reports : workspace[reports_], stream);
  }

 protected:
  virtual void run_kernels(gpu::Workspace workspace, FileReport* reports, Stream stream) = 0;

  // Adds an input's samples at `end` or soon after, with their alignment, and moves `end` past
  // them. Returns where `sample` will be.
  static gpu::Offset<u8> append_samples(gpu::Upload& upload, size_t& end, const Input& input,
                                        const u8* sample) {
    const Bytes all = input.to_upload;
    const size_t start = round_up(end, 8) + reinterpret_cast<size_t>(all.data()) % 8;
    upload.add({start}, all, input.pinned);
    end = start + all.size();
    return {start + (sample - all.data())};
  }

  gpu::Layout layout_;
  gpu::Offset<FileReport> reports_{};
};

class GpuEncoder;

// A format with the options of one encode. Any thread may use it.
class Encoder : public Polymorphic {
 public:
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

  // Whether `other` writes the same files, so that this encoder may take its images too.
  [[nodiscard]] virtual bool is_like(const GpuEncoder& other) const = 0;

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
