// The settings of contexts and calls.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "pixrush/device.hpp"
#include "pixrush/image.hpp"

namespace pixrush {

/// Exceeding any of these limits is a `too_large` error. All limits except `cpu_seconds` are
/// checked before memory is allocated for pixels.
struct Limits {
  std::uint64_t pixels = 512'000'000;                 ///< The pixels of one image or TIFF region.
  std::uint64_t file_bytes = std::uint64_t{1} << 30;  ///< The bytes that are read of one file.
  int scans = 500;                                    ///< The scans of one JPEG.
  std::uint64_t metadata_bytes = std::uint64_t{64} << 20;  ///< The metadata of one file.
  /// The decoded bytes of one call. A call that exceeds this limit fails as a whole.
  std::optional<std::uint64_t> call_bytes{};
  /// The CPU engine's time for a file whose size does not bound its work: an arithmetic JPEG, or a
  /// JPEG whose scans are damaged or out of order. A file of more than 16 megapixels or 10 MiB gets
  /// proportionally more time. The limit may be infinite.
  double cpu_seconds = 9;
};

struct ContextOptions {
  /// The GPU to use, or `cpu` for none. The default is the thread's current GPU, if there is one.
  std::optional<Device> device{};
  /// The number of threads for reading, staging and the CPU engine. 0 means one for each core that
  /// the process may use, but no more than its cgroup's CPU quota, rounded up.
  int threads = 0;
  /// The limit on GPU memory beyond the outputs, and separately the limit on pinned memory. A batch
  /// that needs more is processed in parts.
  std::size_t workspace_bytes = std::size_t{2} << 30;
  Limits limits{};
  /// With the device `cpu`, this lets `automatic` use a GPU for work that finishes sooner there,
  /// and start CUDA once that pays. Inputs and results stay on the host.
  bool borrow_gpu = false;
};

/// A rectangle in pixels, after orientation. `right` and `bottom` are exclusive.
struct Crop {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
  constexpr bool operator==(const Crop&) const = default;
};

/// Red, green and blue, from 0 to 255 whatever the depth of the samples.
using Color = std::array<std::uint8_t, 3>;
inline constexpr Color kWhite = {255, 255, 255};

/// A long call runs this function about twenty times a second, on the thread that runs the call. If
/// the function throws, the call stops and rethrows the exception.
using Poll = std::function<void()>;

/// What the components of a JPEG hold.
enum class ColorSpace { automatic, gray, ycbcr, rgb, cmyk, ycck };

PIXRUSH_API std::string_view to_string(ColorSpace colorspace);

struct DecodeOptions {
  /// `rgb`, `bgr`, `gray` and `rgba` convert as Pillow does; `native` does not convert. `luma`,
  /// `ycbcr` and `nv12` give a JPEG's own planes, and are `unsupported` unless it is grey or YCbCr.
  Mode mode = Mode::rgb;
  /// `uint8` keeps the top 8 bits of deeper samples. `uint16` keeps the file's depth and never
  /// scales. By default `native` gives the type that holds the file's samples, and other modes give
  /// `uint8`. With that default, a deeper file is an error if its largest sample is above 0 and
  /// under an eighth of its range, since it would be nearly black. Signed, floating-point and
  /// 32-bit samples have only their own type in mode `native`. Those of 64-bit floats are rounded
  /// to `float32` unless this is `float64`.
  std::optional<DType> dtype{};
  /// Whether to apply the orientation in the file's EXIF or XMP.
  bool orient = true;
  /// No crops, one for all images, or one for each. An image fails if its crop is out of bounds.
  std::vector<Crop> crop{};
  /// Overrides the guess at the colour space of a JPEG or JPEG 2000 file, for containers such as
  /// DICOM that state it themselves. Other formats and files of one component ignore it. An image
  /// fails if the colour space does not fit its three or four components.
  ColorSpace colorspace = ColorSpace::automatic;
  /// The tables that abbreviated JPEG files share, as a tables-only stream such as TIFF's
  /// JPEGTables. A file's own tables override these, and other formats ignore them.
  std::vector<std::uint8_t> tables{};
  /// Whether missing or damaged pixel data gives the pixels that libjpeg-turbo or libpng recovers,
  /// with a warning, instead of an error.
  bool partial = false;
  /// If false, `automatic` may use the `hardware` engine, whose pixels are not libjpeg-turbo's.
  bool exact = true;
  /// The colour over which a picture with alpha is composited, in mode `rgb`, `bgr` or `gray`. By
  /// default alpha is dropped, as in Pillow's `convert`.
  std::optional<Color> background{};
  /// Where the result lives: `cpu` or the context's GPU. The default is the context's device.
  std::optional<Device> device{};
  Engine engine = Engine::automatic;
  /// No pixel of `out` is written before the work already on this stream has run. Use the result on
  /// this stream, or keep it alive until the work on any other stream has finished.
  Stream stream = nullptr;
  /// Empty, or memory on `device` for each image, of exactly its shape and type. Any strides except
  /// those of interleaved rows cost a copy. The memory of an image that fails may have been
  /// written.
  std::vector<ImageView> out{};
  /// Empty, or the mode that each view of `out` is meant to hold, where `native` accepts any mode.
  /// Decoding another mode into a view is an error.
  std::vector<Mode> out_modes{};
  Poll poll{};
  /// The page, or the frame of an animation, counted from 0: no values, one for all images, or one
  /// for each. An image fails if its file has no such frame.
  std::vector<int> frame{};
  /// The index in `ImageInfo::levels`, given in the same way. A crop is in that level's pixels.
  std::vector<int> level{};
  /// Whether to convert the colours from the file's ICC profile to sRGB. The mode must be `rgb`,
  /// `bgr`, `gray` or `rgba`.
  bool to_srgb = false;
};

struct InfoOptions {
  Poll poll{};
};

struct TransferOptions {
  /// Nothing on the GPU or in pinned memory is touched before the work already on this stream has
  /// run. Use the result on this stream, or keep it alive until the work on other streams has
  /// ended.
  Stream stream = nullptr;
  /// Empty, or memory for each image. Each view has exactly the image's shape and type, and
  /// overlaps no input. The view may be empty for an entry without an image.
  std::vector<ImageView> out{};
  Poll poll{};
};

}  // namespace pixrush
