// The settings and results of `load`, which turns files into a model's input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pixrush/operators.hpp"
#include "pixrush/resizing.hpp"

namespace pixrush {

/// The order of a tensor's axes after the batch axis.
enum class Layout { chw, hwc };

/// Where `cover` cuts when an odd number of pixels is left over.
enum class Centering {
  round,  ///< The offset is rounded to the even number, as in torchvision.
  floor,  ///< The offset is rounded down, as in Hugging Face's image processors.
};

/// The steps match torchvision's transforms on Pillow's images, in this order: crop, resize, flip,
/// normalise.
struct LoadOptions {
  int width = 0;
  int height = 0;
  /// `cover` resizes to whole pixels and then crops the centre, as torchvision's `Resize` and
  /// `CenterCrop` do. `contain` is refused, since all rows have one size.
  Fit fit = Fit::cover;
  Resampling filter = Resampling::bilinear;
  PassOrder order = PassOrder::pillow13;
  /// With `cover`, the length to which the shorter side is resized, such as 256 for a crop of 224.
  /// By default the image is resized to just cover the row.
  std::optional<int> shorter_side{};
  /// The colour around a picture that is smaller than the row, as in `ResizeOptions::fill`. Values
  /// are from 0 to 255, except that for `uint16` they are in the samples' own range.
  std::vector<double> fill{};
  /// No crops, one for all images, or one for each. An image fails if its crop is out of bounds.
  std::vector<Crop> crop{};
  /// Whether to mirror left and right: no values, one for all images, or one for each.
  std::vector<bool> flip{};
  /// The mode is `rgb`, `bgr`, `gray` or `rgba`, or with the filter `nearest` and an integer type
  /// `index`.
  Mode mode = Mode::rgb;
  Layout layout = Layout::chw;
  /// `uint8` and `uint16` give the samples, as in `DecodeOptions::dtype`. `float16`, `bfloat16` and
  /// `float32` keep a file's whole depth, and give (sample / largest - mean) / std, where `largest`
  /// is 255 for 8 bits.
  DType dtype = DType::float32;
  /// `mean` and `std` each have no values, one for all channels, or one for each, on a scale of 0
  /// to 1.
  std::vector<float> mean{};
  std::vector<float> std{};
  /// `orient`, `partial`, `exact`, `background`, `device`, `engine` and `stream` mean the same as
  /// in `DecodeOptions`.
  bool orient = true;
  bool partial = false;
  bool exact = true;
  std::optional<Color> background{};
  std::optional<Device> device{};
  Engine engine = Engine::automatic;
  Stream stream = nullptr;
  /// Memory for the result, on `device` and of exactly the result's shape and type.
  std::optional<TensorView> out{};
  Poll poll{};
  Centering centering = Centering::round;
  /// These three mean the same as in `DecodeOptions`.
  std::vector<int> frame{};
  std::vector<int> level{};
  bool to_srgb = false;
};

struct Loaded {
  Tensor tensor;              ///< The tensor has one row for each source.
  std::vector<bool> valid;    ///< Whether each row is valid. An invalid row is zeros.
  std::vector<Error> errors;  ///< The errors of the sources that failed, in order of index.
  /// The warning about each row's file, or empty. With `partial`, damage is a warning too.
  std::vector<std::string> warnings;
};

}  // namespace pixrush
