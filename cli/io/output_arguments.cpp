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
  if (named && output.to != named && output.to != kSameFormat) {
    fail(ErrorKind::invalid_argument, "--to ", to_string(*output.to), " contradicts the name ",
         output.path);
  }
  return *output.to;
}

// Throws `invalid_argument` for a flag of a format that is not written.
void check_flag_formats(const OutputSettings& settings) {
  for (const auto& [format, flag] : settings.given_flags) {
    if (settings.format != kSameFormat && settings.format.codec != format) {
      fail(ErrorKind::invalid_argument, flag, " is for ", formats::codec_of(format).title,
           ", and the format is ", to_string(settings.format));
    }
  }
}

// Names what the options write if only the CPU engine writes it, or else returns an empty string.
std::string_view cpu_only_feature(const EncodeOptions& options) {
  for (const FormatHandler* handler : handlers()) {
    if (const std::string_view feature = handler->cpu_only_feature(options); !feature.empty()) {
      return feature;
    }
  }
  return {};
}

}  // namespace

void OutputSettings::select_format(FileFormat selected, std::optional<FileKind> input) {
  format = selected;
  const FormatHandler* writer = handler();
  if (writer == nullptr) {
    return;
  }
  const EncodeOptions given = std::exchange(encode, {});
  options::for_each_field<EncodeOptions>([&](const auto& field) {
    if (std::ranges::count(writer->flags, std::string_view(field.name), &EncodeFlag::name) > 0) {
      encode.*field.member = given.*field.member;
    }
  });
  has_given_quality = encode.quality.has_value();
  kind = writer->complete_options(encode, input);
  is_lossy = formats::kind_of(*kind).has_quality;
}

std::string_view OutputSettings::title() const {
  return format.codec ? formats::codec_of(*format.codec).title : to_string(format);
}

bool OutputSettings::gpu_can_encode() const {
  return format != kNpyFormat && cpu_only_feature(encode).empty();
}

OutputSettings resolve_settings(const OutputArguments& output, bool is_one_file) {
  OutputSettings settings = output.settings;
  settings.select_format(choose_format(output, is_one_file));
  check_flag_formats(settings);
  if (settings.requested_device == Device::cpu() && settings.engine > Engine::cpu) {
    fail(ErrorKind::invalid_argument, "the ", to_string(settings.engine),
         " engine needs a GPU, and the device is cpu");
  }
  if (const FormatHandler* handler = settings.handler()) {
    handler->check_output(settings.encode, settings.decode.mode, settings.dtype);
  }
  if (const std::string_view feature = cpu_only_feature(settings.encode);
      !feature.empty() && settings.engine == Engine::cuda) {
    fail(ErrorKind::invalid_argument, "the cuda engine does not write ", feature);
  }
  if (settings.edits.any() && pixel::is_planar(settings.decode.mode)) {
    fail(ErrorKind::invalid_argument, "the planes of mode ", to_string(settings.decode.mode),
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
