#include "formats/pnm/codec.hpp"

#include "codec/sampled_image.hpp"

namespace pixrush::pnm {
namespace {

constexpr TaskSpec kDecodeTask{"decode_pnm", TaskKind::decode, {0, 10e-6, 2e-9, 1e-8}};
constexpr codec::Kind kKinds[] = {
    {.id = FileKind::pnm, .name = "pnm", .decode_task = &kDecodeTask}};
constexpr std::string_view kExtensions[] = {".pnm", ".ppm", ".pgm", ".pbm", ".pam"};

}  // namespace

constinit const codec::Codec kCodec = {
    .format = Format::pnm,
    .name = "pnm",
    .title = "PNM",
    .extensions = kExtensions,
    .kinds = kKinds,
    .sniff = [](Bytes /*file*/) { return false; },
    .make_decoder = nullptr,
    .estimate_decode =
        [](FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
          return codec::estimated_work(kDecodeTask, pixels, 0.5);
        },
    .library = ""};

}  // namespace pixrush::pnm
