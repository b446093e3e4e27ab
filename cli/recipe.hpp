// How one picture becomes a file of another format, keeping all that the format can hold.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/base.hpp"
#include "pixrush/info.hpp"

namespace pixrush::cli {

enum class FileFormat { jpeg, png, npy };

std::string_view to_string(FileFormat format);

using Color = std::array<u8, 3>;

// Throws `invalid_argument`.
Color parse_color(const std::string& text);

struct Wishes {
  Mode mode = Mode::native;
  int quality = 90;
  Color background = {255, 255, 255};
};

struct Recipe {
  Mode decoded = Mode::native;
  DType dtype = DType::uint8;
  Mode written = Mode::rgb;
  bool flatten = false;  // Decoded as RGBA, and laid on the background.
  std::string warning;   // What is lost without the user having asked for it.
};

Recipe choose_recipe(const ImageInfo& info, FileFormat format, const Wishes& wishes);

// From an image on the host that was decoded as the recipe says.
std::vector<u8> encode(const Image& image, const Recipe& recipe, FileFormat format,
                       const Wishes& wishes);

// Joins two messages, of which either may be empty.
std::string both(const std::string& first, const std::string& second);

}  // namespace pixrush::cli
