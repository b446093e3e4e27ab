// PNG's Codec, and its side of the decoder interface.
#include "formats/png/codec.hpp"

#include "formats/png/decode/cpu.hpp"
#include "formats/png/decode/plan.hpp"
#include "formats/png/parse/chunks.hpp"

namespace pixrush::png {
namespace {

constexpr TaskSpec kDecodeTask{"decode_png",
                               TaskKind::decode,
                               {0, 25e-6, 1.6e-9, 1.5e-8},
                               {140e-6, 0.6e-6, 5.3e-12, 1.8e-11, 9.5e-11}};
constexpr codec::Kind kKind{
    .id = FileKind::png, .name = "png", .decode_task = &kDecodeTask, .sub_batch_scale = 5};

Work decode_work(double inflated_bytes, double stream_bytes, double file_bytes,
                 const ImageView& pixels) {
  // In the serial pass, an inflated byte takes as long as this many bytes of the stream.
  constexpr double kStreamBytesPerInflatedByte = 0.36;
  const double serial = stream_bytes + kStreamBytesPerInflatedByte * inflated_bytes;
  return {&kDecodeTask, inflated_bytes, stream_bytes, serial, file_bytes, bytes_in(pixels)};
}

struct PngImage final : codec::ParsedImage {
  PngImage(Bytes file, const Limits& limits) : header(parse(file, limits)) {}

  [[nodiscard]] const codec::Kind& kind() const override { return kKind; }
  [[nodiscard]] const pixel::StoredImage& stored() const override { return header.stored; }
  [[nodiscard]] ImageInfo describe(const Limits& limits) const override {
    return png::describe(header, limits);
  }
  void select(const codec::Selection& selection) override {
    ParsedImage::select(selection);
    if (selection.mode == Mode::index) {
      show_indices(header);
    }
  }
  [[nodiscard]] std::optional<u64> max_pixels_per_byte() const override {
    constexpr u64 kMaxDeflateRatio = 1032;
    return divide_up(8 * kMaxDeflateRatio, header.shape.bits * header.shape.channels);
  }
  [[nodiscard]] size_t pixel_weight() const override { return header.shape.inflated_bytes(); }
  [[nodiscard]] Work work(size_t file_bytes, const ImageView& pixels) const override {
    return decode_work(header.shape.inflated_bytes(), header.stream_bytes(), file_bytes, pixels);
  }
  std::string decode_on_cpu(Bytes file, const pixel::Target& target, const DecodeOptions& options,
                            const Limits& /*limits*/, CancelToken& cancel) const override {
    return png::decode_on_cpu(file, header, target, options.partial, cancel);
  }
  [[nodiscard]] std::optional<Error> unsupported_reason(
      Engine /*engine*/, const pixel::Target& /*target*/) const override {
    return cuda_unsupported_reason(header);
  }

  Header header;
};

bool sniff(Bytes file) {
  if (codec::starts_with_signature(file, kSignature)) {
    return true;
  }
  if (!file.empty() && as_text(file).substr(1).starts_with("PNG")) {
    fail(ErrorKind::malformed, "the PNG signature is damaged, as by a transfer in text mode");
  }
  return false;
}

Work estimate_decode(FileKind /*kind*/, int /*quality*/, const ImageView& pixels) {
  const double file_bytes = kFileBytesPerByte * bytes_in(pixels);
  return decode_work(bytes_in(pixels), file_bytes, file_bytes, pixels);
}

constexpr std::string_view kExtensions[] = {".png", ".apng"};

}  // namespace

constinit const codec::Codec kCodec = {
    .format = Format::png,
    .name = "png",
    .title = "PNG",
    .extensions = kExtensions,
    .kinds = {&kKind, 1},
    .sniff = sniff,
    .make_decoder = codec::PlainDecoder<PngImage>::make,
    .estimate_decode = estimate_decode,
    .plan_gpu = codec::PlannedBatch<PngImage, CudaPlan, check_status>::make,
    .encoding = &kEncoding};

}  // namespace pixrush::png
