#include "formats/jpegls/codec.hpp"

#include "codec/sampled_image.hpp"
#include "formats/jpegls/segments.hpp"

namespace pixrush::jpegls {
namespace {

constexpr TaskSpec kDecodeTask{"decode_jpegls", TaskKind::decode, {0, 20e-6, 1e-8, 2e-8}};
constexpr codec::Kind kKind{
    .id = FileKind::jpegls, .name = "jpegls", .decode_task = &kDecodeTask, .wants_native = true};
constexpr std::string_view kExtensions[] = {".jls"};

// The file starts as a JPEG does. The first segment that is not common to both tells them apart.
bool sniff(Bytes file) {
  if (!as_text(file).starts_with(kStartMarker)) {
    return false;
  }
  Bytes rest = file.subspan(kStartMarker.size());
  while (const std::optional<Segment> segment = take_segment(rest)) {
    const int code = segment->code;
    if ((code < marker::kApp0 || code > marker::kApp15) && code != marker::kCom &&
        code != marker::kDri) {
      return code == marker::kSof55 || code == marker::kLse;
    }
  }
  return false;
}

Work estimate_decode(FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
  constexpr double kFileBytesPerByte = 0.45;
  return codec::estimated_work(kDecodeTask, pixels, kFileBytesPerByte);
}

}  // namespace

constinit const codec::Codec kCodec = {.format = Format::jpegls,
                                       .name = "jpegls",
                                       .title = "JPEG-LS",
                                       .extensions = kExtensions,
                                       .kinds = {&kKind, 1},
                                       .sniff = sniff,
                                       .make_decoder = PIXRUSH_HAS_JPEGLS ? make_decoder : nullptr,
                                       .estimate_decode = estimate_decode,
                                       .library = "CharLS"};

}  // namespace pixrush::jpegls
