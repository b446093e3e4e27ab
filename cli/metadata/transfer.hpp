// Carrying a file's metadata to the file that is made of it: read, revise, fit, and write.
#pragma once

#include <vector>

#include "cli/common/warnings.hpp"
#include "cli/formats/jpeg/layout.hpp"
#include "cli/metadata/file_metadata.hpp"
#include "pixrush/encoding.hpp"
#include "pixrush/info.hpp"

namespace pixrush::cli {

// Which metadata an output gets.
enum class Keep {
  all,
  all_but_private,  // It leaves out positions, serial numbers and maker notes.
  icc,              // It keeps the description of colour alone.
  icc_unless_srgb,
  none
};

// The name that --keep has for it.
std::string_view to_string(Keep keep);

inline bool keeps_tags(Keep keep) { return keep == Keep::all || keep == Keep::all_but_private; }

// Also remarks on the content that no output holds, such as further frames. It takes the metadata
// out of `info`, and looks at `outline` only for a JPEG. Throws `too_large`.
FileMetadata read_metadata(Bytes file, const JpegOutline& outline, ImageInfo& info,
                           const Limits& limits, bool keeps_metadata, Warnings& warnings);

// What has happened to the pixels that the metadata describes.
struct PixelChanges {
  int applied_orientation = 1;
  bool changes_samples = false;  // The channels or the depth are others.
  bool changes_content = false;  // An embedded picture would show what the output does not.
};

// Drops what is not to be kept, and corrects or erases what no longer holds.
void revise_metadata(FileMetadata& metadata, Keep keep, const PixelChanges& changes,
                     Warnings& warnings);

void set_size(FileMetadata& metadata, int width, int height);

// Translates or drops what the format cannot hold. The channels do not count alpha.
struct MetadataTarget {
  Format format = Format::jpeg;
  bool is_lossless_jpeg = false;
  int channels = 3;
  bool changes_channels = false;
};
void fit_metadata(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings);

// Adds an image's entries of `exif`, `icc` and `xmp`, which point into the metadata.
void add_to_options(const FileMetadata& metadata, EncodeOptions& options);

// An encoded file, with the metadata that the encoder does not write put in.
class SplicedFile {
 public:
  SplicedFile(Bytes encoded, Format format, const FileMetadata& metadata);
  SplicedFile(const SplicedFile&) = delete;
  SplicedFile& operator=(const SplicedFile&) = delete;
  ~SplicedFile() = default;

  [[nodiscard]] std::span<const Bytes> parts() const { return parts_; }

 private:
  std::vector<u8> header_;
  std::vector<u8> inserted_;
  std::vector<Bytes> parts_;
};

}  // namespace pixrush::cli
