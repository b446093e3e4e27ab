#include "pipeline/load/pixel_source.hpp"

#include "core/checks.hpp"
#include "core/limits.hpp"
#include "core/views.hpp"
#include "gpu/transfer/transfer.hpp"
#include "ops/resize/spec.hpp"
#include "pixel/fill_target.hpp"
#include "runtime/placing.hpp"

namespace pixrush::pipeline {

PixelSource::PixelSource(const Image& image, gpu::Resources& resources, const Limits& limits)
    : image_(&image),
      resources_(&resources),
      view_(image.view()),
      stored_{image.width(), image.height(), image.mode(), image.bits()} {
  check_is_picture(image);
  if (image.dtype() != (image.bits() > 8 ? DType::uint16 : DType::uint8)) {
    fail(ErrorKind::unsupported, "the pixels have ", image.bits(), " bits in ",
         to_string(image.dtype()), ", and a load takes up to 8 in uint8 or more in uint16");
  }
  if (image.mode() == Mode::ycbcr || image.mode() == Mode::nv12) {
    fail(ErrorKind::unsupported, "the pixels are of mode ", to_string(image.mode()),
         "; convert them to rgb first");
  }
  check_pixels(image.width(), image.height(), limits);
  const gpu::DeviceScope scope(resources.device_for(false));
  memory_ = ViewLocator(resources)(image, 0);
  if (image.mode() == Mode::bgr) {
    view_ = moved_by(view_, 2 * view_.channel_stride_bytes);
    view_.channel_stride_bytes = -view_.channel_stride_bytes;
    stored_.mode = Mode::rgb;
  } else if (image.mode() == Mode::luma) {
    stored_.mode = Mode::gray;
  }
}

std::optional<ImageView> PixelSource::in_place_of(const pixel::Target& target, bool on_gpu) const {
  const ImageView& view = image_->view();
  if (on_gpu != (memory_ == MemoryKind::device) || target.mode != image_->mode() ||
      target.view.dtype != view.dtype || !target.placement.is_upright() ||
      !has_interleaved_rows(view)) {
    return std::nullopt;
  }
  return ops::resize::cropped(view, pixel::stored_region_of(target));
}

const codec::Kind& PixelSource::kind() const {
  static constexpr codec::Kind kKind{
      .id = {}, .name = "pixels", .decode_task = &kTransferTask, .kernels_crop = true};
  return kKind;
}

std::string PixelSource::decode_on_cpu(Bytes /*file*/, const pixel::Target& target,
                                       const DecodeOptions& /*options*/, const Limits& /*limits*/,
                                       CancelToken& cancel) const {
  pixel::StoredImage part = stored_;
  pixel::Target moved = target;
  const Crop box = pixel::narrow_to_region(part, moved);
  ImageView region =
      moved_by(view_, box.top * view_.pitch_bytes + box.left * view_.pixel_stride_bytes);
  region.width = part.width;
  region.height = part.height;
  pixel::fill_target(part, moved, cancel, [&](const ImageView& rows) {
    if (memory_ != MemoryKind::device) {
      copy_pixels({rows, region});
      return;
    }
    const gpu::DeviceScope scope(resources_->device);
    gpu::Transfer transfer;
    transfer.add({rows, region}, MemoryKind::pageable, memory_);
    transfer.run(*resources_, nullptr, cancel);
  });
  return image_->warning();
}

}  // namespace pixrush::pipeline
