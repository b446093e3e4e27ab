#include "cli/recipe.hpp"

#include <fmt/format.h>

#include <bit>
#include <map>
#include <regex>

#include "core/bytes.hpp"
#include "core/fail.hpp"
#include "jpeg/encode/cpu.hpp"
#include "pixel/convert.hpp"
#include "png/encode/cpu.hpp"

namespace pixrush::cli {
namespace {

bool has_alpha(Mode mode) { return mode == Mode::gray_alpha || mode == Mode::rgba; }

// From packed RGBA.
template <class Sample>
void flatten(const Image& image, Mode mode, const Color& background, Sample* out) {
  const u64 opaque = (u64{1} << image.bits()) - 1;
  const auto* in = static_cast<const Sample*>(image.data());
  for (size_t left = static_cast<size_t>(image.width()) * image.height(); left > 0;
       --left, in += 4) {
    pixel::Pixel mixed{};
    for (size_t c = 0; c < background.size(); ++c) {
      const u64 behind = background.at(c) * opaque / 255;
      mixed.channel[c] =
          static_cast<u32>((u64{in[c]} * in[3] + behind * (opaque - in[3]) + opaque / 2) / opaque);
    }
    mixed = pixel::convert(mixed, Mode::rgb, mode, 0);
    for (int c = 0; c < pixel::channels_of(mode); ++c) {
      *out++ = static_cast<Sample>(mixed.channel[c]);
    }
  }
}

// NumPy's format, version 1.0: a dictionary padded to 64 bytes, and then the packed samples.
std::vector<u8> encode_npy(const ImageView& view) {
  constexpr std::string_view kMagic{"\x93NUMPY\x01\x00", 8};
  const char* wide = std::endian::native == std::endian::little ? "<u2" : ">u2";
  std::string header = fmt::format(
      "{{'descr': '{}', 'fortran_order': False, 'shape': ({}, {}, {})}}",
      view.dtype == DType::uint8 ? "|u1" : wide, view.height, view.width, view.channels);
  const size_t prefix = kMagic.size() + 2;
  header.resize(round_up(prefix + header.size() + 1, 64) - prefix, ' ');
  header.back() = '\n';
  header = concat(kMagic, static_cast<char>(header.size()), '\0', header);
  std::vector<u8> file(header.begin(), header.end());
  const auto* samples = static_cast<const u8*>(view.data);
  file.insert(file.end(), samples, samples + view.packed_bytes());
  return file;
}

}  // namespace

std::string_view to_string(FileFormat format) {
  constexpr std::array kNames = {"jpeg", "png", "npy"};
  return kNames.at(static_cast<size_t>(format));
}

std::string both(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : "; ") + second;
}

Color parse_color(const std::string& text) {
  const std::map<std::string, Color> named = {
      {"white", {255, 255, 255}}, {"black", {0, 0, 0}}, {"gray", {128, 128, 128}}};
  if (named.contains(text)) {
    return named.at(text);
  }
  std::smatch parts;
  const bool hexadecimal = std::regex_match(
      text, parts, std::regex("#?([[:xdigit:]]{2})([[:xdigit:]]{2})([[:xdigit:]]{2})"));
  bool valid = hexadecimal ||
               std::regex_match(text, parts, std::regex(R"((\d{1,3}), ?(\d{1,3}), ?(\d{1,3}))"));
  Color color{};
  for (size_t c = 0; valid && c < color.size(); ++c) {
    const int value = std::stoi(parts[c + 1], nullptr, hexadecimal ? 16 : 10);
    valid = value <= 255;
    color.at(c) = static_cast<u8>(value);
  }
  if (!valid) {
    fail(ErrorKind::invalid_argument, "the colour '", text,
         "' is none of white, black, gray, #RRGGBB and R,G,B");
  }
  return color;
}

Recipe choose_recipe(const ImageInfo& info, FileFormat format, const Wishes& wishes) {
  Recipe recipe;
  recipe.written = wishes.mode == Mode::native ? info.mode : wishes.mode;
  if (format == FileFormat::png && recipe.written == Mode::cmyk) {
    recipe.written = Mode::rgb;
    recipe.warning = "PNG has no CMYK, so the picture is converted to RGB";
  }
  if (format == FileFormat::jpeg && has_alpha(recipe.written)) {
    const auto [red, green, blue] = wishes.background;
    recipe.written = recipe.written == Mode::gray_alpha && red == green && green == blue
                         ? Mode::gray
                         : Mode::rgb;
    recipe.warning = "JPEG has no alpha, so the picture is laid on the background";
  }
  if (info.bits > 8 && format == FileFormat::jpeg) {
    recipe.warning = both(recipe.warning, concat("JPEG keeps the top 8 of ", info.bits, " bits"));
  } else if (info.bits > 8) {
    recipe.dtype = DType::uint16;
  }
  recipe.flatten = has_alpha(info.mode) && !has_alpha(recipe.written);
  if (recipe.flatten) {
    recipe.decoded = Mode::rgba;
  } else if (recipe.written != Mode::cmyk && recipe.written != Mode::gray_alpha) {
    recipe.decoded = recipe.written;
  }
  return recipe;
}

std::vector<u8> encode(const Image& image, const Recipe& recipe, FileFormat format,
                       const Wishes& wishes) {
  ImageView view = image.view();
  std::vector<u16> flat;
  if (recipe.flatten) {
    view = {nullptr, view.width, view.height, pixel::channels_of(recipe.written), view.dtype};
    flat.resize(divide_up(view.packed_bytes(), sizeof(u16)));
    view.data = flat.data();
    if (view.dtype == DType::uint8) {
      flatten(image, recipe.written, wishes.background, static_cast<u8*>(view.data));
    } else {
      flatten(image, recipe.written, wishes.background, flat.data());
    }
  }
  if (format == FileFormat::jpeg) {
    return jpeg::encode_on_cpu(view, recipe.written, wishes.quality);
  }
  return format == FileFormat::png ? png::encode_on_cpu(view, recipe.written) : encode_npy(view);
}

}  // namespace pixrush::cli
