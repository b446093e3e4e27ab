// The host side of the CUDA JPEG decoder, which describes a batch of images to the kernels.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/jpeg/decode/job.hpp"
#include "formats/jpeg/decode/table_pairs.hpp"
#include "formats/jpeg/parse/header.hpp"
#include "gpu/memory/layout.hpp"
#include "gpu/transfer/staging.hpp"

namespace pixrush::jpeg {

// Returns the reason, if any, that the kernels do not support a file that passed prepare_decode().
std::optional<Error> cuda_unsupported_reason(const Header& header);

// Returns the warning for an image that the kernels finished. Throws if its pixels may be wrong.
std::string check_status(const Header& header, const Report& report);

class CudaPlan {
 public:
  using Image = pixel::DecodeInput<Header>;
  using Report = jpeg::Report;

  // Continues the allocations of `layout`. Adds the files' data and the plan's arrays to `upload`,
  // so the plan must live until the upload is staged.
  CudaPlan(std::span<const Image> images, gpu::Layout layout, int multiprocessors,
           gpu::Upload& upload);

  [[nodiscard]] size_t workspace_bytes() const { return layout_.bytes(); }
  // Launches the kernels, which must follow the upload.
  void launch(gpu::Workspace workspace, Stream stream);

  // There is a report for each image.
  [[nodiscard]] Offset<Report> reports() const { return job_.reports; }

 private:
  struct QuantizerSource {
    std::string_view table;
    u32 max_divisor;
    bool operator==(const QuantizerSource&) const = default;
  };

  void add_frame(const Image& image);
  void add_scan(const Header& header, const ScanHeader& source);
  void add_speculations(Scan& scan);
  void add_tables(const ScanHeader& source, const Header& header, Scan& scan);
  void reserve_arrays(Scan& scan);
  void add_output_tasks(Frame& frame);
  void add_lossless_plane(int index);
  u32 add_quantizer(const Header& header, int index);
  void add_component(const Header& header, int index, ComponentScan component_scan);
  void add_steps(const Header& header, int index, Component& component);
  void add_refinements(Component& component);
  void add_tiles(const Header& header, int index, Component& component);
  void place_inputs(std::span<const Image> images, gpu::Upload& upload);

  gpu::Layout layout_;
  bool has_rare_layouts_ = false;  // Whether decode_pixels() has an RGB file or writes planes.
  Job job_{};
  TablePairs table_pairs_;
  std::vector<QuantizerSource> quantizer_sources_;
  std::vector<Quantizer> quantizers_;
  std::vector<Scan> scans_;
  std::vector<ComponentScan> component_scans_;
  std::vector<Component> components_;
  std::vector<Frame> frames_;
  std::vector<Report> reports_;
  std::vector<u64> chunk_statuses_;  // These are all zeros.
  TaskLists<std::vector<gpu::Task>> tasks_;
};

}  // namespace pixrush::jpeg
