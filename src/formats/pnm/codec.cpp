// The Codec of the Netpbm formats and PFM, and their side of the decoder interface.
#include "formats/pnm/codec.hpp"

#include "codec/sampled_image.hpp"
#include "formats/pnm/samples.hpp"

namespace pixrush::pnm {
namespace {

constexpr TaskSpec kDecodeTask{"decode_pnm", TaskKind::decode, {0, 3e-6, 0, 5e-11}};
constexpr codec::Kind kKind{.id = FileKind::pnm, .name = "pnm", .decode_task = &kDecodeTask};
constexpr std::string_view kExtensions[] = {".pnm", ".ppm", ".pgm", ".pbm", ".pam", ".pfm"};

class PnmImage final : public codec::SampledImage {
 public:
  PnmImage(Bytes file, const Limits& limits)
      : SampledImage(kKind), header_(parse(file)), file_bytes_(file.size()) {
    set_samples(header_.width, header_.height, header_.format);
    check_size(limits);
  }

  void prepare(const DecodeOptions& options) override {
    if (!options.partial) {
      check_has_all_rows(header_, file_bytes_);
    }
  }

 private:
  std::string decode_samples(Bytes file, const ImageView& samples, const DecodeOptions& options,
                             const Limits& /*limits*/, CancelToken& cancel) const override {
    return read_samples(file, header_, samples, options.partial, cancel);
  }

  Header header_;
  size_t file_bytes_;
};

}  // namespace

constinit const codec::Codec kCodec = {
    .format = Format::pnm,
    .name = "pnm",
    .title = "PNM",
    .extensions = kExtensions,
    .kinds = {&kKind, 1},
    .sniff = has_signature,
    .make_decoder = codec::PlainDecoder<PnmImage>::make,
    .estimate_decode = [](FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
      return codec::estimated_work(kDecodeTask, pixels, 1);
    }};

}  // namespace pixrush::pnm
