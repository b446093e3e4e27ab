// Decides how a picture is decoded and written, keeping all that the output's format can hold.
#pragma once

#include <string>

#include "cli/convert/inspector.hpp"
#include "cli/io/output_arguments.hpp"
#include "pixrush/info.hpp"

namespace pixrush::cli {

struct ImagePlan {
  Mode decoded = Mode::native;
  DType dtype = DType::uint8;
  Mode written = Mode::rgb;
  bool flatten = false;  // Whether the picture is composited over the background.
  bool to_srgb = false;  // Whether the ICC profile is applied.
  // Whether the output gets samples that are no picture, as mode `native` gives them.
  bool keeps_samples = false;
  Size size{};    // The size that is decoded.
  int depth = 8;  // The bits of the decoded samples.
  // Whether a warning of the decoder means that the output lacks something: damaged data, or the
  // meaning of raw components.
  bool warning_means_loss = false;
  FileMetadata metadata;
  Warnings warnings;  // The changes that the user has not asked for.
};

InputKind kind_of_input(FileKind kind, const Container& container);

// With `--to same`, returns the settings for one kind of input. Otherwise returns `settings`.
OutputSettings settings_for_kind(InputKind input, OutputSettings settings);

// Whether only a resize is requested, and the picture already fits.
bool has_nothing_to_change(const ImageInfo& info, const OutputSettings& settings);

// Throws `too_large` for metadata past the limit.
ImagePlan plan_image(const Container& container, InputImage input, const OutputSettings& settings,
                     bool is_in_place);

}  // namespace pixrush::cli
