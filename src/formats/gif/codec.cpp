#include "formats/gif/codec.hpp"

#include "codec/sampled_image.hpp"

namespace pixrush::gif {
namespace {

constexpr TaskSpec kDecodeTask{"decode_gif", TaskKind::decode, {0, 8e-6, 8e-10, 9e-9}};
constexpr std::string_view kExtensions[] = {".gif"};

}  // namespace

constinit const codec::Kind kKind{.id = FileKind::gif, .name = "gif", .decode_task = &kDecodeTask};

constinit const codec::Codec kCodec = {
    .format = Format::gif,
    .name = "gif",
    .title = "GIF",
    .extensions = kExtensions,
    .kinds = {&kKind, 1},
    .sniff =
        [](Bytes file) {
          return codec::starts_with_signature(file, "GIF89a") ||
                 codec::starts_with_signature(file, "GIF87a");
        },
    .make_decoder = PIXRUSH_HAS_GIF ? make_decoder : nullptr,
    .estimate_decode =
        [](FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
          return codec::estimated_work(kDecodeTask, pixels, 0.3);
        },
    .library = "giflib"};

}  // namespace pixrush::gif
