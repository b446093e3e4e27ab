#include "cli/io/output_arguments.hpp"

#include "cli/common/channels.hpp"
#include "cli/io/npy.hpp"
#include "core/fail.hpp"
#include "pixel/planes.hpp"

namespace pixrush::cli {
namespace {

FileFormat choose_format(const OutputArguments& output, bool is_one_file) {
  const std::optional<FileFormat> named = is_one_file ? format_named_by(output.path) : std::nullopt;
  if (!output.to) {
    if (!named) {
      fail(ErrorKind::invalid_argument, "give the format with --to, as in --to png");
    }
    return *named;
  }
  if (named && output.to != named && output.to != FileFormat::same) {
    fail(ErrorKind::invalid_argument, "--to ", to_string(*output.to), " contradicts the name ",
         output.path);
  }
  return *output.to;
}

}  // namespace

Wishes settle_wishes(const OutputArguments& output, bool is_one_file) {
  Wishes wishes = output.wishes;
  wishes.format = choose_format(output, is_one_file);
  wishes.names_encoding = !output.jpeg_option.empty();
  const auto may_write = [&](FileFormat format) {
    return wishes.format == format || wishes.format == FileFormat::same;
  };
  if (!may_write(FileFormat::jpeg) && !output.jpeg_option.empty()) {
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
  if (wishes.effort && !may_write(FileFormat::png)) {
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
  refuse_terminal(output.path);
  return wishes;
}

void refuse_json_beside_picture(bool prints_json, const std::string& output) {
  if (prints_json && output == kStandardStream) {
    fail(ErrorKind::invalid_argument, "standard output cannot take both the picture and --json");
  }
}

EncodeOptions encode_options(const Wishes& wishes, Mode written, std::optional<int> bits) {
  EncodeOptions options = wishes.format == FileFormat::jpeg
                              ? wishes.jpeg
                              : EncodeOptions{.bits = bits, .effort = wishes.effort};
  if (colors_of(written) != 3) {
    options.subsampling.reset();  // It is meant for chroma, and would blur inks.
  }
  return options;
}

std::string write_picture(const Image& image, const Destination& destination, const Wishes& wishes,
                          Context& context, OutputWriter& writer, const ColorDescription& colors) {
  if (wishes.format == FileFormat::npy) {
    write_array(image.copy(Device::cpu()).view(), destination, writer);
    return {};
  }
  const std::optional<int> bits =
      image.bits() % 8 != 0 ? std::optional(image.bits()) : std::nullopt;
  EncodeOptions options = encode_options(wishes, image.mode(), bits);
  options.engine = after_decoding(wishes.engine);
  FileMetadata metadata{colors};
  Remarks remarks;
  fit_metadata(metadata, {wishes.codec(), wishes.jpeg.lossless, colors_of(image.mode()), true},
               remarks);
  add_to_options(metadata, options);
  const EncodedBatch files = context.encode(image, wishes.codec(), options);
  writer.write(destination, SplicedFile(files[0].bytes(), wishes.codec(), metadata).parts());
  return remarks.warning;
}

}  // namespace pixrush::cli
