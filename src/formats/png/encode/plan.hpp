// The host's half of the CUDA engine's PNG encoder: describes a list of images to the kernels.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codec/file_plan.hpp"
#include "formats/png/encode/head.hpp"
#include "formats/png/encode/job.hpp"

namespace pixrush::png::encoder {

// Why the kernels do not take an image that check_encodable() has passed, if they do not.
std::optional<Error> cuda_unsupported_reason(const ImageView& shape, const Settings& settings);

// Enough for any pixels.
gpu::OutputCapacity capacity_for(const ImageView& shape, const Metadata& metadata);

class CudaPlan : public gpu::FilePlan {
 public:
  CudaPlan(std::span<const Input> inputs, const Settings& settings, gpu::Upload& upload);

  [[nodiscard]] Offset<u8> files() const override { return job_.files; }

 private:
  void run_kernels(gpu::Workspace workspace, gpu::FileReport* reports, Stream stream) override;
  void add_frame(const Input& input, const Settings& settings, Offset<u8> own_capacity);
  void place_inputs(std::span<const Input> inputs, gpu::Upload& upload);

  Job job_{};
  u64 claimed_bytes_ = 0;
  HeadWriter heads_;
  std::vector<Frame> frames_;
  std::vector<FilePlace> places_;
  std::vector<gpu::Task> tasks_;
};

}  // namespace pixrush::png::encoder
