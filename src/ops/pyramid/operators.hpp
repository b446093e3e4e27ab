// The operators `pyr_down`, `pyr_up`, `gaussian_pyramid`, `laplacian_pyramid` and `collapse`.
#pragma once

#include <optional>
#include <vector>

#include "ops/descriptor.hpp"
#include "ops/operator.hpp"
#include "ops/pyramid/step.hpp"

namespace pixrush::ops::pyramid {

constexpr int kMaxLevels = 32;

enum class PyramidOp { down, up, gaussian, laplacian, collapse };

// Operands with several levels are ordered by level: all images of level 0, then all of level 1,
// and so on.
class PyramidOperator : public Operator {
 public:
  PyramidOperator(PyramidOp op, size_t num_images) : op_(op), num_images_(num_images) {}

  void run_on_cpu(const Operands& operands, const Host& host) const override;
  void plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const override;
  [[nodiscard]] size_t item_count(const Operands& /*operands*/) const override {
    return num_images_;
  }

 private:
  PyramidOp op_;
  size_t num_images_;
};

// Computes one band of rows of the step's result. `memory` is the scratch memory.
void run_step_on_cpu(const Step& step, const Variant& variant, u8* memory, const Band& band,
                     const Host& host);

// These functions throw if the arguments are invalid. `index` is the image's index in the batch.
Size reduced_size(const Image& image, size_t index, int times);
Size expanded_size(const Image& image, size_t index, std::optional<Size> requested);
void check_levels(std::int64_t count);
int count_levels(const ImageList& images, std::optional<int> requested);
void check_level_counts(const std::vector<ImageList>& levels);
DType collapsed_type(std::span<const ImageList> levels, size_t index,
                     std::optional<DType> requested);

extern const OperatorDescriptor kPyrDown;
extern const OperatorDescriptor kPyrUp;
extern const OperatorDescriptor kGaussianPyramid;
extern const OperatorDescriptor kLaplacianPyramid;
extern const OperatorDescriptor kCollapse;

Work step_work(const ImageView& image, bool up);
Work build_work(const ImageView& image, int levels, bool is_laplacian);
Work collapse_work(const ImageView& first_level, int levels);

}  // namespace pixrush::ops::pyramid
