// The host code that all GPU encoders share. A plan describes a list of images to the kernels,
// which leave whole files close together in the workspace.
#pragma once

#include "codec/file_report.hpp"
#include "core/metadata.hpp"
#include "gpu/memory/layout.hpp"
#include "gpu/transfer/staging.hpp"
#include "pixrush/image.hpp"

namespace pixrush::codec {

// The memory reserved for an image's codes and for its file. The images of a plan pool their
// capacities, and an image that finds too little reports what it needs.
struct OutputCapacity {
  u64 arena_words = 0;
  u64 file_bytes = 0;
  bool is_guess = false;  // A guess may be far more than the image needs.
};

class FilePlan {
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

  FilePlan() = default;
  FilePlan(const FilePlan&) = delete;
  FilePlan& operator=(const FilePlan&) = delete;
  virtual ~FilePlan() = default;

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

}  // namespace pixrush::codec
