// All that the command knows of a file format beyond the library's Codec. Each folder of
// cli/formats/ defines one FormatHandler, which cli/formats/handlers.cpp lists. A format needs a
// handler only to be written, or to keep more metadata than its ImageInfo has.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "cli/common/warnings.hpp"
#include "cli/metadata/file_metadata.hpp"
#include "codec/file_reader.hpp"
#include "core/base.hpp"
#include "pixrush/encoding.hpp"
#include "pixrush/info.hpp"

namespace pixrush::cli {

// The structure of a file around its pixel data. It points into the file's bytes. This base class
// stands for a file whose structure is not known.
class Container : public Polymorphic {
 public:
  // Whether the file is a stream, in which another frame follows the first picture.
  [[nodiscard]] virtual bool has_next_frame() const { return false; }
  // Whether the file has exact samples, in a format whose kinds do not tell.
  [[nodiscard]] virtual std::optional<bool> is_lossless() const { return std::nullopt; }
  // Adds the metadata that ImageInfo lacks, and warns of content that no output holds, such as
  // further frames. Throws `too_large` for metadata past the limit.
  virtual void read_metadata(const Limits& /*limits*/, bool /*keeps_metadata*/,
                             FileMetadata& /*metadata*/, Warnings& warnings) const {
    warnings.add_silent_loss("the file may hold more than its picture, EXIF, ICC profile and XMP");
  }
};

// A picture that was found within other data.
struct EmbeddedPicture {
  Bytes bytes{};  // Empty if there is no picture.
  bool is_complete = false;
  bool is_gain_map = false;
};

// The output for which metadata is prepared.
struct MetadataTarget {
  Format format{};
  bool is_lossy = true;
  int channels = 3;  // The number of colour channels, without alpha.
  bool changes_channels = false;
};

// How an input is coded.
struct InputKind {
  FileKind kind;
  bool is_lossless;
  auto operator<=>(const InputKind&) const = default;
};

// Higher than the library's default, since most inputs have been compressed once already.
constexpr int kConversionQuality = 90;

// A flag that sets the field of EncodeOptions that has the same name in options/tables.hpp.
struct EncodeFlag {
  const char* name;
  const char* help;  // This is null if an earlier handler defines the flag.
  int min = 0;
  int max = 0;                         // The range is checked only if `max` is above `min`.
  std::optional<int> shown_default{};  // The default that the help shows.
  std::span<const char* const> excludes{};
  const char* needs = nullptr;
};

struct FormatHandler {
  Format format;

  // Reading. Each of these members may be absent.

  std::unique_ptr<Container> (*open)(Bytes file) = nullptr;
  // Opens a file that is read in parts. The container does not keep the reader.
  std::unique_ptr<Container> (*open_parts)(const codec::FileReader& file) = nullptr;
  // Returns the first picture of the format within other data.
  EmbeddedPicture (*find_embedded)(Bytes data) = nullptr;
  std::string_view base64_signature{};
  // The plural of the format's word for a Block, such as "chunks".
  std::string_view block_term{};
  // The kind of file whose components may mean anything, and are converted only on request.
  std::optional<FileKind> raw_kind{};
  // Moves what only this format can hold to the fields that all formats share, before a file of
  // another format is written.
  void (*translate_metadata)(FileMetadata& metadata, const MetadataTarget& target,
                             Warnings& warnings) = nullptr;

  // Streams. Only the handler of kCameraFormat has these two members.

  // Opens data without a signature, which may be a stream that starts with a header or mid-frame.
  std::unique_ptr<Container> (*open_stream)(Bytes data) = nullptr;
  // Whether a file starts with the multipart header of a frame.
  bool (*has_stream_header)(std::string_view start) = nullptr;

  // Writing. The functions that have a default may be null.

  bool holds_alpha;
  bool holds_cmyk;
  bool holds_planes = false;
  bool holds_comments = false;
  // The format holds the types up to this one, unless the file is lossy.
  DType widest_type = DType::uint16;
  bool records_depth = true;  // Whether a lossless file says how many bits its samples use.
  // Whether only the CPU engine writes the format.
  bool is_cpu_only = true;
  bool scales_samples = false;  // Whether samples of other depths are scaled up to 8 or 16 bits.
  std::span<const EncodeFlag> flags{};
  bool groups_flags = false;  // Whether the help lists the flags under the format's title.
  // Adds the command's defaults to the options that the flags have set, and returns the kind of
  // file that they write. They have a quality exactly if that is lossy. With `--to same`, `input`
  // is the kind of the input.
  FileKind (*complete_options)(EncodeOptions& options, std::optional<InputKind> input);
  // Throws `invalid_argument` if the format cannot hold the requested type.
  void (*check_output)(const EncodeOptions& options, std::optional<DType> dtype) = nullptr;
  // Names the files that the options write if only the CPU engine writes them, or else is empty.
  std::string_view (*cpu_only_feature)(const EncodeOptions& options) = nullptr;
  // Translates or drops the metadata that the format cannot hold, with a warning.
  void (*fit_metadata)(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings);
  // Returns the parts of a file that also has the metadata which the encoder does not write. The
  // parts point into `encoded` and `storage`.
  std::vector<Bytes> (*splice)(Bytes encoded, const FileMetadata& metadata,
                               std::vector<u8>& storage) = nullptr;

  [[nodiscard]] bool has_flag(std::string_view name) const {
    return std::ranges::count(flags, name, &EncodeFlag::name) > 0;
  }
};

std::span<const FormatHandler* const> handlers();
// Returns null if the format has no handler.
const FormatHandler* find_handler(Format format);
// Throws `unsupported` if the format has no handler, since the command then cannot write it.
const FormatHandler& handler_of(Format format);

// The format of a stream's frames, of EXIF thumbnails, and of the pictures that cameras append to a
// file. It is also the output format where a command has a default.
extern const Format kCameraFormat;

// Opens a file of any format, or other data. This function never throws an Error.
std::unique_ptr<Container> open_container(Bytes file);

}  // namespace pixrush::cli
