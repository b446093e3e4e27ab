#include "cli/formats/webp/handler.hpp"

#include <algorithm>
#include <array>

#include "cli/metadata/transfer.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

// Returns the types of the chunks, with those within an animation's frames (RFC 9649, 2.7).
std::set<std::string> chunk_types_of(Bytes file) {
  constexpr size_t kRiffHeaderBytes = 12;
  constexpr size_t kChunkHeaderBytes = 8;
  constexpr size_t kFrameHeaderBytes = 16;
  constexpr size_t kMaxTypes = 64;
  const auto size_at = [&](size_t chunk) -> size_t {
    return __builtin_bswap32(big_endian_32(file, chunk + 4));
  };
  std::set<std::string> types;
  const size_t end =
      file.size() < kRiffHeaderBytes ? 0 : std::min(file.size(), kChunkHeaderBytes + size_at(0));
  for (size_t at = kRiffHeaderBytes; at + kChunkHeaderBytes <= end && types.size() < kMaxTypes;) {
    const std::string& type = *types.emplace(as_text(file.subspan(at, 4))).first;
    at += kChunkHeaderBytes + (type == "ANMF" ? kFrameHeaderBytes : round_up(size_at(at), 2));
  }
  return types;
}

class WebpContainer final : public Container {
 public:
  explicit WebpContainer(Bytes file) : types_(chunk_types_of(file)) {}

  [[nodiscard]] std::optional<bool> is_lossless() const override {
    return !types_.contains("VP8 ");
  }
  void read_metadata(const Limits& /*limits*/, bool keeps_metadata, FileMetadata& /*metadata*/,
                     Warnings& warnings) const override {
    std::set<std::string> unknown = types_;
    for (const char* known :
         {"VP8 ", "VP8L", "VP8X", "ALPH", "ANIM", "ANMF", "ICCP", "EXIF", "XMP "}) {
      unknown.erase(known);
    }
    if (keeps_metadata && !unknown.empty()) {
      warnings.add_loss("the WebP has unknown chunks, which are dropped");
    }
  }

 private:
  std::set<std::string> types_;
};

FileKind complete_webp_options(EncodeOptions& options, std::optional<InputKind> input) {
  options.lossless = options.lossless || (input && input->is_lossless && !options.quality);
  if (!options.lossless) {
    options.quality = options.quality.value_or(kConversionQuality);
  }
  return FileKind::webp;
}

void check_webp_output(const EncodeOptions& /*options*/, std::optional<DType> dtype) {
  if (dtype == DType::uint16) {
    fail(ErrorKind::invalid_argument, "WebP has 8 bits, so --dtype uint16 needs another format");
  }
}

// A WebP is always RGB.
void fit_for_webp(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings) {
  MetadataTarget as_rgb = target;
  as_rgb.channels = 3;
  fit_to_encoder(metadata, as_rgb, warnings);
}

constexpr std::array kWebpFlags = {EncodeFlag{"quality", nullptr}, EncodeFlag{"lossless", nullptr}};

}  // namespace

constinit const FormatHandler kWebpHandler = {
    .format = Format::webp,
    .open = [](Bytes file) -> std::unique_ptr<Container> {
      return std::make_unique<WebpContainer>(file);
    },
    .holds_alpha = true,
    .holds_cmyk = false,
    .widest_type = DType::uint8,
    .flags = kWebpFlags,
    .complete_options = complete_webp_options,
    .check_output = check_webp_output,
    .fit_metadata = fit_for_webp,
};

}  // namespace pixrush::cli
