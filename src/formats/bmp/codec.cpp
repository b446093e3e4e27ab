// BMP's Codec, and its side of the decoder interface.
#include "formats/bmp/codec.hpp"

#include "codec/sampled_image.hpp"
#include "core/limits.hpp"
#include "formats/bmp/pixels.hpp"

namespace pixrush::bmp {
namespace {

constexpr TaskSpec kDecodeTask{"decode_bmp", TaskKind::decode, {0, 3e-6, 2.5e-10}};
constexpr codec::Kind kKind{.id = FileKind::bmp, .name = "bmp", .decode_task = &kDecodeTask};
constexpr std::string_view kExtensions[] = {".bmp"};

class BmpImage final : public codec::SampledImage {
 public:
  BmpImage(Bytes file, const Limits& limits)
      : SampledImage(kKind), header_(parse(file)), file_bytes_(file.size()) {
    set_samples(header_.width, header_.height,
                {.mode = header_.has_alpha() ? Mode::rgba : Mode::rgb});
    check_size(limits);
    check_metadata_bytes(header_.icc.size(), limits);
  }

  [[nodiscard]] ImageInfo describe(const Limits& limits) const override {
    ImageInfo info = SampledImage::describe(limits);
    info.icc.assign(header_.icc.begin(), header_.icc.end());
    return info;
  }

  void prepare(const DecodeOptions& options) override {
    if (!options.partial) {
      check_has_all_rows(header_, file_bytes_);
    }
  }

  // A run has at most 128 pixels for each byte. The rest leaves room for pixels that are skipped.
  [[nodiscard]] std::optional<u64> max_pixels_per_byte() const override { return 4096; }

 private:
  void choose(const codec::Selection& selection) override {
    SampledImage::choose(selection);
    if (selection.mode == Mode::index && header_.has_palette()) {
      set_samples(header_.width, header_.height, {.mode = Mode::gray, .bits = header_.bits});
    }
  }

  std::string decode_samples(Bytes file, const ImageView& samples, const DecodeOptions& options,
                             const Limits& /*limits*/, CancelToken& cancel) const override {
    return decode_pixels(file, header_, samples, options.partial, cancel);
  }

  Header header_;
  size_t file_bytes_;
};

}  // namespace

constinit const codec::Codec kCodec = {
    .format = Format::bmp,
    .name = "bmp",
    .title = "BMP",
    .extensions = kExtensions,
    .kinds = {&kKind, 1},
    .sniff = has_signature,
    .make_decoder = codec::PlainDecoder<BmpImage>::make,
    .estimate_decode = [](FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
      return codec::estimated_work(kDecodeTask, pixels, 1);
    }};

}  // namespace pixrush::bmp
