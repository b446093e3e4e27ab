// Decides how a picture is decoded and written, keeping all that the output's format can hold.
#pragma once

#include <string>

#include "cli/io/output_arguments.hpp"
#include "pixrush/info.hpp"

namespace pixrush::cli {

struct ImagePlan {
  Mode decoded = Mode::native;
  DType dtype = DType::uint8;
  Mode written = Mode::rgb;
  bool flatten = false;  // Whether the picture is composited over the background.

  int depth = 8;  // The bits of the decoded samples.
  // Whether a warning of the decoder means that the output lacks something: damaged data, or the
  // meaning of raw components.
  bool warning_means_loss = false;
  FileMetadata metadata;
  Warnings warnings;  // The changes that the user has not asked for.
};

// With `--to same`, returns the settings for one kind of input. Otherwise returns `settings`.
OutputSettings settings_for_kind(FileKind kind, OutputSettings settings);

// Whether only a resize is requested, and the picture already fits.
bool has_nothing_to_change(const ImageInfo& info, const OutputSettings& settings);

// Throws `too_large` for metadata past the limit.
ImagePlan plan_image(const Container& container, ImageInfo info, const OutputSettings& settings,
                     bool is_in_place);

}  // namespace pixrush::cli
