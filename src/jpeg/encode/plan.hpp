// The host's half of the CUDA engine's JPEG encoder: describes a list of images to the kernels.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gpu/layout.hpp"
#include "gpu/staging.hpp"
#include "jpeg/encode/head.hpp"
#include "jpeg/encode/job.hpp"

namespace pixrush::jpeg::encoder {

// Why the kernels do not take an image that check_encodable() has passed, if they do not.
std::optional<Error> cuda_refusal(const Original& original, const Settings& settings);

// What an image is given for its codes and for its file. The images of a plan pool theirs, and one
// that finds too little reports what it needs.
struct Room {
  u64 arena_words = 0;
  u64 file_bytes = 0;
};

// Enough for nearly any photograph, and about a quarter of the worst case at quality 100.
class RoomGuess {
 public:
  explicit RoomGuess(const Settings& settings);

  [[nodiscard]] Room first(const Original& original, const Metadata& metadata) const;
  [[nodiscard]] Room after(const Report& report, const Original& original,
                           const Metadata& metadata) const;

 private:
  [[nodiscard]] u64 bits_per_block(const Original& original) const;

  const Settings* settings_;
  u64 bytes_per_block_ = 0;
};

class CudaPlan {
 public:
  struct Image {
    // If it is on the host, its samples all lie in `to_upload`.
    Original original;
    Bytes to_upload;
    bool pinned;
    Metadata metadata;
    Room room;
  };

  // The kernels count the bytes of a plan's files in 32 bits.
  static constexpr size_t kMostWorkspaceBytes = 0xFFFFFFFF;

  // Adds to `upload` the host's pixels and the plan itself, which must live until that is staged.
  CudaPlan(std::span<const Image> images, const Settings& settings, int multiprocessors,
           gpu::Upload& upload);

  [[nodiscard]] size_t workspace_bytes() const { return layout_.bytes(); }
  // After the upload. There is a report for each image, which goes to `reports` if that is pinned
  // memory, and if it is null to the workspace.
  void launch(gpu::Workspace workspace, Report* reports, Stream stream);

  [[nodiscard]] Offset<Report> reports() const { return reports_; }
  [[nodiscard]] Offset<u8> files() const { return job_.files; }

 private:
  void add_frame(const Image& image, const Settings& settings, u32 most_passes_per_run);
  void place_inputs(std::span<const Image> images, gpu::Upload& upload);

  bool optimize_;
  gpu::Layout layout_;
  Job job_{};
  Offset<Report> reports_{};
  Claims claims_{};
  Reciprocals reciprocals_{};
  HeadWriter heads_;
  std::vector<Frame> frames_;
  std::vector<gpu::Task> tasks_;
  std::vector<u32> used_bits_;
  std::vector<SymbolTables> tables_;  // The standard codes, or zeros for each image.
};

}  // namespace pixrush::jpeg::encoder
