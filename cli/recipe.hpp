// How one picture becomes a file of another format, keeping all that the format can hold.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/base.hpp"
#include "pixrush/encoding.hpp"
#include "pixrush/info.hpp"

namespace pixrush::cli {

enum class FileFormat { jpeg, png, npy };

std::string_view to_string(FileFormat format);

using Color = std::array<u8, 3>;

// Throws `invalid_argument`.
Color parse_color(const std::string& text);

// Higher than the library's own, since most inputs have been compressed once already.
constexpr int kConversionQuality = 90;

struct Wishes {
  FileFormat format = FileFormat::jpeg;
  Mode mode = Mode::native;
  ColorSpace colorspace = ColorSpace::automatic;
  Color background = {255, 255, 255};
  bool no_orient = false;
  bool partial = false;
  bool strip = false;
  Engine engine = Engine::automatic;
  EncodeOptions jpeg{.quality = kConversionQuality};
  std::optional<Effort> effort;

  [[nodiscard]] bool is_lossy() const { return format == FileFormat::jpeg && !jpeg.lossless; }
  [[nodiscard]] bool suits_kernels() const {
    return format != FileFormat::npy && !jpeg.progressive && effort != Effort::small;
  }
};

struct Recipe {
  Mode decoded = Mode::native;
  DType dtype = DType::uint8;
  Mode written = Mode::rgb;
  bool flatten = false;     // Decoded as RGBA, and laid on the background.
  std::optional<int> bits;  // If the samples are to be scaled up.
  std::vector<u8> exif;
  std::vector<u8> icc;
  std::string warning;  // What is lost without the user having asked for it.
};

Recipe choose_recipe(ImageInfo info, const Wishes& wishes);

// How many of a mode's channels are not alpha.
int colors_of(Mode mode);

// From packed RGBA: on the host to `memory`, and on the GPU in place, on the default stream.
ImageView flatten(const Image& image, Mode mode, const Color& background, std::vector<u16>& memory);

// A warning with the image's geometry, if an array of its shape would be taken for another.
std::string planes_beyond_shape(const Image& image);

// What comes before an array's packed samples in NumPy's format.
std::string npy_header(const ImageView& view);

// Joins two messages, of which either may be empty.
std::string both(const std::string& first, const std::string& second);

}  // namespace pixrush::cli
