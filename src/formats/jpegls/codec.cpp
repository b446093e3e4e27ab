#include "formats/jpegls/codec.hpp"

#include "codec/sampled_image.hpp"

namespace pixrush::jpegls {
namespace {

constexpr TaskSpec kDecodeTask{"decode_jpegls", TaskKind::decode, {0, 10e-6, 2e-9, 1e-8}};
constexpr codec::Kind kKinds[] = {
    {.id = FileKind::jpegls, .name = "jpegls", .decode_task = &kDecodeTask}};
constexpr std::string_view kExtensions[] = {".jls"};

}  // namespace

constinit const codec::Codec kCodec = {
    .format = Format::jpegls,
    .name = "jpegls",
    .title = "JPEG-LS",
    .extensions = kExtensions,
    .kinds = kKinds,
    .sniff = [](Bytes /*file*/) { return false; },
    .make_decoder = nullptr,
    .estimate_decode =
        [](FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
          return codec::estimated_work(kDecodeTask, pixels, 0.5);
        },
    .library = "CharLS"};

}  // namespace pixrush::jpegls
