// Writes lossless JP2 files.
#include <cstring>

#include "codec/encode_options.hpp"
#include "core/checks.hpp"
#include "core/views.hpp"
#include "formats/jpeg2000/codec.hpp"
#include "formats/jpeg2000/openjpeg.hpp"

namespace pixrush::jpeg2000 {
namespace {

constexpr TaskSpec kEncodeTask{"encode_jpeg2000", TaskKind::encode, {0, 50e-6, 7e-8}};
constexpr std::array kEncodeTasks = {&kEncodeTask};

FieldWriter header_boxes(const LosslessImage& image, Mode mode, Bytes icc) {
  constexpr u32 kCompressionType = 7;
  FieldWriter boxes;
  boxes.box("ihdr", FieldWriter()
                        .field(image.height, 4)
                        .field(image.width, 4)
                        .field(image.components, 2)
                        .field(image.depth.field(), 1)
                        .field(kCompressionType, 1)
                        .field(0, 2));
  const auto method = [](u32 number) { return FieldWriter().field(number, 1).field(0, 2); };
  // JP2 has no CMYK, so such a file has the boxes of JPX, of which most readers take the first.
  const bool is_cmyk = mode == Mode::cmyk;
  if (is_cmyk || icc.empty()) {
    const u32 space = image.is_rgb ? enumerated_space::kSrgb : enumerated_space::kGray;
    boxes.box(
        "colr",
        method(color_method::kEnumerated).field(is_cmyk ? enumerated_space::kCmyk : space, 4));
  }
  if (!icc.empty()) {
    boxes.box("colr",
              method(is_cmyk ? color_method::kAnyIcc : color_method::kRestrictedIcc).append(icc));
  }
  if (pixel::has_alpha(mode)) {
    const int alpha = image.components - 1;
    FieldWriter definitions;
    definitions.field(image.components, 2);
    for (int c = 0; c < alpha; ++c) {
      definitions.field(c, 2).field(channel_type::kColor, 2).field(c + 1, 2);
    }
    boxes.box("cdef", definitions.field(alpha, 2).field(channel_type::kOpacity, 2).field(0, 2));
  }
  return boxes;
}

std::vector<u8> boxes_before_codestream(const LosslessImage& image, Mode mode,
                                        const Metadata& metadata) {
  FieldWriter file;
  file.text(kSignatureBox);
  file.box("ftyp", FieldWriter().text("jp2 ").field(0, 4).text("jp2 "));
  file.box("jp2h", header_boxes(image, mode, metadata.icc));
  for (const auto& [uuid, data] : {std::pair(kExifUuid, metadata.exif), {kXmpUuid, metadata.xmp}}) {
    if (!data.empty()) {
      file.box("uuid", FieldWriter().text(uuid).append(data));
    }
  }
  return std::move(file.bytes);
}

// Copies the first channel of a view, with `flipped` bits inverted. Returns the bits that the
// samples need, as check_samples() takes them.
template <class Sample>
u32 read_channel(const ImageView& view, int flipped, int* out) {
  u32 used_bits = 0;
  for (int y = 0; y < view.height; ++y) {
    const auto* in = static_cast<const u8*>(moved_by(view, y * view.pitch_bytes).data);
    for (int x = view.width; x > 0; --x, in += view.pixel_stride_bytes) {
      Sample sample = 0;
      std::memcpy(&sample, in, sizeof(sample));  // The view need not be aligned.
      const int value = sample;
      used_bits |= std::is_signed_v<Sample> ? 2 * (value < 0 ? ~value : value) : value;
      *out++ = value ^ flipped;
    }
  }
  return used_bits;
}

class Jpeg2000Encoder final : public codec::Encoder {
 public:
  explicit Jpeg2000Encoder(const EncodeOptions& options) : bits_(options.bits) {
    codec::check_settings(options, kCodec.title, {"bits", "lossless"});
    check_range("bits", bits_.value_or(1), 1, 16);
  }

  [[nodiscard]] std::optional<Error> check(const Image& image,
                                           const Metadata& /*metadata*/) const override {
    if (image.mode() == Mode::ycbcr || image.mode() == Mode::nv12) {
      fail(ErrorKind::unsupported, "JPEG 2000 is not written from mode ", to_string(image.mode()));
    }
    if (image.dtype() > DType::int16) {
      fail(ErrorKind::unsupported, "JPEG 2000 holds uint8, uint16 or int16, and the image is of ",
           to_string(image.dtype()));
    }
    if (std::cmp_greater(bits_.value_or(1), 8 * size_of(image.dtype()))) {
      fail(ErrorKind::invalid_argument, "bits is ", bits_.value_or(1), ", and the image is of ",
           to_string(image.dtype()));
    }
    return Error(ErrorKind::unsupported, "the cuda engine does not write JPEG 2000");
  }

  [[nodiscard]] Work work(const ImageView& image) const override {
    const double file_bytes = kFileBytesPerByte * bytes_in(image);
    return {kEncodeTasks.front(), samples_in(image), file_bytes, 0, bytes_in(image), file_bytes};
  }

  [[nodiscard]] std::vector<u8> encode_on_cpu(const Image& image, const ImageView& on_host,
                                              const Metadata& metadata,
                                              CancelToken& cancel) const override {
    const Mode mode = image.mode();
    const Depth depth{bits_.value_or(image.bits()), on_host.dtype == DType::int16};
    const LosslessImage shape{on_host.width, on_host.height, on_host.channels, depth,
                              on_host.channels >= 3 && mode != Mode::cmyk};
    // In mode `cmyk` the largest value is no ink, and in the file the smallest is.
    const int all_bits = depth.is_signed ? -1 : static_cast<int>(depth.range());
    const auto read_words = depth.is_signed ? read_channel<i16> : read_channel<u16>;
    const auto read = on_host.dtype == DType::uint8 ? read_channel<u8> : read_words;
    const auto fill = [&](int component, int* out) {
      cancel.check();
      const int channel = mode == Mode::bgr ? 2 - component : component;
      check_samples(read(moved_by(on_host, channel * on_host.channel_stride_bytes),
                         mode == Mode::cmyk ? all_bits : 0, out),
                    depth.bits);
    };

    std::vector<u8> file = boxes_before_codestream(shape, mode, metadata);
    const size_t box_start = file.size();
    std::ranges::copy(FieldWriter().field(0, 4).text("jp2c").bytes, std::back_inserter(file));
    encode_components(shape, fill, file);
    // The length 0, which a box of 4 GiB keeps, means the rest of the file.
    if (const size_t length = file.size() - box_start; std::in_range<u32>(length)) {
      std::ranges::copy(big_endian_bytes(length), &file[box_start]);
    }
    return file;
  }

 private:
  std::optional<int> bits_;
};

EncodeOptions options_for(const Job& job) {
  if (job.kind == FileKind::htj2k) {
    fail(ErrorKind::invalid_argument, "pixrush does not write HTJ2K");
  }
  return {};
}

// A calibration times only thumbnails, since any larger sample takes a tenth of a second.
std::vector<Job> calibration_jobs() {
  return {{.kind = FileKind::jpeg2000, .effort = Effort::small}};
}

EncodedBatch encode_samples(Context& context, const ImageList& pictures, FileKind kind,
                            codec::Sample sample) {
  return kind == FileKind::jpeg2000 && sample == codec::Sample::thumbnail
             ? context.encode(pictures, Format::jpeg2000)
             : EncodedBatch();
}

}  // namespace

constinit const codec::Encoding kEncoding = {
    .make_encoder = [](const EncodeOptions& options) -> std::shared_ptr<const codec::Encoder> {
      return std::make_shared<Jpeg2000Encoder>(options);
    },
    .tasks = kEncodeTasks,
    .options_for = options_for,
    .calibration_jobs = calibration_jobs,
    .encode_samples = encode_samples};

}  // namespace pixrush::jpeg2000
