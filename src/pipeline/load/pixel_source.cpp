#include "pipeline/load/pixel_source.hpp"

#include "core/limits.hpp"
#include "core/views.hpp"
#include "gpu/transfer/transfer.hpp"
#include "ops/resize/spec.hpp"
#include "pixel/fill_target.hpp"
#include "runtime/placing.hpp"

namespace pixrush::pipeline {
namespace {

// The target must be upright.
Crop region_shown(const pixel::Target& target) {
  const auto [left, top] = target.placement.origin;
  return {left, top, left + target.view.width, top + target.view.height};
}

}  // namespace

PixelSource::PixelSource(const Image& image, gpu::Resources& resources, const Limits& limits)
    : image_(&image),
      resources_(&resources),
      view_(image.view()),
      stored_{image.width(), image.height(), image.mode(), image.bits()} {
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
  return ops::resize::cropped(view, region_shown(target));
}

const codec::Kind& PixelSource::kind() const {
  static constexpr codec::Kind kKind{
      .id = {}, .name = "pixels", .decode_task = &kTransferTask, .kernels_crop = true};
  return kKind;
}

std::string PixelSource::decode_on_cpu(Bytes /*file*/, const pixel::Target& target,
                                       const DecodeOptions& /*options*/, const Limits& /*limits*/,
                                       CancelToken& cancel) const {
  // Only a mask is ever turned. Of other pixels, only those that the target shows are read.
  const bool is_upright = target.placement.is_upright();
  const Crop box = is_upright ? region_shown(target) : Crop{0, 0, stored_.width, stored_.height};
  ImageView region =
      moved_by(view_, box.top * view_.pitch_bytes + box.left * view_.pixel_stride_bytes);
  pixel::StoredImage part = stored_;
  part.width = region.width = box.right - box.left;
  part.height = region.height = box.bottom - box.top;
  pixel::Target moved = target;
  moved.placement.origin = is_upright ? pixel::Point{} : target.placement.origin;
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
