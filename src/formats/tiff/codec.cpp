#include "formats/tiff/codec.hpp"

#include "codec/sampled_image.hpp"

namespace pixrush::tiff {
namespace {

constexpr TaskSpec kDecodeTask{"decode_tiff", TaskKind::decode, {0, 10e-6, 2e-9, 1e-8}};
constexpr codec::Kind kKinds[] = {
    {.id = FileKind::tiff, .name = "tiff", .decode_task = &kDecodeTask}};
constexpr std::string_view kExtensions[] = {".tif", ".tiff", ".svs", ".btf"};

}  // namespace

constinit const codec::Codec kCodec = {
    .format = Format::tiff,
    .name = "tiff",
    .title = "TIFF",
    .extensions = kExtensions,
    .kinds = kKinds,
    .sniff = [](Bytes /*file*/) { return false; },
    .make_decoder = nullptr,
    .estimate_decode =
        [](FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
          return codec::estimated_work(kDecodeTask, pixels, 0.5);
        },
    .library = "libtiff"};

}  // namespace pixrush::tiff
