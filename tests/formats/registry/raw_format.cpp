// A format that exists only in this test, and a registry with its row. It shows all that a format
// without kernels must supply. A file is "RAW8", a byte each for width and height, and grey
// samples.
#include <array>

#include "core/limits.hpp"
#include "core/snapshot.hpp"
#include "formats/avif/codec.hpp"
#include "formats/bmp/codec.hpp"
#include "formats/gif/codec.hpp"
#include "formats/jpeg/codec.hpp"
#include "formats/jpeg2000/codec.hpp"
#include "formats/jpegls/codec.hpp"
#include "formats/png/codec.hpp"
#include "formats/pnm/codec.hpp"
#include "formats/registry.hpp"
#include "formats/tiff/codec.hpp"
#include "formats/webp/codec.hpp"
#include "pixel/fill_target.hpp"

namespace pixrush {
namespace raw {
namespace {

constexpr size_t kHeaderBytes = 6;
// A real format adds these two values to the public enumerations.
constexpr auto kFormat = static_cast<Format>(100);
constexpr auto kFileKind = static_cast<FileKind>(100);

constexpr TaskSpec kDecodeTask{"decode_raw", TaskKind::decode, {0, 1e-6, 1e-10}};
constexpr codec::Kind kKind{.id = kFileKind, .name = "raw", .decode_task = &kDecodeTask};

Work decode_work(const ImageView& pixels) {
  return {.task = &kDecodeTask,
          .samples = pixels_in(pixels),
          .in_bytes = pixels_in(pixels),
          .out_bytes = bytes_in(pixels)};
}

class RawImage final : public codec::ParsedImage {
 public:
  RawImage(Bytes file, const Limits& limits) {
    const auto header = snapshot<kHeaderBytes>(file);
    stored_ = {.width = header[4], .height = header[5], .mode = Mode::gray};
    check_pixels(stored_.width, stored_.height, limits);
  }

  [[nodiscard]] const codec::Kind& kind() const override { return kKind; }
  [[nodiscard]] const pixel::StoredImage& stored() const override { return stored_; }
  [[nodiscard]] ImageInfo describe(const Limits& /*limits*/) const override {
    ImageInfo info = pixel::describe(stored_);
    info.kind = kFileKind;
    return info;
  }
  [[nodiscard]] size_t pixel_weight() const override { return 0; }
  [[nodiscard]] Work work(size_t /*file_bytes*/, const ImageView& pixels) const override {
    return decode_work(pixels);
  }

  std::string decode_on_cpu(Bytes file, const pixel::Target& target,
                            const DecodeOptions& /*options*/, const Limits& /*limits*/,
                            CancelToken& cancel) const override {
    if (file.size() < kHeaderBytes + stored_.width * stored_.height) {
      fail(ErrorKind::truncated, "the samples end early");
    }
    pixel::fill_target(stored_, target, cancel, [&](const ImageView& rows) {
      for (int y = 0; y < rows.height; ++y) {
        std::copy_n(&file[kHeaderBytes + y * rows.width], rows.width,
                    static_cast<u8*>(rows.data) + y * rows.pitch_bytes);
      }
    });
    return "";
  }

 private:
  pixel::StoredImage stored_;
};

constexpr std::string_view kExtensions[] = {".raw8"};

constexpr codec::Codec kCodec = {
    .format = kFormat,
    .name = "raw",
    .title = "RAW",
    .extensions = kExtensions,
    .kinds = {&kKind, 1},
    .sniff = [](Bytes file) { return codec::starts_with_signature(file, "RAW8"); },
    .make_decoder = codec::PlainDecoder<RawImage>::make,
    .estimate_decode = [](FileKind /*kind*/, int /*quality*/,
                          const ImageView& pixels) { return decode_work(pixels); }};

}  // namespace
}  // namespace raw

// The linker takes this definition in place of the one in formats/codecs.cpp.
std::span<const codec::Codec* const> formats::codecs() {
  static constexpr std::array kCodecs = {
      &jpegls::kCodec, &jpeg::kCodec, &png::kCodec, &webp::kCodec, &tiff::kCodec, &jpeg2000::kCodec,
      &avif::kCodec,   &gif::kCodec,  &bmp::kCodec, &pnm::kCodec,  &raw::kCodec};
  return kCodecs;
}

}  // namespace pixrush
