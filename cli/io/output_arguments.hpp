// The flags that say where a command's pictures go and in which form, and how they are resolved.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "cli/common/output_file.hpp"
#include "cli/io/edits.hpp"
#include "cli/io/file_names.hpp"
#include "cli/metadata/transfer.hpp"

namespace pixrush::cli {

// Returns the engine for the work after decoding, since the hardware engine only decodes.
constexpr Engine engine_after_decode(Engine engine) {
  return engine == Engine::hardware ? Engine::automatic : engine;
}

struct OutputSettings {
  // The conversion starts each decode from these options, and sets the members that depend on the
  // file or on the settings below.
  DecodeOptions decode{.mode = Mode::native};
  Edits edits;
  // Once a format is selected, these options hold only that format's flags, and its defaults.
  EncodeOptions encode;
  std::set<std::string_view> given_flags;  // The names of the encode flags that were given.
  Color background = kWhite;
  std::optional<DType> dtype;
  std::optional<Keep> keep;
  bool allow_loss = false;
  Engine engine = Engine::automatic;
  std::optional<Device> requested_device;
  Limits limits;

  // select_format() sets the next four members.
  FileFormat format = kSameFormat;
  std::optional<FileKind> kind;  // The kind of file that the encoder writes.
  bool is_lossy = false;
  bool has_given_quality = false;

  // Selects the output's format. With `--to same`, `input` is the kind of the input.
  void select_format(FileFormat selected, std::optional<InputKind> input = {});

  // Returns the handler of the format, or null for an array or for `--to same`.
  [[nodiscard]] const FormatHandler* handler() const {
    return format.codec ? &handler_of(*format.codec) : nullptr;
  }
  // Returns the format's name in messages, such as "JPEG".
  [[nodiscard]] std::string_view title() const;
  // Returns the device for the Context.
  [[nodiscard]] std::optional<Device> device() const {
    const Device for_engine = engine == Engine::cpu ? Device::cpu() : Device::cuda();
    return requested_device || engine == Engine::automatic ? requested_device : for_engine;
  }
  // Returns the DecodeOptions::dtype that gives the wanted type. 8 bits are requested only if the
  // user asked for them, so that the library rejects a deep picture that would be nearly black.
  [[nodiscard]] std::optional<DType> decode_dtype(DType wanted) const {
    return wanted == DType::uint8 && dtype != DType::uint8 ? std::nullopt : std::optional(wanted);
  }
  // An array, which has no handler, holds every mode and depth.
  [[nodiscard]] bool holds_alpha() const { return !format.codec || handler()->holds_alpha; }
  [[nodiscard]] bool holds_depth() const {
    return !is_lossy && (!format.codec || handler()->widest_type != DType::uint8);
  }
  [[nodiscard]] bool keeps_depth() const { return holds_depth() && dtype != DType::uint8; }
  // Returns what a warning about lost depth ends with.
  [[nodiscard]] std::string_view depth_advice() const {
    return is_lossy && handler()->widest_type != DType::uint8 ? ", unless it is --lossless" : "";
  }
  [[nodiscard]] bool gpu_can_encode() const;
};

struct OutputArguments {
  std::string path;
  std::optional<FileFormat> to;
  OutputSettings settings;
  bool force = false;
};

// Returns the settings with the format selected, which the extension may give if the output is one
// file. Throws `invalid_argument` if the arguments contradict each other.
OutputSettings resolve_settings(const OutputArguments& output, bool is_one_file);

// Throws `invalid_argument` if JSON and a picture would both go to standard output.
void check_json_output(bool prints_json, const std::string& output);

// Returns the options that encode images of a mode and a depth in the format of `handler`.
EncodeOptions encode_options(const OutputSettings& settings, const FormatHandler& handler,
                             Mode mode, int bits);

// Writes a picture that a command has made, and returns a warning if the format cannot hold its
// metadata.
std::string write_picture(const Image& image, const Destination& destination,
                          const OutputSettings& settings, Context& context, OutputWriter& writer,
                          FileMetadata metadata = {});

}  // namespace pixrush::cli
