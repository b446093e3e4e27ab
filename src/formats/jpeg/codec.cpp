// JPEG's Codec, and its side of the decoder interface.
#include "formats/jpeg/codec.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/jpeg/decode/cpu.hpp"
#include "formats/jpeg/decode/plan.hpp"
#include "formats/jpeg/hardware/session.hpp"
#include "formats/jpeg/parse/header.hpp"
#include "formats/jpeg/parse/tables.hpp"

namespace pixrush::jpeg {
namespace {

constexpr TaskSpec kDecodeSequential{"decode_sequential",
                                     TaskKind::decode,
                                     {0, 14e-6, 1.5e-9, 1.2e-8},
                                     {70e-6, 1.1e-6, 2.2e-12, 1.8e-11, 3e-10},
                                     {150e-6, 5e-6, 5.0e-11, 5e-11, 4.0e-10}};
constexpr TaskSpec kDecodeProgressive{"decode_progressive",
                                      TaskKind::decode,
                                      {0, 8e-6, 4.3e-9, 3.1e-8},
                                      {230e-6, 8.1e-6, 1.4e-12, 1.7e-10, 4.0e-8}};
constexpr TaskSpec kDecodeArithmetic{
    "decode_arithmetic", TaskKind::decode, {0, 14e-6, 1.5e-9, 1.5e-7}};
constexpr TaskSpec kDecodeLossless{"decode_lossless",
                                   TaskKind::decode,
                                   {0, 4e-6, 6.3e-9, 2.5e-9},
                                   {110e-6, 0.4e-6, 1.6e-12, 1.8e-11, 1.4e-10}};

// The kinds are in the order of their enumerators.
constexpr codec::Kind kKinds[] = {
    {.id = FileKind::jpeg_sequential,
     .name = "sequential",
     .decode_task = &kDecodeSequential,
     .has_quality = true,
     .kernels_crop = true},
    {.id = FileKind::jpeg_progressive,
     .name = "progressive",
     .decode_task = &kDecodeProgressive,
     .has_quality = true,
     .kernels_crop = true,
     .sub_batch_scale = 24},  // One warp decodes a whole refinement scan.
    {.id = FileKind::jpeg_arithmetic,
     .name = "arithmetic",
     .decode_task = &kDecodeArithmetic,
     .has_quality = true,
     .kernels_crop = true},
    {.id = FileKind::jpeg_lossless,
     .name = "lossless",
     .decode_task = &kDecodeLossless,
     .wants_native = true,
     .kernels_crop = true},
};

const codec::Kind& kind_of(FileKind kind) { return kKinds[static_cast<size_t>(kind)]; }

Work decode_work(FileKind kind, double samples, double file_bytes, double longest_scan_bytes,
                 const ImageView& pixels) {
  // In a refinement scan, a sample takes as long as this many bytes of the file.
  constexpr double kBytesPerRefinedSample = 0.018;
  // In other scans, threads take longer subsequences of a larger file, but not in proportion.
  constexpr double kUsualFileBytes = 400e3;
  const double serial = kind == FileKind::jpeg_progressive
                            ? longest_scan_bytes + kBytesPerRefinedSample * samples
                            : std::sqrt(kUsualFileBytes * file_bytes);
  return {kind_of(kind).decode_task, samples, file_bytes, serial, file_bytes, bytes_in(pixels)};
}

struct JpegImage final : codec::ParsedImage {
  JpegImage(Bytes file, const Limits& limits, const std::shared_ptr<const Tables>& shared_tables)
      : header(parse(file, limits, shared_tables)) {}

  [[nodiscard]] const codec::Kind& kind() const override { return kind_of(header.kind); }
  [[nodiscard]] const pixel::StoredImage& stored() const override { return header.stored; }
  [[nodiscard]] ImageInfo describe(const Limits& /*limits*/) const override {
    return jpeg::describe(header);
  }
  void prepare(const DecodeOptions& options) override { prepare_decode(header, options); }

  // Arithmetic coding can spend any fraction of a bit on a block.
  [[nodiscard]] std::optional<u64> max_pixels_per_byte() const override {
    return header.kind == FileKind::jpeg_arithmetic ? std::nullopt
                                                    : std::optional<u64>(kMaxPixelsPerByte);
  }

  [[nodiscard]] size_t pixel_weight() const override {
    constexpr size_t kPixelsPerByte = 8;
    return static_cast<size_t>(header.stored.width) * header.stored.height / kPixelsPerByte;
  }

  // Blocks without an EOB delay synchronisation. Of 128 ImageNet files, those with fewer bytes for
  // each block need at most 1.8 KB for it, and the other four up to 5.9 KB.
  [[nodiscard]] bool may_be_slow() const override {
    constexpr double kMinBytesPerSample = 25.0 / kBlockSamples;
    constexpr double kMinBytes = 16 << 10;
    return header.kind == FileKind::jpeg_sequential && !header.scans.empty() &&
           header.scans[0].data.size() >= std::max(kMinBytes, kMinBytesPerSample * samples());
  }

  [[nodiscard]] Work work(size_t file_bytes, const ImageView& pixels) const override {
    size_t longest_scan_bytes = 0;
    for (const ScanHeader& scan : header.scans) {
      longest_scan_bytes = std::max(longest_scan_bytes, scan.data.size());
    }
    return decode_work(header.kind, samples(), file_bytes, longest_scan_bytes, pixels);
  }

  std::string decode_on_cpu(Bytes file, const pixel::Target& target, const DecodeOptions& options,
                            const Limits& limits, CancelToken& cancel) const override {
    return jpeg::decode_on_cpu(file, header, target, options.partial, limits, cancel);
  }

  [[nodiscard]] std::optional<Error> unsupported_reason(
      Engine engine, const pixel::Target& target) const override {
    return engine == Engine::cuda ? cuda_unsupported_reason(header)
                                  : hardware::unsupported_reason(header, target);
  }

  [[nodiscard]] double samples() const {
    double per_pixel = 0;
    for (const FrameComponent& component : header.active_components()) {
      per_pixel += component.sampling.across * component.sampling.down;
    }
    per_pixel /= header.max_sampling.across * header.max_sampling.down;
    return per_pixel * header.stored.width * header.stored.height;
  }

  Header header;
};

class JpegDecoder final : public codec::Decoder {
 public:
  explicit JpegDecoder(const DecodeOptions& options)
      : shared_tables_(parse_shared_tables(options.tables)) {}

  [[nodiscard]] std::unique_ptr<codec::ParsedImage> parse(Bytes file,
                                                          const Limits& limits) const override {
    return std::make_unique<JpegImage>(file, limits, shared_tables_);
  }

 private:
  std::shared_ptr<const Tables> shared_tables_;
};

// Makes up the header of such a photograph, so that the engines' own rules can be asked about it.
EngineSet engines_for_photograph(FileKind kind, const ImageView& pixels) {
  constexpr std::array kColorSpaces = {ColorSpace::gray, ColorSpace::unknown, ColorSpace::ycbcr,
                                       ColorSpace::cmyk};
  Header header;
  header.kind = kind;
  header.stored.bits = pixels.dtype == DType::uint8 ? 8 : 12;
  header.color_space = kColorSpaces.at(pixels.channels - 1);
  header.scans.emplace_back().data = as_bytes("\xFF\xD9");
  EngineSet engines{Engine::cpu};
  engines.set(Engine::cuda, !cuda_unsupported_reason(header));
  engines.set(Engine::hardware, !hardware::unsupported_reason(header, {.view = pixels}));
  return engines;
}

Work estimate_decode(FileKind kind, int quality, const ImageView& pixels) {
  constexpr double kLongestScanShare = 0.38;
  const bool is_lossy = kind_of(kind).has_quality;
  const double samples = is_lossy ? coded_samples(pixels, 0.25) : samples_in(pixels);
  const double bytes = is_lossy ? samples * lossy_bytes_per_sample(quality)
                                : kLosslessBytesPerByte * bytes_in(pixels);
  Work work = decode_work(kind, samples, bytes, kLongestScanShare * bytes, pixels);
  work.supported_engines = engines_for_photograph(kind, pixels);
  return work;
}

constexpr std::string_view kExtensions[] = {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"};

}  // namespace

constinit const codec::Codec kCodec = {
    .format = Format::jpeg,
    .name = "jpeg",
    .title = "JPEG",
    .extensions = kExtensions,
    .kinds = kKinds,
    .sniff = [](Bytes file) { return codec::starts_with_signature(file, "\xFF\xD8"); },
    .make_decoder = [](const DecodeOptions& options) -> std::shared_ptr<const codec::Decoder> {
      return std::make_shared<JpegDecoder>(options);
    },
    .estimate_decode = estimate_decode,
    .plan_gpu = codec::PlannedBatch<JpegImage, CudaPlan, check_status>::make,
    .open_hardware = hardware::open_session,
    .encoding = &kEncoding};

const Header& header_of(const codec::ParsedImage& image) {
  return static_cast<const JpegImage&>(image).header;
}

// The formula follows the scale that libjpeg applies to its quantisation tables.
double lossy_bytes_per_sample(int quality) {
  const double scale = quality < 50 ? 5000.0 / std::max(quality, 1) : 200.0 - 2 * quality;
  return 0.93 * std::pow(std::max(scale, 2.0), -2.0 / 3);
}

}  // namespace pixrush::jpeg
