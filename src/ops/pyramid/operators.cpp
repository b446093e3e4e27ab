#include "ops/pyramid/operators.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/views.hpp"

namespace pixrush::ops::pyramid {
namespace {

// With this limit, the number of samples in a row and twice a side both fit in an int.
constexpr int kMaxSide = (1 << 29) - 1;

void check_sides(std::int64_t width, std::int64_t height, size_t index) {
  if (std::max(width, height) > kMaxSide) {
    fail(ErrorKind::too_large, "image ", index, " has a level of ", width, " x ", height,
         " pixels, and a side can have at most ", kMaxSide);
  }
}

}  // namespace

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

DType collapsed_type(std::span<const ImageList> levels, size_t index,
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
