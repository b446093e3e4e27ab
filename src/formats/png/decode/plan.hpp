// The host side of the CUDA engine's PNG decoder, which describes a list of images to the kernels.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "deflate/plan.hpp"
#include "formats/png/decode/job.hpp"
#include "formats/png/parse/header.hpp"

namespace pixrush::png {

// Returns the reason why the kernels do not support a file, if there is one.
std::optional<Error> cuda_unsupported_reason(const Header& header);

// Returns the warning for an image that the kernels have finished. Throws if they found an error.
std::string check_status(const Header& header, const Report& report);

class CudaPlan {
 public:
  using Image = pixel::DecodeInput<Header>;
  using Report = png::Report;

  // Reserves its memory after what `layout` already holds. Adds the files' data and the plan's
  // tables to `upload`, so the plan must live until the upload is staged.
  CudaPlan(std::span<const Image> images, gpu::Layout layout, int multiprocessors,
           gpu::Upload& upload);

  [[nodiscard]] size_t workspace_bytes() const { return layout_.bytes(); }
  // Launches the kernels. The upload must already be enqueued on the stream.
  void launch(gpu::Workspace workspace, Stream stream);

  // Returns the array that has a report for each image.
  [[nodiscard]] Offset<Report> reports() const { return {job_.reports.bytes}; }

 private:
  void add_frame(const Image& image);
  void reserve_zeroed();
  void add_slices(const Header& header, Offset<u8> chunks, size_t item);
  void place_inputs(std::span<const Image> images, gpu::Upload& upload);

  gpu::Layout layout_;
  flate::InflatePlan inflate_;
  Job job_{};
  std::vector<Slice> slices_;
  std::vector<Frame> frames_;
  std::vector<Pass> passes_;
  std::vector<gpu::Task> bands_;
  std::vector<gpu::Task> strips_;
};

}  // namespace pixrush::png
