// Where a command's pictures go, and in which form.
#pragma once

#include <optional>
#include <string>

#include "cli/common/file_names.hpp"
#include "cli/common/output_file.hpp"
#include "cli/common/values.hpp"
#include "cli/io/edits.hpp"
#include "cli/metadata/transfer.hpp"
#include "pixrush/encoding.hpp"

namespace pixrush::cli {

// Higher than the library's own, since most inputs have been compressed once already.
constexpr int kConversionQuality = 90;

// For all work but decoding, which is all that `hardware` does.
constexpr Engine engine_after_decode(Engine engine) {
  return engine == Engine::hardware ? Engine::automatic : engine;
}

struct OutputSettings {
  FileFormat format = FileFormat::jpeg;
  Mode mode = Mode::native;
  ColorSpace colorspace = ColorSpace::automatic;
  Color background = kWhite;
  std::optional<DType> dtype;
  bool no_orient = false;
  bool partial = false;
  std::optional<Keep> keep;
  bool allow_loss = false;
  bool names_quality = false;
  bool names_encoding = false;  // Whether any option of JPEG was given.
  Engine engine = Engine::automatic;
  std::optional<Device> requested_device;
  Limits limits;
  EncodeOptions jpeg{.quality = kConversionQuality};
  std::optional<Effort> effort;
  Edits edits;

  // Of the context.
  [[nodiscard]] std::optional<Device> device() const {
    const Device for_engine = engine == Engine::cpu ? Device::cpu() : Device::cuda();
    return requested_device || engine == Engine::automatic ? requested_device : for_engine;
  }
  [[nodiscard]] Format codec() const {
    return format == FileFormat::jpeg ? Format::jpeg : Format::png;
  }
  [[nodiscard]] bool is_lossy() const { return format == FileFormat::jpeg && !jpeg.lossless; }
  // What a decode names to get this type. Unless the user asked for 8 bits it names none, so that a
  // deep picture that would be nearly black is refused.
  [[nodiscard]] std::optional<DType> decode_dtype(DType wanted) const {
    return wanted == DType::uint8 && dtype != DType::uint8 ? std::nullopt : std::optional(wanted);
  }
  [[nodiscard]] bool keeps_depth() const { return !is_lossy() && dtype != DType::uint8; }
  [[nodiscard]] bool gpu_can_encode() const {
    return format != FileFormat::npy && !jpeg.progressive && effort != Effort::small;
  }
};

struct OutputArguments {
  std::string path;
  std::optional<FileFormat> to;
  OutputSettings settings;
  std::string jpeg_option;  // The name of one that was given, if any.
  bool force = false;
};

// With the format, which the name of one file may tell. Throws `invalid_argument` if the arguments
// contradict each other.
OutputSettings resolve_settings(const OutputArguments& output, bool is_one_file);

// Throws `invalid_argument` if both would go to standard output.
void check_json_output(bool prints_json, const std::string& output);

// For a picture that a command has made, and whose only metadata is its colours. It returns a
// warning if the format cannot hold those. Throws.
std::string write_picture(const Image& image, const Destination& destination,
                          const OutputSettings& settings, Context& context, OutputWriter& writer,
                          const ColorDescription& colors = {});

// `bits` is the recipe's.
EncodeOptions encode_options(const OutputSettings& settings, Mode written, std::optional<int> bits);

}  // namespace pixrush::cli
