// How one picture becomes a file of another format, keeping all that the format can hold.
#pragma once

#include <string>

#include "cli/edits.hpp"
#include "cli/file_names.hpp"
#include "cli/metadata/carry.hpp"
#include "cli/values.hpp"
#include "pixrush/encoding.hpp"
#include "pixrush/info.hpp"

namespace pixrush::cli {

// Higher than the library's own, since most inputs have been compressed once already.
constexpr int kConversionQuality = 90;

// For all work but decoding, which is all that `hardware` does.
constexpr Engine after_decoding(Engine engine) {
  return engine == Engine::hardware ? Engine::automatic : engine;
}

struct Wishes {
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
  std::optional<Device> named_device;
  Limits limits;
  EncodeOptions jpeg{.quality = kConversionQuality};
  std::optional<Effort> effort;
  Edits edits;

  // Of the context.
  [[nodiscard]] std::optional<Device> device() const {
    const Device for_engine = engine == Engine::cpu ? Device::cpu() : Device::cuda();
    return named_device || engine == Engine::automatic ? named_device : for_engine;
  }
  [[nodiscard]] Format codec() const {
    return format == FileFormat::jpeg ? Format::jpeg : Format::png;
  }
  [[nodiscard]] bool is_lossy() const { return format == FileFormat::jpeg && !jpeg.lossless; }
  // What a decode names to get this type. Unless the user asked for 8 bits it names none, so that a
  // deep picture that would be nearly black is refused.
  [[nodiscard]] std::optional<DType> dtype_to_name(DType wanted) const {
    return wanted == DType::uint8 && dtype != DType::uint8 ? std::nullopt : std::optional(wanted);
  }
  [[nodiscard]] bool keeps_depth() const { return !is_lossy() && dtype != DType::uint8; }
  [[nodiscard]] bool suits_kernels() const {
    return format != FileFormat::npy && !jpeg.progressive && effort != Effort::small;
  }
};

struct Recipe {
  Mode decoded = Mode::native;
  DType dtype = DType::uint8;
  Mode written = Mode::rgb;
  bool flatten = false;     // Whether it is laid on the background.
  std::optional<int> bits;  // If the samples are to be scaled up.
  int depth = 8;            // Of the decoded samples.
  // Whether a warning of the decoder means that the output lacks something: damaged data, or what
  // a lossless file's components hold.
  bool is_spoilt_by_warning = false;
  FileMetadata metadata;
  Remarks remarks;  // What is lost without the user having asked for it.
};

// With `--to same`, this gives the wishes for one kind of file. Otherwise it changes nothing.
Wishes wishes_for(FileKind kind, Wishes wishes);

// Whether all that is asked is a resize, for which the picture is small enough already.
bool has_nothing_to_change(const ImageInfo& info, const Wishes& wishes);

// `outline` is that of the file's first JPEG. Throws `too_large` for metadata past the limit.
Recipe choose_recipe(Bytes file, const JpegOutline& outline, ImageInfo info, const Wishes& wishes,
                     bool is_in_place);

// `bits` is the recipe's.
EncodeOptions encode_options(const Wishes& wishes, Mode written, std::optional<int> bits);

}  // namespace pixrush::cli
