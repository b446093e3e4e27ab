// The host side of the CUDA JPEG encoder, which describes a batch of images to the kernels.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codec/encoder.hpp"
#include "formats/jpeg/encode/job.hpp"
#include "formats/jpeg/encode/settings.hpp"

namespace pixrush::jpeg::encoder {

// Returns the reason, if any, that the kernels do not support an image that JPEG can hold.
std::optional<Error> cuda_unsupported_reason(const SourceImage& source, const Settings& settings);

using codec::OutputCapacity;

// The first estimate fits nearly any photograph, and is about a quarter of the worst case at
// quality 100.
class CapacityEstimator {
 public:
  explicit CapacityEstimator(const Settings& settings);

  // `failed` is the report of an attempt that found too little capacity, or null.
  [[nodiscard]] OutputCapacity estimate(const SourceImage& source, const Metadata& metadata,
                                        const Report* failed) const;

 private:
  const Settings* settings_;
  u64 bytes_per_block_ = 0;
};

class CudaPlan : public codec::FilePlan {
 public:
  CudaPlan(std::span<const Input> images, const Settings& settings, int multiprocessors,
           gpu::Upload& upload);

  [[nodiscard]] Offset<u8> files() const override { return job_.files; }

 private:
  void run_kernels(gpu::Workspace workspace, Report* reports, Stream stream) override;
  void add_frame(const Input& image, const Settings& settings, u32 max_passes_per_run);
  void place_inputs(std::span<const Input> images, gpu::Upload& upload);

  bool optimize_;
  Job job_{};
  Allocators allocators_{};
  Reciprocals reciprocals_{};
  std::vector<u8> headers_;
  std::vector<Frame> frames_;
  std::vector<gpu::Task> tasks_;
  std::vector<u32> used_bits_;
  std::vector<SymbolTables> tables_;  // The standard codes, or zeros for each image.
};

}  // namespace pixrush::jpeg::encoder
