// WebP's side of the decoder interface, through libwebp.
#include <webp/decode.h>
#include <webp/demux.h>

#include <climits>
#include <tuple>

#include "codec/recovery.hpp"
#include "codec/sampled_image.hpp"
#include "core/checks.hpp"
#include "core/limits.hpp"
#include "core/snapshot.hpp"
#include "formats/webp/codec.hpp"
#include "formats/webp/header.hpp"

namespace pixrush::webp {
namespace {

[[noreturn]] void fail_as_cut() {
  fail(ErrorKind::truncated, "the file is shorter than its RIFF header says");
}

// Returns the settings with which libwebp writes into a view in mode `rgb`, `bgr` or `rgba`.
WebPDecoderConfig config_for(const ImageView& view, Mode mode) {
  WebPDecoderConfig config{};
  if (WebPInitDecoderConfig(&config) == 0) {
    fail(ErrorKind::unsupported, "this libwebp is not the one that pixrush was built for");
  }
  check_number("the pitch of a WebP's output", view.pitch_bytes, 1, INT_MAX);
  const WEBP_CSP_MODE without_alpha = mode == Mode::bgr ? MODE_BGR : MODE_RGB;
  config.output.colorspace = mode == Mode::rgba ? MODE_RGBA : without_alpha;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {static_cast<u8*>(view.data), static_cast<int>(view.pitch_bytes),
                          extent_of(view).bytes};
  return config;
}

// Only the incremental decoder writes every row that precedes the damage.
void recover_rows(Bytes file, const ImageView& view, Mode mode) {
  codec::clear_samples(view);
  WebPDecoderConfig config = config_for(view, mode);
  const std::unique_ptr<WebPIDecoder, decltype(&WebPIDelete)> decoder(
      WebPIDecode(nullptr, 0, &config), WebPIDelete);
  if (!decoder) {
    throw std::bad_alloc();
  }
  std::ignore = WebPIUpdate(decoder.get(), file.data(), file.size());
}

class WebpImage final : public codec::SampledImage {
 public:
  WebpImage(Bytes file, const Limits& limits) : SampledImage(kKind), header_(parse(file, limits)) {
    set_samples(header_.width, header_.height, {.mode = header_.has_alpha ? Mode::rgba : Mode::rgb},
                find_orientation(header_.metadata.exif, as_text(header_.metadata.xmp)));
    check_size(limits);
  }

  [[nodiscard]] ImageInfo describe(const Limits& limits) const override {
    ImageInfo info = SampledImage::describe(limits);
    const auto& [exif, icc, xmp] = header_.metadata;
    info.exif.assign(exif.begin(), exif.end());
    info.icc.assign(icc.begin(), icc.end());
    info.xmp = as_text(xmp);
    info.frames = header_.frames;
    return info;
  }

  void prepare(const DecodeOptions& options) override {
    if (header_.is_cut && !options.partial) {
      fail_as_cut();
    }
  }

  // The prediction modes of a lossy macroblock of 256 pixels take more than a bit.
  [[nodiscard]] std::optional<u64> max_pixels_per_byte() const override {
    return header_.is_lossy ? std::optional<u64>(8 * 256) : std::nullopt;
  }

  [[nodiscard]] Work work(size_t file_bytes, const ImageView& pixels) const override {
    // The rates are those of lossy files, whose bytes take five times as long as lossless ones.
    Work work = SampledImage::work(file_bytes, pixels);
    work.extra /= header_.is_lossy ? 1 : 5;
    return work;
  }

  std::string decode_on_cpu(Bytes file, const pixel::Target& target, const DecodeOptions& options,
                            const Limits& limits, CancelToken& cancel) const override {
    return library_converts(target)
               ? decode_still(file, target.view, target.mode, options.partial)
               : SampledImage::decode_on_cpu(file, target, options, limits, cancel);
  }

 private:
  void choose(const codec::Selection& selection) override {
    if (header_.is_cut && selection.frame >= header_.frames) {
      fail_as_cut();
    }
    codec::check_selected("frame", selection.frame, header_.frames);
    codec::check_selected("level", selection.level, 1);
    frame_ = selection.frame;
  }

  std::string decode_samples(Bytes file, const ImageView& samples, const DecodeOptions& options,
                             const Limits& limits, CancelToken& cancel) const override {
    if (!header_.is_animated) {
      return decode_still(file, samples, stored().mode, options.partial);
    }
    if (options.partial) {
      codec::clear_samples(samples);
    }
    return codec::damage_as_warning(options.partial, [&] {
      if (header_.is_cut) {
        decode_frame(whole_frames_of(file), samples, limits, cancel);
        fail_as_cut();
      }
      decode_frame(file, samples, limits, cancel);
    });
  }

  // Whether libwebp itself can write the target's mode. A lossless file that declares no alpha may
  // still hold some, which must not show.
  [[nodiscard]] bool library_converts(const pixel::Target& target) const {
    const bool is_known_mode = target.mode == Mode::rgba
                                   ? header_.is_lossy
                                   : target.mode == Mode::rgb || target.mode == Mode::bgr;
    return is_known_mode && !header_.is_animated && !target.background.is_set &&
           pixel::keeps_shape(stored(), target);
  }

  [[nodiscard]] std::string decode_still(Bytes file, const ImageView& view, Mode mode,
                                         bool partial) const {
    std::string warning = codec::damage_as_warning(partial, [&] {
      if (header_.is_cut) {
        fail_as_cut();
      }
      WebPDecoderConfig config = config_for(view, mode);
      const VP8StatusCode status = WebPDecode(file.data(), file.size(), &config);
      if (status == VP8_STATUS_OUT_OF_MEMORY) {
        throw std::bad_alloc();
      }
      if (status != VP8_STATUS_OK) {
        fail(ErrorKind::malformed, "the pixel data is damaged");
      }
      check_unchanged(config.output.width == view.width && config.output.height == view.height);
    });
    if (!warning.empty()) {
      recover_rows(file, view, mode);
    }
    return warning;
  }

  // Composites the frames up to the chosen one.
  void decode_frame(Bytes file, const ImageView& samples, const Limits& limits,
                    CancelToken& cancel) const {
    const WebPData data{file.data(), file.size()};
    const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
        WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
    WebPAnimInfo animation{};
    if (WebPAnimDecoderGetInfo(decoder.get(), &animation) == 0) {
      fail(ErrorKind::malformed, "the animation's frames are missing or invalid");
    }
    check_unchanged(std::cmp_equal(animation.canvas_width, samples.width) &&
                    std::cmp_equal(animation.canvas_height, samples.height));
    const TimeLimit time_limit(limits, pixels_in(samples), file.size());
    u8* canvas = nullptr;
    for (int frame = 0; frame <= frame_; ++frame) {
      cancel.check();
      time_limit.check("frame of an animated WebP");
      if (int milliseconds = 0;
          WebPAnimDecoderGetNext(decoder.get(), &canvas, &milliseconds) == 0) {
        fail(ErrorKind::malformed, "the pixel data of frame ", frame, " is missing or damaged");
      }
    }
    ImageView shown{canvas, samples.width, samples.height, 4};
    shown.channels = samples.channels;
    copy_pixels({samples, shown});
  }

  Header header_;
  int frame_ = 0;
};

}  // namespace

std::shared_ptr<const codec::Decoder> make_decoder(const DecodeOptions& options) {
  return codec::PlainDecoder<WebpImage>::make(options);
}

}  // namespace pixrush::webp
