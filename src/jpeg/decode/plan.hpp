// The host's half of the CUDA engine for JPEG: describes a list of images to the kernels.
#pragma once

#include <span>
#include <vector>

#include "gpu/layout.hpp"
#include "gpu/staging.hpp"
#include "jpeg/decode/job.hpp"
#include "jpeg/parse/header.hpp"

namespace pixrush::jpeg {

class CudaPlan {
 public:
  struct Image {
    const Header* header;
    // Without memory, it gets a place in the workspace.
    pixel::Target target;
    bool pinned;  // Whether the file's bytes are.
  };

  // Adds to `upload` the files' data and the plan itself, which must live until that is staged.
  CudaPlan(std::span<const Image> images, int multiprocessors, gpu::Upload& upload);

  [[nodiscard]] size_t workspace_bytes() const { return layout_.bytes(); }
  // After the upload.
  void launch(gpu::Workspace workspace, Stream stream);

  // One for each image.
  [[nodiscard]] Offset<Report> reports() const { return job_.reports; }
  // The pixels of the targets without memory lie together, with packed rows.
  [[nodiscard]] Offset<u8> staged_outputs() const { return staged_outputs_; }
  [[nodiscard]] size_t staged_output_bytes() const { return staged_output_bytes_; }
  [[nodiscard]] size_t place_among_staged(size_t image) const {
    return pictures_[image].output.staged.bytes - staged_outputs_.bytes;
  }

 private:
  void add_picture(const Image& image);
  void add_scan(const Header& header, const ScanHeader& source);
  void add_tables(const ScanHeader& source, const Header& header, Scan& scan);
  void reserve_arrays(Scan& scan);
  void add_output_tasks(Picture& picture);
  void add_lossless_plane(int index);
  void add_component(const Header& header, int index, Share share);
  void add_steps(const Header& header, int index, Component& component);
  void add_tiles(const Header& header, int index, Component& component);
  void place_staged_outputs();
  void place_inputs(std::span<const Image> images, gpu::Upload& upload);

  gpu::Layout layout_;
  Job job_{};
  std::vector<HuffmanSpec> specs_;
  std::vector<Scan> scans_;
  std::vector<Share> shares_;
  std::vector<Component> components_;
  std::vector<Picture> pictures_;
  std::vector<Report> reports_;
  TaskLists<std::vector<gpu::Task>> tasks_;
  Offset<u8> staged_outputs_{};
  size_t staged_output_bytes_ = 0;
};

}  // namespace pixrush::jpeg
