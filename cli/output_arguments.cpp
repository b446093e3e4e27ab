#include "cli/output_arguments.hpp"

#include <map>

#include "cli/inputs.hpp"
#include "cli/npy.hpp"
#include "core/fail.hpp"
#include "pixel/planes.hpp"

namespace pixrush::cli {
namespace {

FileFormat choose_format(const OutputArguments& output, bool is_one_file) {
  const std::map<std::string, FileFormat> by_extension = {{".jpg", FileFormat::jpeg},
                                                          {".jpeg", FileFormat::jpeg},
                                                          {".png", FileFormat::png},
                                                          {".npy", FileFormat::npy}};
  const auto named = by_extension.find(lower_case_extension(output.path));
  const bool by_name = is_one_file && named != by_extension.end();
  if (!output.to && !by_name) {
    fail(ErrorKind::invalid_argument, "give the format with --to jpeg, png or npy");
  }
  if (output.to && by_name && *output.to != named->second) {
    fail(ErrorKind::invalid_argument, "--to ", to_string(*output.to), " contradicts the name ",
         output.path);
  }
  return output.to ? *output.to : named->second;
}

}  // namespace

Wishes settle_wishes(const OutputArguments& output, bool is_one_file) {
  Wishes wishes = output.wishes;
  wishes.format = choose_format(output, is_one_file);
  if (wishes.format != FileFormat::jpeg && !output.jpeg_option.empty()) {
    fail(ErrorKind::invalid_argument, output.jpeg_option, " is for JPEG, and the format is ",
         to_string(wishes.format));
  }
  if (wishes.named_device == Device::cpu() && wishes.engine > Engine::cpu) {
    fail(ErrorKind::invalid_argument, "the ", to_string(wishes.engine),
         " engine needs a GPU, and the device is cpu");
  }
  if (wishes.dtype == DType::uint16 && wishes.is_lossy()) {
    fail(ErrorKind::invalid_argument,
         "lossy JPEG has 8 bits, so --dtype uint16 needs --lossless, --to png or --to npy");
  }
  if (wishes.jpeg.lossless) {
    wishes.jpeg.quality.reset();
  }
  if (wishes.jpeg.progressive && wishes.engine == Engine::cuda) {
    fail(ErrorKind::invalid_argument, "the cuda engine does not write progressive JPEG");
  }
  if (wishes.effort && wishes.format != FileFormat::png) {
    fail(ErrorKind::invalid_argument, "--effort is for PNG, and the format is ",
         to_string(wishes.format));
  }
  if (wishes.effort == Effort::small && wishes.engine == Engine::cuda) {
    fail(ErrorKind::invalid_argument, "the cuda engine does not write PNG with effort small");
  }
  if (wishes.format == FileFormat::png && pixel::is_planar(wishes.mode)) {
    fail(ErrorKind::invalid_argument, "PNG cannot hold mode ", to_string(wishes.mode));
  }
  if (wishes.edits.any() && pixel::is_planar(wishes.mode)) {
    fail(ErrorKind::invalid_argument, "the planes of mode ", to_string(wishes.mode),
         " cannot be resized or filtered");
  }
  if (wishes.edits.any()) {
    check(wishes.edits);
  }
  return wishes;
}

void write_picture(const Image& image, const std::string& path, const Wishes& wishes,
                   Context& context, OutputWriter& writer) {
  if (wishes.format == FileFormat::npy) {
    write_array(image.copy(Device::cpu()).view(), path, writer);
    return;
  }
  const std::optional<int> bits =
      image.bits() % 8 != 0 ? std::optional(image.bits()) : std::nullopt;
  EncodeOptions options = encode_options(wishes, image.mode(), bits);
  options.engine = after_decoding(wishes.engine);
  writer.write(path, {context.encode(image, wishes.codec(), options)[0].bytes()});
}

}  // namespace pixrush::cli
