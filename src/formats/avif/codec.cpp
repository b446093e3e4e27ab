#include "formats/avif/codec.hpp"

#include "codec/sampled_image.hpp"

namespace pixrush::avif {
namespace {

constexpr TaskSpec kDecodeTask{"decode_avif", TaskKind::decode, {0, 30e-6, 1.3e-9, 1.15e-7}};
constexpr std::string_view kExtensions[] = {".avif", ".avifs"};

// The box `ftyp` holds the major brand, a version, and the compatible brands. HEIC shares the major
// brands `mif1` and `msf1`, so only a brand of AVIF itself decides.
bool sniff(Bytes file) {
  constexpr size_t kMajorBrandAt = 8;
  if (file.size() < kMajorBrandAt || as_text(file).substr(4, 4) != "ftyp") {
    return false;
  }
  const size_t box_bytes = big_endian_32(file, 0);
  const std::string_view box = as_text(file).substr(0, box_bytes);
  for (size_t at = kMajorBrandAt; at < box.size(); at += 4) {
    if (const std::string_view brand = box.substr(at, 4); brand == "avif" || brand == "avis") {
      return true;
    }
  }
  if (file.size() < kMajorBrandAt + 4) {
    fail(ErrorKind::truncated, "the file ends inside its signature");
  }
  return false;
}

}  // namespace

constinit const codec::Kind kKind{
    .id = FileKind::avif, .name = "avif", .decode_task = &kDecodeTask};

constinit const codec::Codec kCodec = {
    .format = Format::avif,
    .name = "avif",
    .title = "AVIF",
    .extensions = kExtensions,
    .kinds = {&kKind, 1},
    .sniff = sniff,
    .make_decoder = PIXRUSH_HAS_AVIF ? make_decoder : nullptr,
    .estimate_decode =
        [](FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
          return codec::estimated_work(kDecodeTask, pixels, 0.02);
        },
    .library = "libavif"};

}  // namespace pixrush::avif
