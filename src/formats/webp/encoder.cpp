// WebP's side of the encoder interface, through libwebp at its default effort.
#include <webp/encode.h>
#include <webp/mux.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "codec/encode_options.hpp"
#include "core/checks.hpp"
#include "core/views.hpp"
#include "formats/webp/codec.hpp"
#include "pixel/convert.hpp"

namespace pixrush::webp {
namespace {

constexpr TaskSpec kEncodeTask{"encode_webp", TaskKind::encode, {0, 100e-6, 2.8e-8}};
constexpr std::array kEncodeTasks = {&kEncodeTask};

// A lossless photograph takes this many times as long as a lossy one, and has this size.
constexpr double kLosslessSlowdown = 6;
constexpr double kLosslessBytesPerByte = 0.28;

void check_options(const EncodeOptions& options) {
  codec::check_settings(options, "WebP", {"quality", "lossless"});
  if (options.lossless && options.quality) {
    fail(ErrorKind::invalid_argument, "quality is for lossy files, and lossless is set");
  }
  check_range("quality", options.quality.value_or(1), 1, 100);
}

// Returns the pixels as libwebp takes them, with alpha in the top byte of a word.
std::vector<u32> argb_of(const ImageView& view, Mode mode) {
  const int channels = view.channels;
  const int green = channels < 3 ? 0 : 1;
  const int red = mode == Mode::bgr ? 2 : 0;
  const int blue = 2 * green - red;
  const bool has_alpha = pixel::has_alpha(mode);
  std::vector<u32> argb(size_t{1} * view.width * view.height);
  u32* out = argb.data();
  RowReader rows(view);
  for (int y = 0; y < view.height; ++y) {
    const u8* in = rows.interleaved(y);
    for (int x = view.width; x > 0; --x, in += channels) {
      const u32 alpha = has_alpha ? in[channels - 1] : 255;
      *out++ = alpha << 24 | in[red] << 16 | in[green] << 8 | in[blue];
    }
  }
  return argb;
}

std::vector<u8> with_metadata(Bytes image, const Metadata& metadata) {
  const WebPData bitstream{image.data(), image.size()};
  const std::unique_ptr<WebPMux, decltype(&WebPMuxDelete)> mux(WebPMuxCreate(&bitstream, 0),
                                                               WebPMuxDelete);
  // The chunks are valid, so the library fails only for lack of memory.
  const auto check = [](WebPMuxError status) {
    if (status != WEBP_MUX_OK) {
      throw std::bad_alloc();
    }
  };
  for (const auto& [name, bytes] :
       {std::pair("ICCP", metadata.icc), {"EXIF", metadata.exif}, {"XMP ", metadata.xmp}}) {
    if (const WebPData payload{bytes.data(), bytes.size()}; !bytes.empty()) {
      check(WebPMuxSetChunk(mux.get(), name, &payload, 0));
    }
  }
  WebPData file{};
  const std::unique_ptr<WebPData, decltype(&WebPDataClear)> owner(&file, WebPDataClear);
  check(WebPMuxAssemble(mux.get(), &file));
  return {file.bytes, file.bytes + file.size};
}

class WebpEncoder final : public codec::Encoder {
 public:
  explicit WebpEncoder(const EncodeOptions& options) {
    check_options(options);
    if (WebPConfigInit(&config_) == 0) {
      fail(ErrorKind::unsupported, "this libwebp is not the one that pixrush was built for");
    }
    config_.quality = options.quality.value_or(75);
    config_.lossless = options.lossless ? 1 : 0;
    config_.exact = config_.lossless;  // This keeps the colours of transparent pixels.
  }

  [[nodiscard]] std::optional<Error> check(const Image& image,
                                           const Metadata& /*metadata*/) const override {
    using enum Mode;
    if (std::ranges::count(std::array{gray, luma, gray_alpha, rgb, bgr, rgba}, image.mode()) == 0) {
      fail(ErrorKind::unsupported, "WebP cannot hold mode ", to_string(image.mode()));
    }
    if (image.dtype() != DType::uint8) {
      fail(ErrorKind::unsupported, "WebP holds uint8, and the image is of ",
           to_string(image.dtype()));
    }
    if (const ImageView& view = image.view();
        std::max(view.width, view.height) > WEBP_MAX_DIMENSION) {
      fail(ErrorKind::too_large, "the image is ", view.width, " x ", view.height,
           " pixels, and a WebP's side is at most ", WEBP_MAX_DIMENSION);
    }
    return Error(ErrorKind::unsupported, "only the cpu engine writes WebP");
  }

  [[nodiscard]] Work work(const ImageView& image) const override {
    const bool is_lossless = config_.lossless != 0;
    const double samples = 3 * pixels_in(image);
    const double file_bytes = samples * (is_lossless ? kLosslessBytesPerByte : kFileBytesPerByte);
    return {.task = &kEncodeTask,
            .samples = samples * (is_lossless ? kLosslessSlowdown : 1),
            .extra = file_bytes,
            .in_bytes = bytes_in(image),
            .out_bytes = file_bytes};
  }

  [[nodiscard]] std::vector<u8> encode_on_cpu(const Image& image, const ImageView& on_host,
                                              const Metadata& metadata,
                                              CancelToken& cancel) const override {
    std::vector<u32> argb = argb_of(on_host, image.mode());
    WebPMemoryWriter file{};
    WebPMemoryWriterInit(&file);
    const std::unique_ptr<WebPMemoryWriter, decltype(&WebPMemoryWriterClear)> file_owner(
        &file, WebPMemoryWriterClear);
    WebPPicture picture{};
    std::ignore = WebPPictureInit(&picture);  // The constructor has checked the version.
    const std::unique_ptr<WebPPicture, decltype(&WebPPictureFree)> picture_owner(&picture,
                                                                                 WebPPictureFree);
    picture.use_argb = 1;
    picture.width = on_host.width;
    picture.height = on_host.height;
    picture.argb = argb.data();
    picture.argb_stride = on_host.width;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = &file;
    picture.user_data = &cancel;
    picture.progress_hook = [](int /*percent*/, const WebPPicture* current) {
      return static_cast<CancelToken*>(current->user_data)->is_cancelled() ? 0 : 1;
    };
    if (WebPEncode(&config_, &picture) == 0) {
      cancel.check();
      if (picture.error_code == VP8_ENC_ERROR_PARTITION0_OVERFLOW ||
          picture.error_code == VP8_ENC_ERROR_PARTITION_OVERFLOW) {
        fail(ErrorKind::too_large,
             "the image has more detail than a lossy WebP can hold at this size and quality");
      }
      throw std::bad_alloc();
    }
    return with_metadata({file.mem, file.size}, metadata);
  }

 private:
  WebPConfig config_{};
};

// The large samples are left out, since they would take most of a second.
EncodedBatch encode_samples(Context& context, const ImageList& pictures, FileKind /*kind*/,
                            codec::Sample sample) {
  const bool is_small = sample == codec::Sample::thumbnail || sample == codec::Sample::web;
  return is_small ? context.encode(pictures, Format::webp) : EncodedBatch();
}

}  // namespace

constinit const codec::Encoding kEncoding = {
    .make_encoder = [](const EncodeOptions& options) -> std::shared_ptr<const codec::Encoder> {
      return std::make_shared<WebpEncoder>(options);
    },
    .tasks = kEncodeTasks,
    .options_for = [](const Job& job) { return EncodeOptions{.quality = job.quality}; },
    .calibration_jobs = [] { return std::vector<Job>{{.kind = FileKind::webp}}; },
    .encode_samples = encode_samples};

}  // namespace pixrush::webp
