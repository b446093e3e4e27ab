// TIFF's side of the encoder interface. libtiff writes the strips and their directory.
#include <tiffio.h>

#include <algorithm>
#include <array>

#include "codec/encode_options.hpp"
#include "core/samples.hpp"
#include "core/views.hpp"
#include "formats/tiff/codec.hpp"
#include "formats/tiff/handle.hpp"
#include "formats/tiff/parse/fields.hpp"
#include "pixel/planes.hpp"
#include "pixel/sample_format.hpp"

namespace pixrush::tiff {
namespace {

constexpr TaskSpec kEncodeTask{"encode_tiff", TaskKind::encode, {0, 40e-6, 2.5e-8}};
constexpr std::array kEncodeTasks = {&kEncodeTask};

// Returns the rows of a strip. Strips of this size give the kernels much to do side by side.
u32 describe_image(TIFF* file, const ImageView& view, Mode mode, Compression compression) {
  constexpr size_t kStripBytes = 64 << 10;
  constexpr std::array kSchemes = {COMPRESSION_NONE, COMPRESSION_ADOBE_DEFLATE, COMPRESSION_LZW};
  const u32 rows = std::clamp<size_t>(kStripBytes / view.row_bytes(), 1, view.height);
  const int integers = view.dtype == DType::int16 ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
  const int colors = view.channels < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB;
  for (const auto& [tag, value] : std::initializer_list<std::pair<u32, u32>>{
           {TIFFTAG_IMAGEWIDTH, view.width},
           {TIFFTAG_IMAGELENGTH, view.height},
           {TIFFTAG_SAMPLESPERPIXEL, view.channels},
           {TIFFTAG_BITSPERSAMPLE, 8 * size_of(view.dtype)},
           {TIFFTAG_SAMPLEFORMAT, is_floating(view.dtype) ? SAMPLEFORMAT_IEEEFP : integers},
           {TIFFTAG_PHOTOMETRIC, mode == Mode::cmyk ? PHOTOMETRIC_SEPARATED : colors},
           {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
           {TIFFTAG_COMPRESSION, kSchemes.at(static_cast<size_t>(compression))},
           {TIFFTAG_ROWSPERSTRIP, rows}}) {
    TIFFSetField(file, tag, value);
  }
  if (compression != Compression::none) {
    TIFFSetField(file, TIFFTAG_PREDICTOR,
                 is_floating(view.dtype) ? PREDICTOR_FLOATINGPOINT : PREDICTOR_HORIZONTAL);
  }
  if (const u16 alpha = EXTRASAMPLE_UNASSALPHA; pixel::has_alpha(mode)) {
    TIFFSetField(file, TIFFTAG_EXTRASAMPLES, 1, &alpha);
  }
  return rows;
}

std::vector<u8> write_pixels(ImageView view, Mode mode, Compression compression,
                             CancelToken& cancel) {
  if (mode == Mode::bgr) {
    view = moved_by(view, 2 * view.channel_stride_bytes);
    view.channel_stride_bytes = -view.channel_stride_bytes;
  }
  std::vector<u8> file;
  {
    Handle handle(file);
    const u32 rows = describe_image(handle.get(), view, mode, compression);
    std::vector<u8> strip(rows * view.row_bytes());
    for (u32 top = 0; std::cmp_less(top, view.height); top += rows) {
      cancel.check();
      ImageView band = moved_by(view, top * view.pitch_bytes);
      band.height = static_cast<int>(std::min<u32>(rows, view.height - top));
      copy_pixels({packed_at(strip.data(), band), band});
      if (mode == Mode::cmyk) {  // In TIFF, 0 is no ink.
        std::ranges::transform(strip, strip.begin(), std::bit_not());
      }
      const auto bytes = static_cast<tmsize_t>(band.packed_bytes());
      handle.check(TIFFWriteEncodedStrip(handle.get(), top / rows, strip.data(), bytes) == bytes);
    }
    handle.check(TIFFWriteDirectory(handle.get()) == 1);
  }
  return file;
}

// libtiff cannot take EXIF data as a whole, so its directory is written again with the metadata.
void add_metadata(std::vector<u8>& file, const Metadata& metadata) {
  std::vector<Field> fields;
  if (!metadata.exif.empty()) {
    const MemoryReader exif(metadata.exif);
    const std::optional<Error> error = failure_of([&] {
      const Parser parser(exif);
      fields = exif_fields_of(parser, parser.directory_at(parser.header().first_directory), {});
    });
    if (error && error->kind() != ErrorKind::malformed && error->kind() != ErrorKind::truncated) {
      throw Error(*error);
    }
  }
  for (const auto& [tag, type, bytes] :
       {std::tuple(Tag::icc_profile, Type::undefined, metadata.icc),
        {Tag::xmp, Type::byte, metadata.xmp}}) {
    if (!bytes.empty()) {
      fields.push_back({tag, type, {bytes.begin(), bytes.end()}});
    }
  }
  if (fields.empty()) {
    return;
  }
  const MemoryReader reader(file);
  const Parser parser(reader);
  const Directory directory = parser.directory_at(parser.header().first_directory);
  for (const Entry& entry : directory.entries) {
    fields.push_back({entry.tag, entry.type, parser.values(entry, file.size())});
  }
  file.resize(directory.offset);  // Only the directory's own values follow it.
  append_directory(file, std::move(fields));
}

class TiffEncoder final : public codec::Encoder {
 public:
  explicit TiffEncoder(const EncodeOptions& options)
      : compression_(options.compression.value_or(Compression::deflate)) {
    codec::check_settings(options, "TIFF", {"compression", "lossless"});
    if (compression_ > Compression::lzw) {
      fail(ErrorKind::invalid_argument, static_cast<int>(compression_), " is no compression");
    }
  }

  [[nodiscard]] std::optional<Error> check(const Image& image,
                                           const Metadata& /*metadata*/) const override {
    if (pixel::is_planar(image.mode()) ||
        (image.mode() == Mode::cmyk && image.dtype() > DType::uint16)) {
      fail(ErrorKind::unsupported, "pixrush does not write TIFF of mode ", to_string(image.mode()),
           " and ", to_string(image.dtype()));
    }
    // The rest of classic TIFF's 4 GiB is for data that grows when it is compressed.
    if (constexpr size_t kMaxBytes = 2816 * kMiB; image.view().packed_bytes() > kMaxBytes) {
      fail(ErrorKind::too_large, "pixrush writes TIFF of up to ", kMaxBytes, " bytes of samples");
    }
    return Error(ErrorKind::unsupported, "the cuda engine does not write TIFF");
  }

  [[nodiscard]] Work work(const ImageView& image) const override {
    // These are the times relative to deflate's.
    constexpr std::array kTimes = {0.04, 1.0, 0.5};
    const double file_bytes = (compression_ == Compression::none ? 1 : 0.5) * bytes_in(image);
    return {&kEncodeTask,    kTimes.at(static_cast<size_t>(compression_)) * bytes_in(image),
            file_bytes,      0,
            bytes_in(image), file_bytes};
  }

  [[nodiscard]] std::vector<u8> encode_on_cpu(const Image& image, const ImageView& on_host,
                                              const Metadata& metadata,
                                              CancelToken& cancel) const override {
    std::vector<u8> file = write_pixels(on_host, image.mode(), compression_, cancel);
    add_metadata(file, metadata);
    return file;
  }

 private:
  Compression compression_;
};

}  // namespace

constinit const codec::Encoding kEncoding = {
    .make_encoder = [](const EncodeOptions& options) -> std::shared_ptr<const codec::Encoder> {
      return std::make_shared<TiffEncoder>(options);
    },
    .tasks = kEncodeTasks,
    .options_for = [](const pixrush::Job& /*job*/) { return EncodeOptions{}; },
    .calibration_jobs =
        [] { return std::vector<pixrush::Job>{{.kind = FileKind::tiff, .effort = Effort::small}}; },
    .encode_samples =
        [](Context& context, const ImageList& pictures, FileKind /*kind*/, codec::Sample sample) {
          return sample == codec::Sample::plain ? EncodedBatch()
                                                : context.encode(pictures, Format::tiff);
        }};

}  // namespace pixrush::tiff
