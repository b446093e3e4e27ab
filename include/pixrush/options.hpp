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

/// Past any of these the answer is `too_large`, and but for `cpu_seconds` before memory is set
/// aside for pixels.
struct Limits {
  std::uint64_t pixels = 512'000'000;                      ///< Of one image.
  std::uint64_t file_bytes = std::uint64_t{1} << 30;       ///< Of one file.
  int scans = 500;                                         ///< Of one JPEG.
  std::uint64_t metadata_bytes = std::uint64_t{64} << 20;  ///< Of one file.
  /// The decoded bytes of one call. A call past it fails as a whole.
  std::optional<std::uint64_t> call_bytes{};
  /// The CPU engine's time for a file whose size does not bound its work: an arithmetic JPEG, or a
  /// JPEG whose scans are damaged or out of order. A file of more than 16 megapixels or 10 MiB gets
  /// more in proportion. It may be infinite.
  double cpu_seconds = 9;
};

struct ContextOptions {
  /// The GPU to serve, or `cpu` for none. By default the thread's current GPU, if there is one.
  std::optional<Device> device{};
  /// Threads for reading, staging and the CPU engine. 0 is one for each core that the process may
  /// use, and no more than its cgroup's CPU quota, rounded up.
  int threads = 0;
  /// The most GPU memory held beyond the outputs, and likewise the most pinned memory. A batch
  /// that needs more is worked through in parts.
  std::size_t workspace_bytes = std::size_t{2} << 30;
  Limits limits{};
  /// For the device `cpu`: lets `automatic` use a GPU for work that is done
  /// sooner there, and start CUDA once that pays. Inputs and results stay on the host.
  bool borrow_gpu = false;
};

/// In pixels, after orientation. `right` and `bottom` are the first column and row left out.
struct Crop {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
};

/// Red, green and blue, from 0 to 255 whatever the depth of the samples.
using Color = std::array<std::uint8_t, 3>;
inline constexpr Color kWhite = {255, 255, 255};

/// A long call runs this about twenty times a second, on the thread that leads its work. If it
/// throws, the call stops and throws the same.
using Poll = std::function<void()>;

/// What the components of a JPEG hold.
enum class ColorSpace { automatic, gray, ycbcr, rgb, cmyk, ycck };

PIXRUSH_API std::string_view to_string(ColorSpace colorspace);

struct DecodeOptions {
  /// `rgb`, `bgr`, `gray` and `rgba` convert as Pillow does; `native` does not convert. `luma`,
  /// `ycbcr` and `nv12` give a JPEG's own planes, and are `unsupported` unless it is grey or YCbCr.
  Mode mode = Mode::rgb;
  /// `uint8` keeps the top 8 bits of deeper samples. `uint16` keeps the file's depth and never
  /// scales. By default `native` gives whichever holds the file's samples, and other modes `uint8`.
  /// A deeper file whose largest sample is above 0 and under an eighth of its range would then be
  /// nearly black, so it is an error.
  std::optional<DType> dtype{};
  /// Whether to turn the picture as its EXIF or XMP says.
  bool orient = true;
  /// None, one for all images, or one for each. Out of bounds is that image's error.
  std::vector<Crop> crop{};
  /// Overrides the guess at what a JPEG holds, for containers such as DICOM that say it themselves.
  /// PNG and files of one component ignore it. If it does not fit a file's three or four
  /// components, that is the image's error.
  ColorSpace colorspace = ColorSpace::automatic;
  /// The tables that abbreviated JPEG files share, as a tables-only stream such as TIFF's
  /// JPEGTables. A file's own tables take the place of these, and PNG ignores them.
  std::vector<std::uint8_t> tables{};
  /// For missing or damaged pixel data, give what the CPU library makes of it, with a warning.
  bool partial = false;
  /// If false, `automatic` may use the `hardware` engine, whose pixels are not libjpeg-turbo's.
  bool exact = true;
  /// What a picture with alpha is laid on, in mode `rgb`, `bgr` or `gray`. By default alpha is
  /// dropped, as Pillow's `convert` drops it.
  std::optional<Color> background{};
  /// Where the result lives: `cpu` or the context's GPU. By default the context's device.
  std::optional<Device> device{};
  Engine engine = Engine::automatic;
  /// No pixel of `out` is written before the work already on this stream has run. Use the result
  /// on this stream, or keep it until the work on any other has finished.
  Stream stream = nullptr;
  /// None, or memory on `device` for each image, of just its shape and type. Any strides but those
  /// of interleaved rows cost a copy. The memory of an image that fails may have been written.
  std::vector<ImageView> out{};
  /// None, or the mode that each of `out` is meant to hold, where `native` is any. Decoding another
  /// mode into it is an error.
  std::vector<Mode> out_modes{};
  Poll poll{};
};

struct InfoOptions {
  Poll poll{};
};

struct TransferOptions {
  /// Nothing on the GPU or in pinned memory is touched before the work already on this stream has
  /// run. Use the result on this stream, or keep it until the work on any other has finished.
  Stream stream = nullptr;
  /// None, or memory for each image, of just its shape and type, apart from all inputs. For an
  /// entry without an image, an empty view will do.
  std::vector<ImageView> out{};
  Poll poll{};
};

}  // namespace pixrush
