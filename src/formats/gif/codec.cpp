#include "formats/gif/codec.hpp"

#include "codec/sampled_image.hpp"

namespace pixrush::gif {
namespace {

constexpr TaskSpec kDecodeTask{"decode_gif", TaskKind::decode, {0, 10e-6, 2e-9, 1e-8}};
constexpr codec::Kind kKinds[] = {
    {.id = FileKind::gif, .name = "gif", .decode_task = &kDecodeTask}};
constexpr std::string_view kExtensions[] = {".gif"};

}  // namespace

constinit const codec::Codec kCodec = {
    .format = Format::gif,
    .name = "gif",
    .title = "GIF",
    .extensions = kExtensions,
    .kinds = kKinds,
    .sniff = [](Bytes /*file*/) { return false; },
    .make_decoder = nullptr,
    .estimate_decode =
        [](FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
          return codec::estimated_work(kDecodeTask, pixels, 0.5);
        },
    .library = "giflib"};

}  // namespace pixrush::gif
