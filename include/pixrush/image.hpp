// Views of pixels in any memory, and the images and batches that calls return.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pixrush/device.hpp"
#include "pixrush/error.hpp"

namespace pixrush {

/// What the channels of a pixel are.
enum class Mode {
  rgb,
  bgr,
  gray,
  rgba,
  native,  ///< Requests whatever the file holds, unconverted and unscaled. No image has this mode.
  gray_alpha,  ///< A decode gives this mode only for `native`.
  cmyk,        ///< A decode gives this mode only for `native`. As in libjpeg-turbo, 255 is no ink.
  luma,        ///< A JPEG's Y plane. `luma`, `ycbcr` and `nv12` follow JFIF: BT.601, in full range.
  /// A JPEG's one or three planes at their own resolutions, end to end, each with packed rows. The
  /// buffer is as wide as the picture and as high as the planes need, and is padded with zeros. So
  /// 4:2:0 of even size is I420. Your own pixels may also be three channels of full size.
  ycbcr,
  /// The rows of Y, followed by half as many rows (rounded up) of interleaved Cb and Cr. With an
  /// odd width, the last column of Y is repeated.
  nv12,
  /// Requests a palette's indices, or a grey file's samples, unscaled. The image has mode `gray`.
  index,
  /// Any number of samples that are not just a colour and its alpha, such as a satellite's spectral
  /// bands. A decode gives this mode only for `native`, and operators and encoders do not take it.
  bands,
};

/// The type of a sample. Operators and encoders take images of at most the first five types. The
/// others are those of tensors, and of the samples of some files in mode `native`.
enum class DType { uint8, uint16, int16, float16, float32, int32, int64, float64, bfloat16 };

constexpr std::size_t size_of(DType dtype) {
  if (dtype <= DType::float16 || dtype == DType::bfloat16) {
    return dtype == DType::uint8 ? 1 : 2;
  }
  return dtype <= DType::int32 ? 4 : 8;
}
PIXRUSH_API std::string_view to_string(Mode mode);
PIXRUSH_API std::string_view to_string(DType dtype);

/// Samples in memory that the view does not own. Give the fields in braces: strides that are left
/// out then follow from the shape, so `{pixels, 640, 480, 3}` is RGB with packed rows.
struct ImageView {
  void* data = nullptr;  ///< The first sample of the top left pixel.
  int width = 0;
  int height = 0;
  int channels = 0;
  DType dtype = DType::uint8;
  /// The strides from a sample to the one below it, to the one right of it, and to that of the next
  /// channel. Any stride may be negative, and in a view that is only read it may be zero.
  std::ptrdiff_t pitch_bytes = static_cast<std::ptrdiff_t>(row_bytes());
  std::ptrdiff_t pixel_stride_bytes = static_cast<std::ptrdiff_t>(pixel_bytes());
  std::ptrdiff_t channel_stride_bytes = static_cast<std::ptrdiff_t>(size_of(dtype));

  [[nodiscard]] constexpr std::size_t pixel_bytes() const {
    return static_cast<std::size_t>(channels) * size_of(dtype);
  }
  [[nodiscard]] constexpr std::size_t row_bytes() const {
    return static_cast<std::size_t>(width) * pixel_bytes();
  }
  /// Returns the size of the samples alone, without any gaps between rows.
  [[nodiscard]] constexpr std::size_t packed_bytes() const {
    return row_bytes() * static_cast<std::size_t>(height);
  }
};

/// How many of the picture's pixels one sample of a plane covers, horizontally and vertically. Each
/// is from 1 to 4.
struct PlaneScale {
  int across = 1;
  int down = 1;
  constexpr bool operator==(const PlaneScale&) const = default;
};

/// The planes that a buffer of one channel holds in mode `ycbcr` or `nv12`. Each plane has just
/// enough samples to cover the picture.
struct PlaneGeometry {
  int width = 0;       ///< The picture's width.
  int height = 0;      ///< The picture's height.
  int components = 0;  ///< 1 for Y alone, 3 for Y, Cb and Cr, or 0 in an image that is not planar.
  PlaneScale scales[3]{};  ///< The scales of Y, Cb and Cr.
  constexpr bool operator==(const PlaneGeometry&) const = default;
};

namespace detail {
class Storage;
struct Blank {};
}  // namespace detail
class ImageList;

/// One picture of height x width x channels. Copies of an Image share its pixels. Each copy keeps
/// the memory of its whole batch alive, and may outlive the context. In the planar modes, `ycbcr`
/// and `nv12`, the view is the buffer that holds all planes.
class PIXRUSH_API Image {
 public:
  struct Facts {
    ImageView view;
    Mode mode = Mode::rgb;
    int bits = 8;
    Device device = Device::cpu();
    Engine engine = Engine::cpu;
    std::string warning;
    PlaneGeometry geometry{};
  };
  /// These constructors are for the library's own use.
  Image(Facts&& facts, std::shared_ptr<detail::Storage> storage)
      : facts_(std::move(facts)), storage_(std::move(storage)) {}
  Image(const Facts& facts, std::shared_ptr<detail::Storage> storage)
      : Image(Facts(facts), std::move(storage)) {}
  explicit Image(detail::Blank /*unused*/) {}

  [[nodiscard]] const Facts& facts() const { return facts_; }
  [[nodiscard]] const ImageView& view() const { return facts_.view; }
  [[nodiscard]] void* data() const { return facts_.view.data; }
  /// `width()` and `height()` are the picture's, and differ from the view's only in a planar image.
  [[nodiscard]] int width() const { return is_planar() ? geometry().width : view().width; }
  [[nodiscard]] int height() const { return is_planar() ? geometry().height : view().height; }
  [[nodiscard]] int channels() const { return facts_.view.channels; }
  [[nodiscard]] DType dtype() const { return facts_.view.dtype; }
  /// Returns the mode, which is never `native`.
  [[nodiscard]] Mode mode() const { return facts_.mode; }
  /// Returns how many of a sample's low bits are in use.
  [[nodiscard]] int bits() const { return facts_.bits; }
  [[nodiscard]] Device device() const { return facts_.device; }
  /// Returns the engine that made the image, which is never `automatic`. A copy keeps the engine of
  /// its original, and your own pixels have `cpu`.
  [[nodiscard]] Engine engine() const { return facts_.engine; }
  /// Returns the first irregularity that was found in the file, or an empty string.
  [[nodiscard]] const std::string& warning() const { return facts_.warning; }

  [[nodiscard]] bool is_planar() const { return facts_.geometry.components > 0; }
  [[nodiscard]] const PlaneGeometry& geometry() const { return facts_.geometry; }
  /// Returns the views of the planes. `ycbcr` has Y and any Cb and Cr. `nv12` has Y, and one view
  /// with Cb and Cr as two channels. Other modes have only the image's own view.
  [[nodiscard]] std::vector<ImageView> planes() const;
  /// Returns one of `planes()` as an image that shares the memory. Y has mode `luma`, and chroma
  /// has the default mode for its number of channels. Throws `invalid_argument` for a wrong index.
  [[nodiscard]] Image plane(std::size_t index) const;

  /// Copies the pixels to new memory with packed rows, on `device` or by default on the image's own
  /// device. The copy runs after earlier work on `stream`, and is complete on return.
  [[nodiscard]] Image copy(std::optional<Device> device = {}, Stream stream = nullptr) const;

  /// Lets you drop the image while any stream still reads it, and not only the stream of the call
  /// that made it. The batch's memory is then reused only once all streams have done their earlier
  /// work.
  void share_across_streams() const;

 private:
  friend class detail::Storage;
  friend class ImageList;

  Facts facts_;
  std::shared_ptr<detail::Storage> storage_;
};

/// The results of a call: a value or an error for each source, in order.
template <class T>
class Results {
 public:
  Results() = default;
  /// For the library's own use. `errors` has one entry for each empty value.
  Results(std::vector<std::optional<T>> values, std::vector<Error> errors)
      : values_(std::move(values)), errors_(std::move(errors)) {}

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] bool ok(std::size_t index) const { return values_.at(index).has_value(); }
  /// Throws the entry's Error if it failed.
  const T& operator[](std::size_t index) const {
    const std::optional<T>& value = values_.at(index);
    if (!value) {
      throw Error(error(index));
    }
    return *value;
  }
  /// Returns why an entry failed. Throws `invalid_argument` if it did not fail.
  [[nodiscard]] const Error& error(std::size_t index) const {
    const auto found = std::ranges::lower_bound(errors_, std::optional(index), {}, &Error::index);
    if (found == errors_.end() || found->index() != index) {
      throw Error(ErrorKind::invalid_argument, "entry " + std::to_string(index) + " did not fail");
    }
    return *found;
  }
  /// Returns all errors, in order of index.
  [[nodiscard]] const std::vector<Error>& errors() const { return errors_; }

 private:
  friend class ImageList;

  std::vector<std::optional<T>> values_;
  std::vector<Error> errors_;
};

/// Unless the caller gave the memory, the images of a batch lie in one allocation, in order, with
/// packed rows. If all have the same shape they follow each other without a gap, and otherwise each
/// is aligned to 256 bytes.
using Batch = Results<Image>;

}  // namespace pixrush
