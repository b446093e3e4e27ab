#include "formats/tiff/parse/page.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <tuple>

#include "formats/jpeg/codec.hpp"
#include "formats/jpeg2000/codec.hpp"
#include "formats/webp/codec.hpp"

namespace pixrush::tiff {
namespace {

class PageParser {
 public:
  PageParser(const Parser& parser, Page& page) : parser_(&parser), page_(&page) {}

  void read_geometry() {
    Page& page = *page_;
    constexpr u64 kMaxSide = std::numeric_limits<int>::max();
    page.width = bounded("ImageWidth", number(Tag::image_width, 0), kMaxSide);
    page.height = bounded("ImageLength", number(Tag::image_length, 0), kMaxSide);
    samples_ = bounded("SamplesPerPixel", number(Tag::samples_per_pixel, 1), 0xFFFF);
    page.planes = number(Tag::planar_configuration, 1) == 2 ? samples_ : 1;
    page.chunk_samples = samples_ / page.planes;
    const u64 orientation = number(Tag::orientation, 1);
    page.orientation = orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
    page.is_tiled = find(Tag::tile_width) != nullptr;
    if (page.is_tiled) {
      page.chunk_width = bounded("TileWidth", number(Tag::tile_width, 0), kMaxSide);
      page.chunk_height = bounded("TileLength", number(Tag::tile_length, 0), kMaxSide);
    } else {
      const u64 rows = number(Tag::rows_per_strip, 0);
      page.chunk_width = page.width;
      page.chunk_height = rows == 0 ? page.height : std::min<u64>(rows, page.height);
    }
    page.format.bits =
        static_cast<int>(bounded("BitsPerSample", number(Tag::bits_per_sample, 1), 128));
  }

  void read_coding() {
    Page& page = *page_;
    page.scheme = static_cast<Scheme>(bounded("Compression", number(Tag::compression, 1), 0xFFFF));
    page.scheme = page.scheme == Scheme::old_deflate ? Scheme::deflate : page.scheme;
    page.is_bit_reversed = number(Tag::fill_order, 1) == 2;
    if (const Entry* options = find(page.is_fax() ? Tag::t4_options : Tag::lerc_parameters)) {
      const std::vector<u64> values =
          parser_->numbers(*options, 0, std::min<u64>(options->count, 2));
      page.scheme_options.assign(values.begin(), values.end());
    }
    page.embedded.codec = embedded_codec();
    // As in libtiff, the schemes of TIFF's baseline ignore the tag.
    if (page.scheme != Scheme::none && page.scheme != Scheme::packbits && !page.is_fax() &&
        page.embedded.codec == nullptr) {
      page.predictor = static_cast<Predictor>(
          bounded("Predictor", std::max<u64>(number(Tag::predictor, 1), 1), 3));
    }
  }

  void read_samples() {
    using enum pixel::Number;
    pixel::SampleFormat& format = page_->format;
    format.mode = Mode::gray;
    format.extra_channels = static_cast<int>(samples_) - 1;
    const u64 code = same_for_all(Tag::sample_format, 1, "types");
    format.number =
        code == 2 || code == 3 ? static_cast<pixel::Number>(code - 1) : unsigned_integer;
    const int bits = format.bits;
    read_colors();
    if (page_->needs_rgba_interface) {
      format = {};
      return;
    }
    std::ignore = same_for_all(Tag::bits_per_sample, 1, "depths");
    if (code > 4) {
      fail(ErrorKind::unsupported, "the samples are complex numbers");
    }
    if (format.number == floating ? bits != 16 && bits != 32 && bits != 64 : bits > 32) {
      fail(ErrorKind::unsupported, "the samples are ", bits, "-bit ",
           format.number == floating ? "floats" : "integers");
    }
    if (number(Tag::image_depth, 1) > 1) {
      fail(ErrorKind::unsupported, "the page is a volume with an ImageDepth");
    }
    if (page_->predictor == Predictor::floating_point
            ? format.number != floating
            : page_->predictor == Predictor::horizontal &&
                  (bits < 8 || !std::has_single_bit<u32>(bits))) {
      fail(ErrorKind::unsupported, "the predictor does not suit the samples");
    }
    if (const Entry* nodata = find(Tag::gdal_nodata)) {
      const std::vector<u8> bytes = parser_->values(*nodata, 64);
      const std::string_view text = as_text(bytes);
      std::from_chars(text.data(), text.data() + text.size(), page_->nodata);
    }
  }

  void read_chunk_tables() {
    Page& page = *page_;
    // Early writers of tiles used the tags of strips.
    const auto either = [&](Tag first, Tag second) {
      return find(first) != nullptr ? find(first) : find(second);
    };
    const Entry* offsets = either(Tag::tile_offsets, Tag::strip_offsets);
    const Entry* counts = either(Tag::tile_byte_counts, Tag::strip_byte_counts);
    const u64 in_plane = page.chunks_across() * page.chunks_down();
    for (const Entry* table : {offsets, counts != nullptr ? counts : offsets}) {
      if (table == nullptr || table->count / page.planes < in_plane) {
        fail(ErrorKind::malformed, "the image of ", page.width, " x ", page.height, " pixels has ",
             in_plane, page.is_tiled ? " tiles" : " strips", " in each plane, and the file lists ",
             table == nullptr ? 0 : table->count);
      }
      parser_->check_within_file(*table);
    }
    page.offsets = *offsets;
    page.byte_counts = counts != nullptr ? std::optional(*counts) : std::nullopt;
  }

  void make_embedded_decoder() {
    EmbeddedFormat& embedded = page_->embedded;
    if (embedded.codec == nullptr) {
      return;
    }
    if (embedded.codec->make_decoder == nullptr) {
      fail(ErrorKind::unsupported, "the tiles are ", embedded.codec->title,
           ", and this pixrush was built without ", embedded.codec->library);
    }
    constexpr u64 kMaxTablesBytes = 1 << 16;
    DecodeOptions options;
    if (const Entry* tables = find(Tag::jpeg_tables);
        tables != nullptr && page_->scheme == Scheme::jpeg) {
      options.tables = parser_->values(*tables, kMaxTablesBytes);
    }
    if (const auto error =
            failure_of([&] { embedded.decoder = embedded.codec->make_decoder(options); })) {
      fail(ErrorKind::malformed, "JPEGTables is damaged: ", error->cause());
    }
    if (page_->chunk_samples != 3) {
      return;
    }
    // Aperio's code 33003 means YCbCr whatever the tags say, but Bio-Formats writes RGB with it.
    if (photometric_ == Photometric::ycbcr ||
        (page_->scheme == Scheme::aperio_jpeg2000_ycbcr && is_from_aperio())) {
      embedded.colorspace = ColorSpace::ycbcr;
    } else if (page_->scheme == Scheme::jpeg) {
      embedded.colorspace = ColorSpace::rgb;
    }
  }

 private:
  [[nodiscard]] const Entry* find(Tag tag) const { return page_->directory.find(tag); }
  [[nodiscard]] u64 number(Tag tag, u64 if_absent) const {
    return parser_->number(page_->directory, tag, if_absent);
  }

  static u32 bounded(std::string_view name, u64 value, u64 largest) {
    if (value < 1 || value > largest) {
      fail(ErrorKind::malformed, name, " is ", value, ", and not from 1 to ", largest);
    }
    return value;
  }

  [[nodiscard]] u64 same_for_all(Tag tag, u64 if_absent, std::string_view what) const {
    const Entry* entry = find(tag);
    if (entry == nullptr) {
      return if_absent;
    }
    const std::vector<u64> values =
        parser_->numbers(*entry, 0, std::min<u64>(entry->count, samples_));
    if (std::ranges::count(values, values.front()) != std::ssize(values)) {
      fail(ErrorKind::unsupported, "the samples of a pixel have different ", what);
    }
    return values.front();
  }

  [[nodiscard]] bool is_from_aperio() const {
    constexpr std::string_view kName = "Aperio";
    const Entry* description = find(Tag::image_description);
    return description != nullptr && as_text(parser_->values(*description, kName.size())) == kName;
  }

  [[nodiscard]] const codec::Codec* embedded_codec() const {
    switch (page_->scheme) {
      case Scheme::jpeg:
        return &jpeg::kCodec;
      case Scheme::aperio_jpeg2000_ycbcr:
      case Scheme::bioformats_jpeg2000_lossy:
      case Scheme::aperio_jpeg2000_rgb:
      case Scheme::jpeg2000:
        return &jpeg2000::kCodec;
      case Scheme::webp:
        return &webp::kCodec;
      default:
        return nullptr;
    }
  }

  void read_colors() {
    using enum Photometric;
    pixel::SampleFormat& format = page_->format;
    const Photometric gray = page_->is_fax() ? white_is_zero : black_is_zero;
    const Photometric usual = samples_ >= 3 ? rgb : gray;
    photometric_ = static_cast<Photometric>(number(Tag::photometric, static_cast<u64>(usual)));
    const bool is_decoded_to_rgb = page_->embedded.codec != nullptr && page_->chunk_samples == 3;
    page_->needs_rgba_interface = page_->scheme == Scheme::old_jpeg || photometric_ == log_l ||
                                  photometric_ == log_luv ||
                                  (photometric_ == ycbcr && samples_ >= 3 && !is_decoded_to_rgb);
    if (page_->needs_rgba_interface) {
      page_->embedded = {};
      return;
    }
    if (photometric_ == palette) {
      read_palette();
      return;
    }
    page_->is_lab = photometric_ == cielab && samples_ == 3 && format.bits == 8 &&
                    format.number == pixel::Number::unsigned_integer;
    const bool is_cmyk = photometric_ == separated && samples_ >= 4 &&
                         number(Tag::ink_set, 1) == 1 &&
                         format.number == pixel::Number::unsigned_integer;
    if (is_cmyk) {
      format.mode = Mode::cmyk;
    } else if ((photometric_ == rgb || photometric_ == ycbcr || page_->is_lab) && samples_ >= 3) {
      format.mode = Mode::rgb;
    } else if (photometric_ > ycbcr || photometric_ == separated) {
      fail(ErrorKind::unsupported, "the PhotometricInterpretation is ",
           static_cast<int>(photometric_),
           photometric_ == separated ? ", with inks other than CMYK in unsigned integers" : "");
    }
    format.is_white_zero = photometric_ == white_is_zero;
    // Writers that predate ExtraSamples meant a fourth sample as alpha.
    constexpr u64 kAssociatedAlpha = 1;
    constexpr u64 kUnassociatedAlpha = 2;
    const u64 first_extra =
        number(Tag::extra_samples, format.mode == Mode::rgb ? kUnassociatedAlpha : 0);
    if (!is_cmyk && std::cmp_greater(samples_, pixel::channels_of(format.mode)) &&
        (first_extra == kAssociatedAlpha || first_extra == kUnassociatedAlpha)) {
      format.mode = format.mode == Mode::rgb ? Mode::rgba : Mode::gray_alpha;
      format.is_premultiplied = first_extra == kAssociatedAlpha;
    }
    format.extra_channels = static_cast<int>(samples_) - pixel::channels_of(format.mode);
  }

  void read_palette() {
    const Entry* map = find(Tag::color_map);
    const pixel::SampleFormat& format = page_->format;
    if (map == nullptr) {
      fail(ErrorKind::malformed, "the image has a palette, and the ColorMap is missing");
    }
    if (format.bits > 16 || samples_ > 1 || format.number != pixel::Number::unsigned_integer) {
      fail(ErrorKind::unsupported, "a palette's pixel is not one unsigned index of up to 16 bits");
    }
    const size_t colors = size_t{1} << format.bits;
    const std::vector<u64> levels = parser_->numbers(*map, 0, 3 * colors);
    // Old writers stored levels of 8 bits, which libtiff recognises in the same way.
    const int shift = std::ranges::max(levels) < 256 ? 0 : 8;
    page_->palette.resize(colors);
    for (size_t i = 0; i < levels.size(); ++i) {
      page_->palette[i % colors] |= (levels[i] >> shift & 0xFF) << 8 * (i / colors);
    }
  }

  const Parser* parser_;
  Page* page_;
  u32 samples_ = 1;
  Photometric photometric_ = Photometric::black_is_zero;
};

}  // namespace

Page parse_page(const Parser& parser, Directory directory) {
  Page page;
  page.directory = std::move(directory);
  page.is_big_endian = parser.header().is_big_endian;
  PageParser reader(parser, page);
  reader.read_geometry();
  page.refusal = failure_of([&] {
    reader.read_coding();
    reader.read_samples();
    if (!page.needs_rgba_interface) {
      reader.read_chunk_tables();
      reader.make_embedded_decoder();
    }
  });
  if (page.refusal && page.refusal->kind() != ErrorKind::unsupported) {
    throw Error(*page.refusal);
  }
  return page;
}

}  // namespace pixrush::tiff
