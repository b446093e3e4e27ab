// What the chunks of a WebP file say (RFC 9649).
#pragma once

#include <vector>

#include "core/exif.hpp"
#include "pixrush/options.hpp"

namespace pixrush::webp {

struct Header {
  int width = 0;  // The size of the canvas.
  int height = 0;
  bool has_alpha = false;
  bool is_lossy = false;  // This is false for an animation, whose frames may differ.
  bool is_animated = false;
  bool is_cut = false;  // Whether the file is shorter than its RIFF header says.
  int frames = 1;
  Metadata metadata;  // This points into the file.
};

// Throws if the file is malformed, or ends before its size is known.
Header parse(Bytes file, const Limits& limits);

// Returns a valid file with the whole frames of a cut animation, or no bytes if it has none.
std::vector<u8> whole_frames_of(Bytes file);

}  // namespace pixrush::webp
