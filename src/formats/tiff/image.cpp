#include "formats/tiff/image.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "formats/tiff/codec.hpp"
#include "formats/tiff/decode/cpu.hpp"
#include "formats/tiff/decode/libtiff.hpp"
#include "formats/tiff/decode/plan.hpp"
#include "formats/tiff/parse/fields.hpp"

namespace pixrush::tiff {
namespace {

class TiffDecoder final : public codec::Decoder {
 public:
  [[nodiscard]] std::unique_ptr<codec::ParsedImage> parse(Bytes file,
                                                          const Limits& limits) const override {
    return std::make_unique<TiffImage>(file, limits);
  }

  [[nodiscard]] std::unique_ptr<codec::ParsedImage> parse_parts(
      codec::FileReader& file, const Limits& limits) const override {
    return std::make_unique<TiffImage>(file, document_of(file.path()), limits);
  }

 private:
  std::shared_ptr<Document> document_of(std::string_view path) const {
    // A call may have any number of files, and one with many patches has few.
    constexpr size_t kMaxDocuments = 1024;
    const std::lock_guard lock(mutex_);
    if (const auto found = documents_.find(path); found != documents_.end()) {
      return found->second;
    }
    if (documents_.size() == kMaxDocuments) {
      documents_.clear();
    }
    return documents_[std::string(path)] = std::make_shared<Document>();
  }

  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<Document>, std::less<>> documents_;
};

// Broken metadata counts as absent.
std::vector<u8> blob_of(const Parser& parser, const Directory& directory, Tag tag,
                        const Limits& limits) {
  const Entry* entry = directory.find(tag);
  if (entry == nullptr || value_bytes_of(entry->type) != 1 ||
      failure_of([&] { parser.check_within_file(*entry); })) {
    return {};
  }
  check_metadata_bytes(entry->count, limits);
  return parser.values(*entry, entry->count);
}

}  // namespace

std::shared_ptr<const codec::Decoder> make_decoder(const DecodeOptions& /*options*/) {
  return std::make_shared<TiffDecoder>();
}

TiffImage::TiffImage(Bytes file, const Limits& limits)
    : SampledImage(kKind),
      memory_(file),
      file_(&memory_),
      document_(std::make_shared<Document>()),
      parser_(document_->parser(memory_)),
      limits_(limits) {
  choose({});
}

TiffImage::TiffImage(codec::FileReader& file, std::shared_ptr<Document> document,
                     const Limits& limits)
    : SampledImage(kKind),
      file_(&file),
      document_(std::move(document)),
      parser_(document_->parser(file)),
      limits_(limits) {
  choose({});
}

void TiffImage::choose(const codec::Selection& selection) {
  frame_ = selection.frame;
  page_ = document_->page(parser_, frame_, selection.level);
  // Writers do not repeat the orientation in each level.
  const int orientation =
      selection.level == 0 ? page_->orientation : document_->page(parser_, frame_, 0)->orientation;
  lacks_pages_ = document_->lacks_pages();
  expands_palette_ = !page_->palette.empty() && selection.mode != Mode::index;
  set_samples(page_->width, page_->height, expands_palette_ ? pixel::SampleFormat{} : page_->format,
              orientation);
}

ImageInfo TiffImage::describe(const Limits& limits) const {
  ImageInfo info = SampledImage::describe(limits);
  info.frames = static_cast<int>(document_->frame_count(parser_));
  info.levels.clear();
  for (const Document::Level& level : document_->levels(parser_, frame_)) {
    const auto [width, height, tile_width, tile_height] = level.size;
    info.levels.push_back(stored().is_transposed()
                              ? PyramidLevel{height, width, tile_height, tile_width}
                              : level.size);
  }
  const std::shared_ptr<const Page> base = document_->page(parser_, frame_, 0);
  if (!base->is_lab) {  // The profile would describe samples that no decode gives.
    info.icc = blob_of(parser_, base->directory, Tag::icc_profile, limits);
  }
  const std::vector<u8> xmp = blob_of(parser_, base->directory, Tag::xmp, limits);
  info.xmp.assign(xmp.begin(), std::ranges::find(xmp, 0));
  if (std::vector<Field> fields = exif_fields_of(parser_, base->directory, limits);
      !fields.empty()) {
    append_directory(info.exif, std::move(fields));
  }
  check_metadata_bytes(info.icc.size() + info.xmp.size() + info.exif.size(), limits);
  return info;
}

void TiffImage::prepare(const DecodeOptions& options) {
  if (const std::optional<Error>& refusal = page_->refusal) {
    throw Error(*refusal);
  }
  if (page_->embedded.codec == nullptr) {
    check_libtiff_reads(page_->scheme);
  }
  SampledImage::prepare(options);
  is_partial_ = options.partial;
}

size_t TiffImage::narrow(pixel::Target& target, size_t /*file_bytes*/) {
  if (file_ == nullptr) {  // The pipeline decodes the same region again, to check its depth.
    return region_.data_bytes;
  }
  codec::FileReader& file = *std::exchange(file_, nullptr);
  if (page_->needs_rgba_interface) {
    check_size(limits_);
    check_file_bytes(file.size(), limits_);
    constexpr u64 kMaxPixelsPerByte = 4096;
    check_plausible(page_->width, page_->height, file.size(), kMaxPixelsPerByte);
    whole_file_ = file.gather(std::array{codec::ByteRange{0, file.size()}}).front();
    return region_.data_bytes = whole_file_.size();
  }
  const Crop box = narrow_to_region(target);
  check_size(limits_);
  region_ = read_region(*page_, box, parser_, file, limits_, is_partial_);
  return region_.data_bytes;
}

size_t TiffImage::pixel_weight() const {
  // Planning an embedded file takes the host as long as this many bytes of it do.
  constexpr size_t kWeightOfEmbedded = 8 << 10;
  size_t weight = 0;
  for (const Chunk& chunk : chunks()) {
    weight += chunk.embedded ? chunk.embedded->pixel_weight() + kWeightOfEmbedded
                             : chunk.rows * page_->row_bytes() / 4;
  }
  return weight;
}

Work TiffImage::work(size_t file_bytes, const ImageView& pixels) const {
  Work all = SampledImage::work(file_bytes, pixels);
  all.task = &decode_task_of(page_->scheme);
  all.samples = page_->needs_rgba_interface ? all.samples : 0;
  for (const Chunk& chunk : chunks()) {
    if (chunk.embedded) {
      const Work own = chunk.embedded->work(chunk.data.size(), {});
      all.task = own.task;
      all.samples += own.samples;
      all.serial = std::max(all.serial, own.serial);
    } else {
      all.samples += 1.0 * chunk.rows * page_->row_bytes();
      all.serial = std::max(all.serial, 1.0 * chunk.data.size());
    }
  }
  return all;
}

std::optional<Error> TiffImage::unsupported_reason(Engine /*engine*/,
                                                   const pixel::Target& target) const {
  return cuda_unsupported_reason(*this, target);
}

std::string TiffImage::decode_samples(Bytes /*file*/, const ImageView& samples,
                                      const DecodeOptions& options, const Limits& limits,
                                      CancelToken& cancel) const {
  if (page_->needs_rgba_interface) {
    return read_as_rgb(whole_file_, *page_, samples, options.partial);
  }
  return decode_chunks(*this, samples, options.partial, limits, cancel);
}

}  // namespace pixrush::tiff
