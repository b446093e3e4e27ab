// The host's half of the CUDA engine for sequential JPEG: describes a list of images to the kernels.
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

// The warning for an image that the kernels finished. Throws if they could not vouch for its pixels.
std::string judge(const Header& header, const Report& report);

class CudaPlan {
 public:
  struct Image {
    const Header* header;
    const pixel::Target* target;
    bool pinned;  // Whether the file's bytes are.
  };

  CudaPlan(std::span<const Image> images, int multiprocessors);

  [[nodiscard]] size_t workspace_bytes() const { return layout_.bytes(); }

  // The pixels go to `outputs`, which are on the GPU. The plan must live until `upload` is enqueued.
  void bind(gpu::Workspace workspace, std::span<const ImageView> outputs, gpu::Upload& upload);
  // After the upload.
  void launch(Stream stream) const { run_stages(job_, stream); }
  // One for each image, on the GPU.
  [[nodiscard]] const Report* reports() const { return job_[job_.reports]; }

 private:
  struct RawScan {
    Bytes bytes;
    bool pinned;
  };
  struct TaskLists {
    std::vector<gpu::Task> stretches, walks, groups, plane_tiles, pixel_tiles, strips;
  };

  void add_picture(const Image& image, TaskLists& tasks);
  void add_scan(const Header& header, const ScanHeader& source, TaskLists& tasks);
  void add_tables(const ScanHeader& source, const Header& header, Scan& scan);
  void reserve_arrays(Scan& scan);
  void add_components(const Header& header, const ScanHeader& source, bool fuse_luma, TaskLists& tasks);
  void write_description(const TaskLists& tasks);

  gpu::Layout layout_;
  Job job_{};
  std::vector<HuffmanSpec> specs_;
  std::vector<Scan> scans_;
  std::vector<RawScan> raw_scans_;
  std::vector<Component> components_;
  std::vector<Picture> pictures_;
  std::vector<u8> description_;  // All the lists, as they go to the GPU.
  Offset<u8> description_offset_{};
};

}  // namespace pixrush::jpeg
