// The operators `pyr_down`, `pyr_up`, `gaussian_pyramid`, `laplacian_pyramid` and `collapse`.
#pragma once

#include <optional>
#include <vector>

#include "ops/operator.hpp"
#include "pixrush/pyramids.hpp"

namespace pixrush::ops::pyramid {

class Schedule;

enum class Task { down, up, gaussian, laplacian, collapse };

// Where operands have several levels, they are the images of the first, then those of the second,
// and so on.
class Pyramids : public Operator {
 public:
  Pyramids(Task task, size_t images) : task_(task), images_(images) {}

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, Part part, gpu::LaunchPlan& launches) const override;
  [[nodiscard]] size_t pieces(const Operands& /*operands*/) const override { return images_; }

 private:
  [[nodiscard]] Schedule schedule_of(const Operands& operands, Part part) const;

  Task task_;
  size_t images_;
};

// These throw if the call is wrong. `index` is the image's.
Size reduced_size(const Image& image, size_t index, int times);
Size enlarged_size(const Image& image, size_t index, std::optional<Size> wanted);
void check_levels(std::int64_t count);
int count_levels(const ImageList& images, std::optional<int> wanted);
void check_level_counts(const std::vector<ImageList>& levels);
DType collapsed_type(const std::vector<ImageList>& levels, size_t index,
                     std::optional<DType> wanted);

}  // namespace pixrush::ops::pyramid
