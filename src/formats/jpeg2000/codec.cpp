#include "formats/jpeg2000/codec.hpp"

#include "codec/sampled_image.hpp"

namespace pixrush::jpeg2000 {
namespace {

constexpr TaskSpec kDecodeTask{"decode_jpeg2000", TaskKind::decode, {0, 10e-6, 2e-9, 1e-8}};
constexpr codec::Kind kKinds[] = {
    {.id = FileKind::jpeg2000, .name = "jpeg2000", .decode_task = &kDecodeTask}};
constexpr std::string_view kExtensions[] = {".jp2", ".j2k", ".j2c", ".jpc",
                                            ".jpf", ".jpx", ".jph", ".jhc"};

}  // namespace

constinit const codec::Codec kCodec = {
    .format = Format::jpeg2000,
    .name = "jpeg2000",
    .title = "JPEG 2000",
    .extensions = kExtensions,
    .kinds = kKinds,
    .sniff = [](Bytes /*file*/) { return false; },
    .make_decoder = nullptr,
    .estimate_decode =
        [](FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
          return codec::estimated_work(kDecodeTask, pixels, 0.5);
        },
    .library = "OpenJPEG"};

}  // namespace pixrush::jpeg2000
