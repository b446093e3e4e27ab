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

OutputSettings resolve_settings(const OutputArguments& output, bool is_one_file) {
  OutputSettings settings = output.settings;
  settings.format = choose_format(output, is_one_file);
  settings.names_encoding = !output.jpeg_option.empty();
  const auto may_write = [&](FileFormat format) {
    return settings.format == format || settings.format == FileFormat::same;
  };
  if (!may_write(FileFormat::jpeg) && !output.jpeg_option.empty()) {
    fail(ErrorKind::invalid_argument, output.jpeg_option, " is for JPEG, and the format is ",
         to_string(settings.format));
  }
  if (settings.requested_device == Device::cpu() && settings.engine > Engine::cpu) {
    fail(ErrorKind::invalid_argument, "the ", to_string(settings.engine),
         " engine needs a GPU, and the device is cpu");
  }
  if (settings.dtype == DType::uint16 && settings.is_lossy()) {
    fail(ErrorKind::invalid_argument,
         "lossy JPEG has 8 bits, so --dtype uint16 needs --lossless, --to png or --to npy");
  }
  if (settings.jpeg.lossless) {
    settings.jpeg.quality.reset();
  }
  if (settings.jpeg.progressive && settings.engine == Engine::cuda) {
    fail(ErrorKind::invalid_argument, "the cuda engine does not write progressive JPEG");
  }
  if (settings.effort && !may_write(FileFormat::png)) {
    fail(ErrorKind::invalid_argument, "--effort is for PNG, and the format is ",
         to_string(settings.format));
  }
  if (settings.effort == Effort::small && settings.engine == Engine::cuda) {
    fail(ErrorKind::invalid_argument, "the cuda engine does not write PNG with effort small");
  }
  if (settings.format == FileFormat::png && pixel::is_planar(settings.mode)) {
    fail(ErrorKind::invalid_argument, "PNG cannot hold mode ", to_string(settings.mode));
  }
  if (settings.edits.any() && pixel::is_planar(settings.mode)) {
    fail(ErrorKind::invalid_argument, "the planes of mode ", to_string(settings.mode),
         " cannot be resized or filtered");
  }
  if (settings.edits.any()) {
    check(settings.edits);
  }
  reject_terminal(output.path);
  return settings;
}

void check_json_output(bool prints_json, const std::string& output) {
  if (prints_json && output == kStandardStream) {
    fail(ErrorKind::invalid_argument, "standard output cannot take both the picture and --json");
  }
}

EncodeOptions encode_options(const OutputSettings& settings, Mode written,
                             std::optional<int> bits) {
  EncodeOptions options = settings.format == FileFormat::jpeg
                              ? settings.jpeg
                              : EncodeOptions{.bits = bits, .effort = settings.effort};
  if (color_channels_of(written) != 3) {
    options.subsampling.reset();  // It is meant for chroma, and would blur inks.
  }
  return options;
}

std::string write_picture(const Image& image, const Destination& destination,
                          const OutputSettings& settings, Context& context, OutputWriter& writer,
                          const ColorDescription& colors) {
  if (settings.format == FileFormat::npy) {
    write_array(image.copy(Device::cpu()).view(), destination, writer);
    return {};
  }
  const std::optional<int> bits =
      image.bits() % 8 != 0 ? std::optional(image.bits()) : std::nullopt;
  EncodeOptions options = encode_options(settings, image.mode(), bits);
  options.engine = engine_after_decode(settings.engine);
  FileMetadata metadata{colors};
  Warnings warnings;
  fit_metadata(metadata,
               {settings.codec(), settings.jpeg.lossless, color_channels_of(image.mode()), true},
               warnings);
  add_to_options(metadata, options);
  const EncodedBatch files = context.encode(image, settings.codec(), options);
  writer.write(destination, SplicedFile(files[0].bytes(), settings.codec(), metadata).parts());
  return warnings.text;
}

}  // namespace pixrush::cli
