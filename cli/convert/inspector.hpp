// Describes the image that a conversion takes from a file. Context::info() tells only of the first
// frame, and not what its samples mean.
#pragma once

#include "cli/metadata/format_handler.hpp"
#include "formats/registry.hpp"
#include "gpu/memory/resources.hpp"
#include "pixel/sample_format.hpp"
#include "pixrush/source.hpp"

namespace pixrush::cli {

struct InputImage {
  // The size is that of the chosen frame and level. The mode and the bits are the picture's.
  ImageInfo info;
  // What mode `native` gives, if that is not the picture.
  std::optional<pixel::SampleFormat> samples;
  std::shared_ptr<const Container> container{};  // This is set only if the source is a path.
};

class Inspector {
 public:
  // Of the options, only the frame, the level and mode `index` count.
  Inspector(const DecodeOptions& options, const Limits& limits)
      : options_(&options), limits_(limits) {}

  // Throws what is wrong with the file's headers.
  InputImage inspect(const Source& source, const Poll& poll);

 private:
  const DecodeOptions* options_;
  Limits limits_;
  formats::Decoders decoders_{DecodeOptions{}};
  gpu::Resources resources_{-1, 0, 0};
};

}  // namespace pixrush::cli
