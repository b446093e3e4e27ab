#include "formats/jpeg2000/codec.hpp"

#include "codec/sampled_image.hpp"
#include "formats/jpeg2000/boxes.hpp"
#include "formats/jpeg2000/codestream.hpp"

namespace pixrush::jpeg2000 {
namespace {

constexpr TaskSpec kDecodeTask{"decode_jpeg2000", TaskKind::decode, {0, 30e-6, 7e-9, 1.35e-7}};
constexpr TaskSpec kDecodeHtTask{"decode_htj2k", TaskKind::decode, {0, 40e-6, 6.5e-9, 1.2e-8}};
constexpr codec::Kind kKinds[] = {
    {.id = FileKind::jpeg2000,
     .name = "jpeg2000",
     .decode_task = &kDecodeTask,
     .wants_native = true,
     .reads_regions = true},
    {.id = FileKind::htj2k, .name = "htj2k", .decode_task = &kDecodeHtTask, .wants_native = true}};
constexpr std::string_view kExtensions[] = {".jp2", ".j2k", ".j2c", ".jpc",
                                            ".jpf", ".jpx", ".jph", ".jhc"};

bool sniff(Bytes file) {
  return codec::starts_with_signature(file, kCodestreamSignature) ||
         codec::starts_with_signature(file, kSignatureBox);
}

Work estimate_decode(FileKind kind, int /*quality*/, const ImageView& pixels) {
  return codec::estimated_work(kind == FileKind::htj2k ? kDecodeHtTask : kDecodeTask, pixels,
                               kFileBytesPerByte);
}

}  // namespace

constinit const codec::Codec kCodec = {
    .format = Format::jpeg2000,
    .name = "jpeg2000",
    .title = "JPEG 2000",
    .extensions = kExtensions,
    .kinds = kKinds,
    .sniff = sniff,
    .make_decoder = PIXRUSH_HAS_JPEG2000 ? make_decoder : nullptr,
    .estimate_decode = estimate_decode,
    .encoding = PIXRUSH_HAS_JPEG2000 ? &kEncoding : nullptr,
    .library = "OpenJPEG"};

}  // namespace pixrush::jpeg2000
