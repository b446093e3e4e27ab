// The host side of the CUDA engine's PNG encoder, which describes a list of images to the kernels.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codec/encoder.hpp"
#include "formats/png/encode/header_writer.hpp"
#include "formats/png/encode/job.hpp"

namespace pixrush::png::encoder {

// Returns the reason, if any, that the kernels do not support an image that PNG can hold.
std::optional<Error> cuda_unsupported_reason(const ImageView& shape, const Settings& settings);

// Returns a capacity that is enough for any pixel values.
codec::OutputCapacity capacity_for(const ImageView& shape, const Metadata& metadata);

class CudaPlan : public codec::FilePlan {
 public:
  CudaPlan(std::span<const Input> inputs, const Settings& settings, gpu::Upload& upload);

  [[nodiscard]] Offset<u8> files() const override { return job_.files; }

 private:
  void run_kernels(gpu::Workspace workspace, codec::FileReport* reports, Stream stream) override;
  void add_frame(const Input& input, const Settings& settings, Offset<u8> packing_buffer);
  void place_inputs(std::span<const Input> inputs, gpu::Upload& upload);

  Job job_{};
  u64 allocated_bytes_ = 0;
  HeaderWriter headers_;
  std::vector<Frame> frames_;
  std::vector<FileLocation> locations_;
  std::vector<gpu::Task> tasks_;
};

}  // namespace pixrush::png::encoder
