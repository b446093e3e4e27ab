#include "formats/webp/codec.hpp"

#include "codec/sampled_image.hpp"

namespace pixrush::webp {
namespace {

constexpr TaskSpec kDecodeTask{"decode_webp", TaskKind::decode, {0, 10e-6, 1.25e-9, 6.7e-8}};
constexpr std::string_view kExtensions[] = {".webp"};

bool sniff(Bytes file) {
  constexpr size_t kFormAt = 8;
  if (!codec::starts_with_signature(file, "RIFF")) {
    return false;
  }
  if (file.size() <= kFormAt) {
    fail(ErrorKind::truncated, "the file ends inside its signature");
  }
  return codec::starts_with_signature(file.subspan(kFormAt), "WEBP");
}

}  // namespace

constinit const codec::Kind kKind{
    .id = FileKind::webp, .name = "webp", .decode_task = &kDecodeTask};

constinit const codec::Codec kCodec = {
    .format = Format::webp,
    .name = "webp",
    .title = "WebP",
    .extensions = kExtensions,
    .kinds = {&kKind, 1},
    .sniff = sniff,
    .make_decoder = PIXRUSH_HAS_WEBP ? make_decoder : nullptr,
    .estimate_decode =
        [](FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
          return codec::estimated_work(kDecodeTask, pixels, kFileBytesPerByte);
        },
    .encoding = PIXRUSH_HAS_WEBP ? &kEncoding : nullptr,
    .library = "libwebp"};

}  // namespace pixrush::webp
