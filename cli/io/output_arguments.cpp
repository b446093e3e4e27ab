#include "cli/io/output_arguments.hpp"

#include <algorithm>
#include <utility>

#include "cli/common/channels.hpp"
#include "cli/common/input_file.hpp"
#include "cli/io/npy.hpp"
#include "core/fail.hpp"
#include "formats/registry.hpp"
#include "options/tables.hpp"
#include "pixel/planes.hpp"
#include "pixel/target.hpp"

namespace pixrush::cli {
namespace {

FileFormat choose_format(const OutputArguments& output, bool is_one_file) {
  const std::optional<FileFormat> named = is_one_file ? format_named_by(output.path) : std::nullopt;
  if (!output.to) {
    if (!named) {
      fail(ErrorKind::invalid_argument, "give the format with --to, as in --to png");
    }
    if (named->codec && find_handler(*named->codec) == nullptr) {
      fail(ErrorKind::invalid_argument, "the command does not write ",
           formats::codec_of(*named->codec).title, ", which the name ", output.path, " asks for");
    }
    return *named;
  }
  if (named && output.to != named && output.to != kSameFormat) {
    fail(ErrorKind::invalid_argument, "--to ", to_string(*output.to), " contradicts the name ",
         output.path);
  }
  return *output.to;
}

// Throws `invalid_argument` for a flag of a format that is not written.
void check_flag_formats(const OutputSettings& settings) {
  const FormatHandler* writer = settings.handler();
  for (const std::string_view flag : settings.given_flags) {
    if (settings.format == kSameFormat || (writer != nullptr && writer->has_flag(flag))) {
      continue;
    }
    std::string titles;
    for (const FormatHandler* handler : handlers()) {
      if (handler->has_flag(flag)) {
        titles += concat(titles.empty() ? "" : " and ", formats::codec_of(handler->format).title);
      }
    }
    fail(ErrorKind::invalid_argument, "--", flag, " is for ", titles, ", and the format is ",
         to_string(settings.format));
  }
}

// Names what the settings write if only the CPU engine writes it, or else returns an empty string.
std::string_view cpu_only_feature(const OutputSettings& settings) {
  if (const FormatHandler* writer = settings.handler(); writer != nullptr && writer->is_cpu_only) {
    return settings.title();
  }
  for (const FormatHandler* handler : handlers()) {
    const std::string_view feature =
        handler->cpu_only_feature != nullptr ? handler->cpu_only_feature(settings.encode) : "";
    if (!feature.empty()) {
      return feature;
    }
  }
  return {};
}

// Throws `invalid_argument` if the other settings do not suit the requested mode.
void check_mode(const OutputSettings& settings) {
  const Mode mode = settings.decode.mode;
  if (const FormatHandler* handler = settings.handler();
      handler != nullptr && !handler->holds_planes && pixel::is_planar(mode)) {
    fail(ErrorKind::invalid_argument, settings.title(), " cannot hold mode ", to_string(mode));
  }
  const Edits& edits = settings.edits;
  if (edits.any() && pixel::is_planar(mode)) {
    fail(ErrorKind::invalid_argument, "the planes of mode ", to_string(mode),
         " cannot be resized or filtered");
  }
  if (settings.decode.to_srgb && (pixel::shows_planes(mode) || mode == Mode::index)) {
    fail(ErrorKind::invalid_argument, "--to-srgb does not apply to mode ", to_string(mode));
  }
  if (mode == Mode::index &&
      (edits.sigma || edits.kernel || (edits.box && edits.resampling != Resampling::nearest))) {
    fail(ErrorKind::invalid_argument,
         "indices cannot be mixed, so mode index can only be resized, with --filter nearest");
  }
  if (mode == Mode::index && (settings.is_lossy || settings.format == kSameFormat)) {
    fail(ErrorKind::invalid_argument, "mode index needs a lossless format, as with --to png");
  }
}

}  // namespace

void OutputSettings::select_format(FileFormat selected, std::optional<InputKind> input) {
  format = selected;
  const FormatHandler* writer = handler();
  if (writer == nullptr) {
    return;
  }
  const EncodeOptions given = std::exchange(encode, {});
  options::for_each_field<EncodeOptions>([&](const auto& field) {
    if (writer->has_flag(field.name)) {
      encode.*field.member = given.*field.member;
    }
  });
  has_given_quality = encode.quality.has_value();
  kind = writer->complete_options(encode, input);
  is_lossy = encode.quality.has_value();
}

std::string_view OutputSettings::title() const {
  return format.codec ? formats::codec_of(*format.codec).title : to_string(format);
}

bool OutputSettings::gpu_can_encode() const {
  return format != kNpyFormat && cpu_only_feature(*this).empty();
}

OutputSettings resolve_settings(const OutputArguments& output, bool is_one_file) {
  OutputSettings settings = output.settings;
  settings.select_format(choose_format(output, is_one_file));
  check_flag_formats(settings);
  if (settings.requested_device == Device::cpu() && settings.engine > Engine::cpu) {
    fail(ErrorKind::invalid_argument, "the ", to_string(settings.engine),
         " engine needs a GPU, and the device is cpu");
  }
  check_mode(settings);
  if (const FormatHandler* handler = settings.handler();
      handler != nullptr && handler->check_output != nullptr) {
    handler->check_output(settings.encode, settings.dtype);
  }
  if (const std::string_view feature = cpu_only_feature(settings);
      !feature.empty() && settings.engine == Engine::cuda) {
    fail(ErrorKind::invalid_argument, "the cuda engine does not write ", feature);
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

EncodeOptions encode_options(const OutputSettings& settings, const FormatHandler& handler,
                             Mode mode, int bits) {
  EncodeOptions options = settings.encode;
  if (handler.scales_samples && bits % 8 != 0) {
    options.bits = bits;
  }
  if (color_channels_of(mode) != 3) {
    options.subsampling.reset();  // Subsampling is for chroma, and would blur CMYK.
  }
  return options;
}

std::string write_picture(const Image& image, const Destination& destination,
                          const OutputSettings& settings, Context& context, OutputWriter& writer,
                          FileMetadata metadata) {
  const FormatHandler* handler = settings.handler();
  if (handler == nullptr) {
    write_array(image.copy(Device::cpu()).view(), destination, writer);
    return {};
  }
  EncodeOptions options = encode_options(settings, *handler, image.mode(), image.bits());
  options.engine = engine_after_decode(settings.engine);

  Warnings warnings;
  fit_metadata(metadata,
               {handler->format, settings.is_lossy, color_channels_of(image.mode()), true},
               warnings);
  add_to_options(metadata, options);
  const EncodedBatch files = context.encode(image, handler->format, options);
  writer.write(destination, SplicedFile(files[0].bytes(), handler->format, metadata).parts());
  return warnings.text;
}

}  // namespace pixrush::cli
