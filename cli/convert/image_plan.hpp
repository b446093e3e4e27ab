// How one picture becomes a file of another format, keeping all that the format can hold.
#pragma once

#include <string>

#include "cli/io/output_arguments.hpp"
#include "pixrush/info.hpp"

namespace pixrush::cli {

struct ImagePlan {
  Mode decoded = Mode::native;
  DType dtype = DType::uint8;
  Mode written = Mode::rgb;
  bool flatten = false;     // Whether it is laid on the background.
  std::optional<int> bits;  // If the samples are to be scaled up.
  int depth = 8;            // Of the decoded samples.
  // Whether a warning of the decoder means that the output lacks something: damaged data, or what
  // a lossless file's components hold.
  bool warning_means_loss = false;
  FileMetadata metadata;
  Warnings warnings;  // What is lost without the user having asked for it.
};

// With `--to same`, this gives the wishes for one kind of file. Otherwise it changes nothing.
OutputSettings settings_for_kind(FileKind kind, OutputSettings settings);

// Whether all that is asked is a resize, for which the picture is small enough already.
bool has_nothing_to_change(const ImageInfo& info, const OutputSettings& settings);

// `outline` is that of the file's first JPEG. Throws `too_large` for metadata past the limit.
ImagePlan plan_image(Bytes file, const JpegOutline& outline, ImageInfo info,
                     const OutputSettings& settings, bool is_in_place);

}  // namespace pixrush::cli
