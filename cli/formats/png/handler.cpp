#include "cli/formats/png/handler.hpp"

#include <array>

#include "cli/formats/png/metadata.hpp"
#include "formats/png/parse/chunks.hpp"

namespace pixrush::cli {
namespace {

class PngContainer final : public Container {
 public:
  explicit PngContainer(Bytes file) : file_(file) {}

  void read_metadata(const Limits& limits, bool keeps_metadata, FileMetadata& metadata,
                     Warnings& warnings) const override {
    read_png_metadata(file_, limits, keeps_metadata, metadata, warnings);
  }

 private:
  Bytes file_;
};

std::unique_ptr<Container> open_png(Bytes file) { return std::make_unique<PngContainer>(file); }

EmbeddedPicture find_embedded_png(Bytes data) {
  const size_t start = as_text(data).find(png::kSignature);
  if (start == std::string_view::npos) {
    return {};
  }
  Bytes remaining = data.subspan(start + png::kSignature.size());
  bool is_complete = false;
  while (!is_complete && !remaining.empty()) {
    const Bytes chunk = png::first_chunk(remaining);
    is_complete = !chunk.empty() && as_text(png::type_of(chunk)) == "IEND";
    remaining = remaining.subspan(chunk.empty() ? remaining.size() : chunk.size());
  }
  return {data.subspan(start, data.size() - start - remaining.size()), is_complete};
}

FileKind complete_png_options(EncodeOptions& /*options*/, std::optional<InputKind> /*input*/) {
  return FileKind::png;
}

std::string_view cpu_only_png_feature(const EncodeOptions& options) {
  return options.effort == Effort::small ? "PNG with effort small" : "";
}

constexpr std::array kPngFlags = {
    EncodeFlag{"effort", "How hard PNG is compressed: fast (the default), or small, on the CPU"}};

}  // namespace

constinit const FormatHandler kPngHandler = {
    .format = Format::png,

    .open = open_png,
    .find_embedded = find_embedded_png,
    .base64_signature = "iVBORw0KGg",
    .block_term = "chunks",
    .translate_metadata = translate_from_png,
    .holds_alpha = true,
    .holds_cmyk = false,
    .holds_comments = true,
    .is_cpu_only = false,
    .scales_samples = true,
    .flags = kPngFlags,
    .complete_options = complete_png_options,
    .cpu_only_feature = cpu_only_png_feature,
    .fit_metadata = fit_for_png,
    .splice = splice_png,
};

}  // namespace pixrush::cli
