#include "formats/avif/reader.hpp"

#include <algorithm>
#include <bit>
#include <climits>

#include "core/checks.hpp"
#include "core/limits.hpp"
#include "formats/avif/boxes.hpp"

namespace pixrush::avif {

Reader::Reader(Bytes file, const Limits& limits)
    : file_(file), decoder_(avifDecoderCreate(), avifDecoderDestroy) {
  if (!decoder_) {
    throw std::bad_alloc();
  }
  // Browsers and Pillow also read the files of old encoders, which break these rules.
  decoder_->strictFlags = AVIF_STRICT_DISABLED;
  // This also bounds the AV1 frames, which may be larger than the boxes say.
  decoder_->imageSizeLimit = std::clamp<u64>(limits.pixels, 1, AVIF_DEFAULT_IMAGE_SIZE_LIMIT);
  check(avifDecoderSetIOMemory(decoder_.get(), file.data(), file.size()));
  check(avifDecoderParse(decoder_.get()));
  check_metadata_bytes(image().exif.size + image().icc.size + image().xmp.size, limits);
}

int Reader::orientation() const {
  // A row is an anticlockwise quarter turn. The columns are for no mirroring, an exchange of top
  // and bottom, and an exchange of left and right, which follow the turn.
  constexpr int kOrientations[4][3] = {{1, 4, 2}, {8, 5, 7}, {3, 2, 4}, {6, 7, 5}};
  const avifTransformFlags flags = image().transformFlags;
  const int turns = (flags & AVIF_TRANSFORM_IROT) != 0 ? image().irot.angle & 3 : 0;
  // libavif's releases name the one field of `imir` differently.
  const int mirror =
      (flags & AVIF_TRANSFORM_IMIR) != 0 ? 1 + (std::bit_cast<u8>(image().imir) & 1) : 0;
  return kOrientations[turns][mirror];
}

Crop Reader::clean_aperture() const {
  const avifImage& whole = image();
  avifCropRect box{};
  // The crop follows the upsampling of chroma, so it may start at any pixel, as in 4:4:4.
  if (avifDiagnostics ignored{};
      (whole.transformFlags & AVIF_TRANSFORM_CLAP) == 0 ||
      avifCropRectConvertCleanApertureBox(&box, &whole.clap, whole.width, whole.height,
                                          AVIF_PIXEL_FORMAT_YUV444, &ignored) == AVIF_FALSE) {
    box = {0, 0, whole.width, whole.height};
  }
  return {static_cast<int>(box.x), static_cast<int>(box.y), static_cast<int>(box.x + box.width),
          static_cast<int>(box.y + box.height)};
}

int Reader::key_frame_of(int frame) const {
  return static_cast<int>(avifDecoderNearestKeyframe(decoder_.get(), frame));
}

void Reader::decode(int frame) { check(avifDecoderNthImage(decoder_.get(), frame)); }

void Reader::convert(const ImageView& view) const {
  // libavif multiplies the pitch by a row's number in 32 bits.
  check_number("the size of an AVIF's output", 1.0 * view.pitch_bytes * view.height, 1, UINT_MAX);
  avifRGBImage rgb{};
  avifRGBImageSetDefaults(&rgb, &image());
  rgb.format = view.channels == 4 ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
  rgb.pixels = static_cast<u8*>(view.data);
  rgb.rowBytes = view.pitch_bytes;
  const avifResult result = avifImageYUVToRGB(&image(), &rgb);
  if (result == AVIF_RESULT_REFORMAT_FAILED) {
    fail(ErrorKind::unsupported, "libavif does not convert the matrix coefficients ",
         image().matrixCoefficients, " to RGB");
  }
  check(result);
}

void Reader::check(avifResult result) const {
  if (result == AVIF_RESULT_OK) {
    return;
  }
  if (result == AVIF_RESULT_OUT_OF_MEMORY) {
    throw std::bad_alloc();
  }
  if (result == AVIF_RESULT_TRUNCATED_DATA || is_cut(file_)) {
    fail(ErrorKind::truncated, "the file ends inside its boxes");
  }
  const std::string_view detail = decoder_->diag.error;
  ErrorKind kind = ErrorKind::malformed;
  if (result == AVIF_RESULT_NO_CODEC_AVAILABLE || result == AVIF_RESULT_NOT_IMPLEMENTED ||
      result == AVIF_RESULT_UNSUPPORTED_DEPTH) {
    kind = ErrorKind::unsupported;
  } else if (detail.find("too large") != std::string_view::npos) {  // No result code says this.
    kind = ErrorKind::too_large;
  }
  fail(kind, "libavif reports: ", avifResultToString(result), detail.empty() ? "" : ": ", detail);
}

}  // namespace pixrush::avif
