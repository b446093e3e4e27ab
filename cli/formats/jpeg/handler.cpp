#include "cli/formats/jpeg/handler.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cli/common/text.hpp"
#include "cli/formats/jpeg/metadata.hpp"
#include "cli/metadata/trailer.hpp"
#include "cli/metadata/xmp_edits.hpp"
#include "core/fail.hpp"
#include "core/lower_case.hpp"
#include "formats/jpeg/format.hpp"
#include "formats/jpeg/metadata_segments.hpp"

namespace pixrush::cli {
namespace {

// Whether the trailer belongs to the picture, as in an MPO, and so is not the next frame.
bool owns_trailer(const JpegLayout& layout) {
  return !layout.find(jpeg::marker::kApp0 + 2, kMpfLabel).empty() ||
         xmp::describes_trailer(as_text(layout.find(jpeg::marker::kApp0 + 1, jpeg::kXmpLabel))) ||
         starts_with_samsung_record(layout.trailer);
}

// A file is Motion JPEG if the first picture is closely followed by another of about the same size,
// which the first does not own.
bool is_followed_by_frame(const JpegLayout& first) {
  // Headers, or an AVI file's audio, may lie between frames. Zero padding may have any length.
  constexpr std::ptrdiff_t kMaxGapBytes = 64 << 10;
  if (first.trailer.empty() || owns_trailer(first)) {
    return false;
  }
  const JpegLayout second = find_jpeg(first.trailer);
  if (!second.has_scan) {
    return false;
  }
  const Bytes gap = first.trailer.first(second.picture.data() - first.trailer.data());
  const u64 first_pixels = first.width * first.height;
  const u64 second_pixels = second.width * second.height;
  return std::ssize(gap) - std::ranges::count(gap, 0) <= kMaxGapBytes &&
         std::max(first_pixels, second_pixels) <= 2 * std::min(first_pixels, second_pixels);
}

class JpegContainer final : public Container {
 public:
  explicit JpegContainer(JpegLayout layout) : layout_(std::move(layout)) {}

  [[nodiscard]] bool has_next_frame() const override { return is_followed_by_frame(layout_); }
  void read_metadata(const Limits& /*limits*/, bool keeps_metadata, FileMetadata& metadata,
                     Warnings& warnings) const override {
    read_jpeg_metadata(layout_, keeps_metadata, metadata, warnings);
  }

 private:
  JpegLayout layout_;
};

std::unique_ptr<Container> open_jpeg(Bytes file) {
  return std::make_unique<JpegContainer>(layout_of(file));
}

std::unique_ptr<Container> open_mjpeg(Bytes data) {
  // Documents and archives may contain JPEGs too, which are not frames.
  const bool is_archive = as_text(data).starts_with("%PDF") || as_text(data).starts_with("PK\3\4");
  return std::make_unique<JpegContainer>(is_archive ? JpegLayout() : find_jpeg(data));
}

bool has_multipart_header(std::string_view start) {
  return contains_any(start, {"\n\xFF\xD8\xFF"}) && contains_any(lower_case(start), {"image/jpeg"});
}

EmbeddedPicture find_embedded_jpeg(Bytes data) {
  const JpegLayout found = find_jpeg(data);
  const auto marks_gain_map = [](const JpegLayout::Segment& segment) {
    return contains_any(as_text(segment.payload), {"hdrgm:", "HDRGainMap", "iso:ts:21496"});
  };
  return {found.picture, as_text(found.picture).ends_with("\xFF\xD9"),
          std::ranges::any_of(found.metadata, marks_gain_map)};
}

FileKind complete_jpeg_options(EncodeOptions& options, std::optional<InputKind> input) {
  if (input && input->is_lossless && !options.lossless) {
    options = {.lossless = true};
  }
  if (options.lossless) {
    return FileKind::jpeg_lossless;
  }
  options.quality = options.quality.value_or(kConversionQuality);
  return options.progressive ? FileKind::jpeg_progressive : FileKind::jpeg_sequential;
}

void check_jpeg_output(const EncodeOptions& options, std::optional<DType> dtype) {
  if (dtype == DType::uint16 && !options.lossless) {
    fail(ErrorKind::invalid_argument,
         "lossy JPEG has 8 bits, so --dtype uint16 needs --lossless, --to png or --to npy");
  }
}

std::string_view cpu_only_jpeg_feature(const EncodeOptions& options) {
  return options.progressive ? "progressive JPEG" : "";
}

constexpr std::array kLossyFlags = {"--quality", "--subsampling", "--progressive"};
constexpr std::array kJpegFlags = {
    EncodeFlag{"quality", "The quality, also of WebP", 1, 100, kConversionQuality},
    EncodeFlag{"subsampling", "How colour is sampled, by default 4:2:0"},
    EncodeFlag{"optimize", "Make Huffman tables for each file, to shrink it"},
    EncodeFlag{"progressive", "Write progressive files, on the CPU"},
    EncodeFlag{"restart", "The MCUs between restart markers", 0, 65535},
    EncodeFlag{.name = "lossless",
               .help = "Write lossless JPEG, which keeps the depth, or lossless WebP",
               .excludes = kLossyFlags},
    EncodeFlag{"predictor", "How those predict a sample", 1, 7, 1, {}, "--lossless"}};

}  // namespace

constinit const FormatHandler kJpegHandler = {
    .format = Format::jpeg,
    .open = open_jpeg,
    .find_embedded = find_embedded_jpeg,
    .base64_signature = "/9j/",
    .block_term = "segments",
    .raw_kind = FileKind::jpeg_lossless,
    .open_stream = open_mjpeg,
    .has_stream_header = has_multipart_header,
    .holds_alpha = false,
    .holds_cmyk = true,
    .holds_planes = true,
    .holds_comments = true,
    .is_cpu_only = false,
    .flags = kJpegFlags,
    .groups_flags = true,
    .complete_options = complete_jpeg_options,
    .check_output = check_jpeg_output,
    .cpu_only_feature = cpu_only_jpeg_feature,
    .fit_metadata = fit_for_jpeg,
    .splice = splice_jpeg,
};

}  // namespace pixrush::cli
