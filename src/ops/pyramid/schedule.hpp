// The steps of one call, grouped so that each group is one launch.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "ops/operator.hpp"
#include "ops/pyramid/step.hpp"

namespace pixrush::ops::pyramid {

// A pyramid level with its pixel format.
struct Level {
  ImageRef ref{};
  int channels = 0;
  DType dtype = DType::uint8;
};

Level level_of(const ImageView& view);

// Computes one band of rows of the step's result. `memory` is the scratch memory.
void run_step_on_cpu(const Step& step, const Variant& variant, u8* memory, const Band& band,
                     const Host& host);

// A step may read what the steps of an earlier round wrote.
class Schedule {
 public:
  // Reserves a level in scratch memory, with the pixel format of `format` and the size of `size`.
  Level reserve(const Level& format, const Level& size);

  void reduce(int round, const Level& in, const Level& out);
  // Either of `in` and `base` may be empty.
  void expand(int round, const Level& in, const Level& base, bool subtracts, const Level& out);

  void run_on_cpu(const Host& host) const;
  void plan(gpu::LaunchPlan& launches) const;

 private:
  std::map<std::pair<int, Variant>, std::vector<Step>> groups_;  // The key begins with the round.
  size_t bytes_ = 0;
};

}  // namespace pixrush::ops::pyramid
