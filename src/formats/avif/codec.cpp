#include "formats/avif/codec.hpp"

#include "codec/sampled_image.hpp"

namespace pixrush::avif {
namespace {

constexpr TaskSpec kDecodeTask{"decode_avif", TaskKind::decode, {0, 10e-6, 2e-9, 1e-8}};
constexpr codec::Kind kKinds[] = {
    {.id = FileKind::avif, .name = "avif", .decode_task = &kDecodeTask}};
constexpr std::string_view kExtensions[] = {".avif", ".avifs"};

}  // namespace

constinit const codec::Codec kCodec = {
    .format = Format::avif,
    .name = "avif",
    .title = "AVIF",
    .extensions = kExtensions,
    .kinds = kKinds,
    .sniff = [](Bytes /*file*/) { return false; },
    .make_decoder = nullptr,
    .estimate_decode =
        [](FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
          return codec::estimated_work(kDecodeTask, pixels, 0.5);
        },
    .library = "libavif"};

}  // namespace pixrush::avif
