// The host's half of the CUDA engine for sequential JPEG: describes a list of images to the
// kernels.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpu/layout.hpp"
#include "gpu/staging.hpp"
#include "jpeg/decode/job.hpp"
#include "jpeg/parse/header.hpp"

namespace pixrush::jpeg {

// Why the kernels do not take a file that check_decodable() has passed, if they do not.
std::optional<Error> cuda_refusal(const Header& header);

// The warning for an image that the kernels finished. Throws if they could not vouch for its
// pixels.
std::string judge(const Header& header, const Report& report);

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
  void add_components(const Header& header, const ScanHeader& source);
  void place_staged_outputs();
  void place_inputs(std::span<const Image> images, gpu::Upload& upload);

  gpu::Layout layout_;
  Job job_{};
  std::vector<HuffmanSpec> specs_;
  std::vector<Scan> scans_;
  std::vector<Component> components_;
  std::vector<Picture> pictures_;
  std::vector<Report> reports_;
  struct {
    std::vector<gpu::Task> stretches, walks, groups, plane_tiles, pixel_tiles, strips;
  } tasks_;
  Offset<u8> staged_outputs_{};
  size_t staged_output_bytes_ = 0;
};

}  // namespace pixrush::jpeg
