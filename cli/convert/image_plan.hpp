// How one picture becomes a file of another format, keeping all that the format can hold.
#pragma once

#include <string>

#include "cli/io/output_arguments.hpp"
#include "pixrush/info.hpp"

namespace pixrush::cli {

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

}  // namespace pixrush::cli
