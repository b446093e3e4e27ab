#include "codec/sampled_image.hpp"

#include <limits>

#include "core/limits.hpp"

namespace pixrush::codec {

Work estimated_work(const TaskSpec& task, const ImageView& pixels, double bytes_per_byte) {
  const double file_bytes = bytes_per_byte * bytes_in(pixels);
  return {.task = &task,
          .samples = samples_in(pixels),
          .extra = file_bytes,
          .in_bytes = file_bytes,
          .out_bytes = bytes_in(pixels),
          .supported_engines = {Engine::cpu}};
}

ImageInfo SampledImage::describe(const Limits& /*limits*/) const {
  ImageInfo info = pixel::describe(stored_);
  info.kind = kind().id;
  return info;
}

void SampledImage::set_samples(u64 width, u64 height, const pixel::SampleFormat& format,
                               int orientation) {
  constexpr u64 kMaxSide = std::numeric_limits<int>::max();
  if (width == 0 || height == 0) {
    fail(ErrorKind::malformed, "the image is ", width, " x ", height, " pixels");
  }
  if (std::max(width, height) > kMaxSide) {
    fail(ErrorKind::too_large, "the image is ", width, " x ", height,
         " pixels, and a side has at most ", kMaxSide);
  }
  stored_ = {.width = static_cast<int>(width),
             .height = static_cast<int>(height),
             .orientation = orientation};
  format_ = format;
  pixel::present(stored_, format_, form_, {});
}

void SampledImage::check_size(const Limits& limits) const {
  check_pixels(stored_.width, stored_.height, limits);
  // A pixel of four 16-bit samples counts once, and a larger one counts in proportion.
  constexpr u64 kBytesPerPixel = 8;
  const u64 pixel_bytes = format_.channels() * size_of(format_.dtype());
  if (const u64 pixels = u64{1} * stored_.width * stored_.height;
      pixels > limits.pixels / divide_up(pixel_bytes, kBytesPerPixel)) {
    fail(ErrorKind::too_large, pixels, " pixels of ", pixel_bytes, " bytes are past the limit of ",
         limits.pixels, " pixels of ", kBytesPerPixel, " bytes");
  }
}

void SampledImage::select(const Selection& selection) {
  choose(selection);
  const bool as_stored = selection.mode == Mode::native || selection.mode == Mode::index;
  form_ = as_stored ? pixel::Form::samples : pixel::Form::picture;
  pixel::present(stored_, format_, form_, selection.dtype);
}

void SampledImage::prepare(const DecodeOptions& options) {
  // Such samples are measurements, as in CT, and use a small part of their range around zero.
  if (form_ == pixel::Form::picture && options.mode != Mode::native && !options.dtype &&
      format_.number == pixel::Number::signed_integer && format_.bits > 8) {
    fail(ErrorKind::invalid_argument,
         "the samples are signed; give mode native to keep them, or a dtype to shift them up by "
         "half their range");
  }
}

size_t SampledImage::pixel_weight() const { return pixel::native_view(stored_).packed_bytes(); }

Work SampledImage::work(size_t file_bytes, const ImageView& pixels) const {
  return {.task = kind().decode_task,
          .samples = 1.0 * stored_.width * stored_.height * format_.channels(),
          .extra = 1.0 * file_bytes,
          .in_bytes = 1.0 * file_bytes,
          .out_bytes = bytes_in(pixels)};
}

std::string SampledImage::decode_on_cpu(Bytes file, const pixel::Target& target,
                                        const DecodeOptions& options, const Limits& limits,
                                        CancelToken& cancel) const {
  std::string warning;
  pixel::fill_from_samples(stored_, format_, form_, target, cancel, [&](const ImageView& samples) {
    warning = decode_samples(file, samples, options, limits, cancel);
  });
  return warning;
}

}  // namespace pixrush::codec
