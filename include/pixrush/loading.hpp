// From files to a model's input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pixrush/operators.hpp"
#include "pixrush/resizing.hpp"

namespace pixrush {

/// The axes of a tensor of images, after the first.
enum class Layout { chw, hwc };

/// The steps are torchvision's on Pillow's images, in this order: crop, resize, flip, normalise.
struct LoadOptions {
  int width = 0;
  int height = 0;
  /// `cover` resizes to whole pixels and then cuts out the middle, as torchvision's `Resize` and
  /// `CenterCrop` do. `contain` is refused, since all rows have one size.
  Fit fit = Fit::cover;
  Resampling filter = Resampling::bilinear;
  PassOrder order = PassOrder::pillow13;
  /// With `cover`: what the shorter side becomes, as 256 for a cut of 224. By default just enough.
  std::optional<int> shorter_side{};
  /// As for `resize`: around a picture that is smaller than the row. It is from 0 to 255, and for
  /// `uint16` in the samples' own range.
  std::vector<double> fill{};
  /// None, one for all images, or one for each. Out of bounds is that image's error.
  std::vector<Crop> crop{};
  /// Likewise: whether left and right change places.
  std::vector<bool> flip{};
  /// `rgb`, `bgr`, `gray` or `rgba`.
  Mode mode = Mode::rgb;
  Layout layout = Layout::chw;
  /// `uint8` and `uint16` give the samples, as for `decode`. `float16` and `float32` keep a file's
  /// whole depth, and give (sample / largest - mean) / std, where the largest of 8 bits is 255.
  DType dtype = DType::float32;
  /// None, one for all channels, or one for each. They are on the scale of 0 to 1.
  std::vector<float> mean{};
  std::vector<float> std{};
  /// These six are as for `decode`.
  bool orient = true;
  bool partial = false;
  bool exact = true;
  std::optional<Color> background{};
  std::optional<Device> device{};
  Engine engine = Engine::automatic;
  Stream stream = nullptr;
  /// Memory on `device` of just the result's shape and type.
  std::optional<TensorView> out{};
  Poll poll{};
};

struct Loaded {
  Tensor tensor;              ///< With a row for each source.
  std::vector<bool> valid;    ///< For each row. One that is not is zeros.
  std::vector<Error> errors;  ///< Why, by rising index.
  /// For each row, what was odd about its file, or empty. With `partial` that includes damage.
  std::vector<std::string> warnings;
};

}  // namespace pixrush
