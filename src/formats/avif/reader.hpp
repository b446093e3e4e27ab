// An AVIF file that libavif has parsed.
#pragma once

#include <avif/avif.h>

#include <memory>

#include "core/bytes.hpp"
#include "pixrush/options.hpp"

namespace pixrush::avif {

class Reader {
 public:
  // The bytes must outlive the reader.
  Reader(Bytes file, const Limits& limits);

  // The planes are there only after decode().
  [[nodiscard]] const avifImage& image() const { return *decoder_->image; }
  [[nodiscard]] int frames() const { return decoder_->imageCount; }
  [[nodiscard]] bool has_alpha() const { return decoder_->alphaPresent != AVIF_FALSE; }
  // Returns the EXIF orientation that equals the properties `irot` and `imir`.
  [[nodiscard]] int orientation() const;
  // Returns the rectangle of the property `clap`, or the whole image if there is no valid one.
  [[nodiscard]] Crop clean_aperture() const;
  // Returns the frame from which the decoding of `frame` has to start.
  [[nodiscard]] int key_frame_of(int frame) const;

  void decode(int frame);
  // Writes the decoded frame as RGB or RGBA into a view of its size and depth.
  void convert(const ImageView& view) const;

 private:
  void check(avifResult result) const;

  Bytes file_;
  std::unique_ptr<avifDecoder, decltype(&avifDecoderDestroy)> decoder_;
};

}  // namespace pixrush::avif
