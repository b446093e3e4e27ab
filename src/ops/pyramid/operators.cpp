#include "ops/pyramid/operators.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/views.hpp"
#include "ops/pyramid/schedule.hpp"

namespace pixrush::ops::pyramid {
namespace {

constexpr int kMaxLevels = 32;
// With this limit, the number of samples in a row and twice a side both fit in an int.
constexpr int kMaxSide = (1 << 29) - 1;

void check_sides(std::int64_t width, std::int64_t height, size_t index) {
  if (std::max(width, height) > kMaxSide) {
    fail(ErrorKind::too_large, "image ", index, " has a level of ", width, " x ", height,
         " pixels, and a side can have at most ", kMaxSide);
  }
}

std::vector<Level> levels_of(std::span<const ImageView> views, size_t image, size_t num_images) {
  std::vector<Level> levels;
  for (size_t i = image; i < views.size(); i += num_images) {
    levels.push_back(level_of(views[i]));
  }
  return levels;
}

void add_gaussian(Schedule& schedule, const Level& image, const std::vector<Level>& out) {
  for (int i = 1; i < std::ssize(out); ++i) {
    schedule.reduce(i, i == 1 ? image : out[i - 1], out[i]);
  }
  schedule.expand(kMaxLevels, {}, image, false, out[0]);
}

// All differences are taken in one last round.
void add_laplacian(Schedule& schedule, Level gaussian, const std::vector<Level>& out) {
  for (int i = 0; i < std::ssize(out); ++i) {
    Level next;
    if (i + 1 < std::ssize(out)) {
      next = schedule.reserve(gaussian, out[i + 1]);
      schedule.reduce(i, gaussian, next);
    }
    schedule.expand(kMaxLevels, next, gaussian, true, out[i]);
    gaussian = next;
  }
}

void add_collapse(Schedule& schedule, const std::vector<Level>& levels, const Level& out) {
  Level sum = levels.size() > 1 ? levels.back() : Level{};
  for (int i = static_cast<int>(levels.size()) - 2; i > 0; --i) {
    const Level finer = schedule.reserve(levels[i], levels[i]);
    schedule.expand(-i, sum, levels[i], false, finer);
    sum = finer;
  }
  schedule.expand(0, sum, levels[0], false, out);
}

}  // namespace

Schedule PyramidOperator::schedule_of(const Operands& operands, ItemRange range) const {
  Schedule schedule;
  for (size_t i = range.first; i < range.end; ++i) {
    const Level in = level_of(operands.in[i]);
    const Level out = level_of(operands.out[i]);
    if (!out.ref.exists()) {
      continue;
    }
    switch (op_) {
      case PyramidOp::down:
        schedule.reduce(0, in, out);
        break;
      case PyramidOp::up:
        schedule.expand(0, in, {}, false, out);
        break;
      case PyramidOp::gaussian:
        add_gaussian(schedule, in, levels_of(operands.out, i, num_images_));
        break;
      case PyramidOp::laplacian:
        add_laplacian(schedule, in, levels_of(operands.out, i, num_images_));
        break;
      case PyramidOp::collapse:
        add_collapse(schedule, levels_of(operands.in, i, num_images_), out);
        break;
    }
  }
  return schedule;
}

void PyramidOperator::run_on_cpu(const Operands& operands, const Host& host) const {
  schedule_of(operands, {0, num_images_}).run_on_cpu(host);
}

void PyramidOperator::plan(const Operands& operands, ItemRange range,
                           gpu::LaunchPlan& launches) const {
  schedule_of(operands, range).plan(launches);
}

Size reduced_size(const Image& image, size_t index, int times) {
  check_sides(image.width(), image.height(), index);
  return {((image.width() - 1) >> times) + 1, ((image.height() - 1) >> times) + 1};
}

Size expanded_size(const Image& image, size_t index, std::optional<Size> requested) {
  check_sides(std::int64_t{2} * image.width(), std::int64_t{2} * image.height(), index);
  const Size twice{2 * image.width(), 2 * image.height()};
  const auto fits = [](int side, int max_side) { return side == max_side || side == max_side - 1; };
  if (requested &&
      !(fits(requested->width, twice.width) && fits(requested->height, twice.height))) {
    fail(ErrorKind::invalid_argument, "image ", index, " is ", image.width(), " x ", image.height(),
         ", and cannot become ", requested->width, " x ", requested->height,
         "; each side doubles, or is one less than that");
  }
  return requested.value_or(twice);
}

void check_levels(std::int64_t count) {
  if (count < 1 || count > kMaxLevels) {
    fail(ErrorKind::invalid_argument, "a pyramid has 1 to ", kMaxLevels, " levels, and not ",
         count);
  }
}

int count_levels(const ImageList& images, std::optional<int> requested) {
  if (requested) {
    check_levels(*requested);
    return *requested;
  }
  int side = 1;
  for (const size_t i : present_indices(images)) {
    side = std::max({side, images.at(i).width(), images.at(i).height()});
  }
  return full_pyramid_levels(side);
}

void check_level_counts(const std::vector<ImageList>& levels) {
  check_levels(std::ssize(levels));
  for (size_t i = 1; i < levels.size(); ++i) {
    if (levels[i].size() != levels[0].size()) {
      fail(ErrorKind::invalid_argument, "level ", i, " has ", levels[i].size(),
           " images, and level 0 has ", levels[0].size());
    }
  }
}

DType collapsed_type(const std::vector<ImageList>& levels, size_t index,
                     std::optional<DType> requested) {
  const Image& first = levels[0].at(index);
  const DType from = first.dtype();
  if (!collapses_to(from, from)) {
    fail(ErrorKind::invalid_argument, "the levels of image ", index, " are of ", to_string(from),
         ", and those of a Laplacian pyramid are of int16 or float32");
  }
  for (int i = 0; i < std::ssize(levels); ++i) {
    const Size size = reduced_size(first, index, i);
    const ImageView expected{nullptr, size.width, size.height, first.channels(), from};
    if (!levels[i].ok(index) || !same_shape(levels[i].at(index).view(), expected)) {
      fail(ErrorKind::invalid_argument, "level ", i, " of image ", index, " is ",
           levels[i].ok(index) ? shape_of(levels[i].at(index).view()) : "missing", ", and must be ",
           shape_of(expected));
    }
  }
  const DType to = requested.value_or(from == DType::int16 ? DType::uint8 : from);
  if (!collapses_to(from, to)) {
    fail(ErrorKind::invalid_argument, "levels of int16 collapse to integers, and not to ",
         to_string(to));
  }
  return to;
}

}  // namespace pixrush::ops::pyramid
