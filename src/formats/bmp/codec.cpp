#include "formats/bmp/codec.hpp"

#include "codec/sampled_image.hpp"

namespace pixrush::bmp {
namespace {

constexpr TaskSpec kDecodeTask{"decode_bmp", TaskKind::decode, {0, 10e-6, 2e-9, 1e-8}};
constexpr codec::Kind kKinds[] = {
    {.id = FileKind::bmp, .name = "bmp", .decode_task = &kDecodeTask}};
constexpr std::string_view kExtensions[] = {".bmp"};

}  // namespace

constinit const codec::Codec kCodec = {
    .format = Format::bmp,
    .name = "bmp",
    .title = "BMP",
    .extensions = kExtensions,
    .kinds = kKinds,
    .sniff = [](Bytes /*file*/) { return false; },
    .make_decoder = nullptr,
    .estimate_decode =
        [](FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
          return codec::estimated_work(kDecodeTask, pixels, 0.5);
        },
    .library = ""};

}  // namespace pixrush::bmp
