#include "formats/webp/codec.hpp"

#include "codec/sampled_image.hpp"

namespace pixrush::webp {
namespace {

constexpr TaskSpec kDecodeTask{"decode_webp", TaskKind::decode, {0, 10e-6, 2e-9, 1e-8}};
constexpr codec::Kind kKinds[] = {
    {.id = FileKind::webp, .name = "webp", .decode_task = &kDecodeTask}};
constexpr std::string_view kExtensions[] = {".webp"};

}  // namespace

constinit const codec::Codec kCodec = {
    .format = Format::webp,
    .name = "webp",
    .title = "WebP",
    .extensions = kExtensions,
    .kinds = kKinds,
    .sniff = [](Bytes /*file*/) { return false; },
    .make_decoder = nullptr,
    .estimate_decode =
        [](FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
          return codec::estimated_work(kDecodeTask, pixels, 0.5);
        },
    .library = "libwebp"};

}  // namespace pixrush::webp
