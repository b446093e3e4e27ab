// Transfers a file's metadata to its output, in four steps: read, revise, fit and write.
#pragma once

#include <vector>

#include "cli/metadata/format_handler.hpp"

namespace pixrush::cli {

// Which metadata an output gets.
enum class Keep {
  all,
  all_but_private,  // Drops positions, serial numbers and maker notes.
  icc,              // Keeps only the description of colour.
  icc_unless_srgb,
  none
};

// Returns the value's name in --keep.
std::string_view to_string(Keep keep);

inline bool keeps_tags(Keep keep) { return keep == Keep::all || keep == Keep::all_but_private; }

// Moves the metadata out of `info`, and adds the container's. Also warns of content that no output
// holds, such as further frames. Throws `too_large`.
FileMetadata read_metadata(const Container& container, ImageInfo& info, const Limits& limits,
                           bool keeps_metadata, Warnings& warnings);

// What has happened to the pixels that the metadata describes.
struct PixelChanges {
  int applied_orientation = 1;
  bool changes_samples = false;   // The channels or the depth differ from the input's.
  bool converts_to_srgb = false;  // The ICC profile has been applied.
  bool changes_content = false;   // An embedded picture would show what the output does not.
};

// Drops what is not to be kept, and corrects or erases what is no longer true.
void revise_metadata(FileMetadata& metadata, Keep keep, const PixelChanges& changes,
                     Warnings& warnings);

void set_size(FileMetadata& metadata, int width, int height);

// Each of these drops an item that some formats tolerate and others forbid, with a warning.
void drop_broken_exif(FileMetadata& metadata, Warnings& warnings);
void drop_mismatched_profile(std::vector<u8>& icc, int channels, Warnings& warnings);

// Implements FormatHandler::fit_metadata for a format that holds only EXIF, ICC and XMP.
void fit_to_encoder(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings);

// Translates or drops what the target's format cannot hold, with a warning.
void fit_metadata(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings);

// Appends an image's entries to the options' `exif`, `icc` and `xmp`. They point into `metadata`.
void add_to_options(const FileMetadata& metadata, EncodeOptions& options);

// An encoded file, into which the metadata that the encoder does not write is inserted.
class SplicedFile {
 public:
  SplicedFile(Bytes encoded, Format format, const FileMetadata& metadata);
  SplicedFile(const SplicedFile&) = delete;
  SplicedFile& operator=(const SplicedFile&) = delete;
  ~SplicedFile() = default;

  [[nodiscard]] std::span<const Bytes> parts() const { return parts_; }

 private:
  std::vector<u8> storage_;
  std::vector<Bytes> parts_;
};

}  // namespace pixrush::cli
