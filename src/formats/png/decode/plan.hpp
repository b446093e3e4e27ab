// The host's half of the CUDA engine for PNG: describes a list of images to the kernels.
#pragma once

#include <span>
#include <vector>

#include "formats/png/decode/job.hpp"
#include "formats/png/parse/header.hpp"
#include "gpu/memory/layout.hpp"
#include "gpu/transfer/staging.hpp"

namespace pixrush::png {

class CudaPlan {
 public:
  using Image = pixel::Order<Header>;
  using Report = png::Report;

  // Goes on from `layout`. Adds to `upload` the files' data and the plan itself, which must live
  // until that is staged.
  CudaPlan(std::span<const Image> images, gpu::Layout layout, int multiprocessors,
           gpu::Upload& upload);

  [[nodiscard]] size_t workspace_bytes() const { return layout_.bytes(); }
  // After the upload.
  void launch(gpu::Workspace workspace, Stream stream);

  // One for each image.
  [[nodiscard]] Offset<Report> reports() const { return job_.reports; }

 private:
  void add_picture(const Image& image, size_t all_inflated_bytes);
  void add_segments(Picture& picture, size_t all_inflated_bytes);
  void add_passes(const Header& header, Picture& picture);
  void reserve_zeroed();
  void add_pieces(const Header& header, Offset<u8> chunks, Picture& picture);
  void place_inputs(std::span<const Image> images, gpu::Upload& upload);

  gpu::Layout layout_;
  Job job_{};
  std::vector<Piece> pieces_;
  std::vector<Picture> pictures_;
  std::vector<Pass> passes_;
  TaskLists<std::vector<gpu::Task>> tasks_;
};

}  // namespace pixrush::png
