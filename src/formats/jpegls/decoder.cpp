// Decodes JPEG-LS with CharLS.
#include <charls/charls.h>

#include "codec/recovery.hpp"
#include "codec/sampled_image.hpp"
#include "formats/jpegls/codec.hpp"
#include "formats/jpegls/headers.hpp"
#include "formats/jpegls/segments.hpp"

namespace pixrush::jpegls {
namespace {

template <class Call>
void call_charls(const Call& call) {
  try {
    call();
  } catch (const charls::jpegls_error& error) {
    using enum charls::jpegls_errc;
    const auto code = static_cast<charls::jpegls_errc>(error.code().value());
    if (code == not_enough_memory) {
      throw std::bad_alloc();
    }
    constexpr std::array kUnsupported = {parameter_value_not_supported,
                                         bit_depth_for_transform_not_supported,
                                         color_transform_not_supported, encoding_not_supported,
                                         jpegls_preset_extended_parameter_type_not_supported};
    fail(std::ranges::count(kUnsupported, code) > 0 ? ErrorKind::unsupported : ErrorKind::malformed,
         "CharLS says: ", error.code().message());
  }
}

pixel::SampleFormat format_of(const charls::frame_info& frame) {
  constexpr std::array kModes = {Mode::gray, Mode::gray_alpha, Mode::rgb, Mode::rgba};
  if (std::cmp_greater(frame.component_count, kModes.size())) {
    return {.mode = Mode::rgb,
            .bits = frame.bits_per_sample,
            .extra_channels = frame.component_count - 3};
  }
  return {.mode = kModes.at(frame.component_count - 1), .bits = frame.bits_per_sample};
}

// Returns the view of the samples that CharLS writes to `memory`.
ImageView layout_of(const charls::jpegls_decoder& decoder, void* memory, const ImageView& shape) {
  ImageView view = packed_at(memory, shape);
  if (decoder.interleave_mode() == charls::interleave_mode::none) {
    view.pixel_stride_bytes = view.channel_stride_bytes;
    view.pitch_bytes = view.width * view.pixel_stride_bytes;
    view.channel_stride_bytes = view.height * view.pitch_bytes;
  }
  return view;
}

class JpegLsImage final : public codec::SampledImage {
 public:
  JpegLsImage(Bytes file, const Limits& limits)
      : SampledImage(kCodec.kinds.front()), headers_(read_headers(file, limits)) {
    call_charls([&] {
      const Bytes stream = file.subspan(headers_.first_byte);
      frame_ = charls::jpegls_decoder(stream.data(), stream.size()).frame_info();
    });
    set_samples(frame_.width, frame_.height, format_of(frame_),
                find_orientation(headers_.exif, headers_.xmp));
    check_size(limits);
  }

  [[nodiscard]] ImageInfo describe(const Limits& limits) const override {
    ImageInfo info = SampledImage::describe(limits);
    info.exif.assign(headers_.exif.begin(), headers_.exif.end());
    info.icc = headers_.icc();
    info.xmp = headers_.xmp;
    return info;
  }

  void prepare(const DecodeOptions& options) override {
    using enum charls::spiff_color_space;
    const int space = headers_.spiff_color_space.value_or(static_cast<int>(none));
    if (form() == pixel::Form::picture && frame_.component_count >= 3 &&
        space != static_cast<int>(none) && space != static_cast<int>(rgb)) {
      fail(ErrorKind::unsupported, "the SPIFF header has the colour space ", space,
           ", which is not RGB; mode native gives the samples");
    }
    SampledImage::prepare(options);
  }

  // A bit ends a run of at most 2^15 pixels, or a row (T.87 A.7.1).
  [[nodiscard]] std::optional<u64> max_pixels_per_byte() const override {
    return 8 * std::min<u64>(frame_.width, 1 << 15);
  }

 private:
  std::string decode_samples(Bytes source, const ImageView& samples, const DecodeOptions& options,
                             const Limits& /*limits*/, CancelToken& /*cancel*/) const override {
    // CharLS reads the bytes that were checked, even if the source changes. Version 2.4.1 takes
    // seconds to notice that coded data has ended, unless a marker follows it.
    source = source.subspan(headers_.first_byte);
    std::vector<u8> file(source.size() + 2, 0xFF);
    file.back() = marker::kEoi;
    const bool is_whole = check_scans(snapshot(source, file));
    std::string warning = codec::damage_as_warning(options.partial, [&] {
      if (!is_whole) {
        fail(ErrorKind::truncated, "the file ends before its end marker");
      }
    });

    charls::jpegls_decoder decoder;
    call_charls([&] {
      decoder.source(file).read_spiff_header();
      decoder.read_header();
    });
    const charls::frame_info& frame = decoder.frame_info();
    check_unchanged(frame.width == frame_.width && frame.height == frame_.height &&
                    frame.bits_per_sample == frame_.bits_per_sample &&
                    frame.component_count == frame_.component_count);

    const bool is_direct = is_packed(samples) && is_packed(layout_of(decoder, nullptr, samples));
    std::vector<u8> buffer(is_direct ? 0 : samples.packed_bytes());
    void* memory = is_direct ? samples.data : buffer.data();
    if (is_direct && options.partial) {
      codec::clear_samples(samples);
    }
    warn(warning, codec::damage_as_warning(options.partial, [&] {
           call_charls([&] { decoder.decode(memory, samples.packed_bytes()); });
         }));
    if (!is_direct) {
      copy_pixels({samples, layout_of(decoder, memory, samples)});
    }
    return warning;
  }

  Headers headers_;
  charls::frame_info frame_{};
};

}  // namespace

std::shared_ptr<const codec::Decoder> make_decoder(const DecodeOptions& options) {
  return codec::PlainDecoder<JpegLsImage>::make(options);
}

}  // namespace pixrush::jpegls
