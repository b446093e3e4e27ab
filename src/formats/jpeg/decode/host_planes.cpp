#include "formats/jpeg/decode/host_planes.hpp"

#include <algorithm>

#include "formats/jpeg/decode/geometry.hpp"
#include "formats/jpeg/decode/output_planes.hpp"
#include "pixel/fill_target.hpp"

namespace pixrush::jpeg {
namespace {

// Sets the offsets and pitches of the planes, and returns their total size in bytes.
size_t lay_out(const Header& header, Planes& planes) {
  size_t bytes = 0;
  for (int c = 0; c < header.component_count; ++c) {
    const Sampling sampling = header.components.at(c).sampling;
    Plane& plane = planes.of[c];
    plane.samples = {bytes};
    plane.pitch_bytes =
        round_up(plane.last_x + 1, kBlockSide * sampling.across) * (planes.wide ? 2 : 1);
    bytes += size_t{plane.pitch_bytes} * round_up(plane.last_y + 1, kBlockSide * sampling.down);
  }
  return bytes;
}

}  // namespace

HostPlanes::HostPlanes(const Header& header, Mode mode)
    : stored_(header.stored),
      planes_(planes_of(header, mode)),
      memory_(gpu::allocate(gpu::MemoryKind::pageable, lay_out(header, planes_))) {
  stored_.mode = planes_.mode;
}

template <class Out>
void HostPlanes::make_pixels(const ImageView& view, CancelToken& cancel) const {
  const Planes planes = planes_;  // Stores of bytes could alias the member.
  const gpu::Workspace memory{memory_.get()};
  const bool is_direct_copy =
      planes.color_space != ColorSpace::ycbcr && planes.color_space != ColorSpace::ycck &&
      std::all_of(planes.of, planes.of + planes.count,
                  [](const Plane& plane) { return plane.scale_x * plane.scale_y == 1; });
  for (int y = 0; y < view.height; ++y) {
    cancel.check();
    auto* out = reinterpret_cast<Out*>(static_cast<u8*>(view.data) + y * view.pitch_bytes);
    for (int c = 0, width = view.width; is_direct_copy && c < planes.count; ++c) {
      for (int x = 0; x < width; ++x) {
        out[x * planes.count + c] = static_cast<Out>(planes.sample<u16>(memory, c, x, y));
      }
    }
    for (int x = 0; !is_direct_copy && x < view.width; ++x) {
      const pixel::Pixel pixel = planes.pixel_at<u16>(memory, {x, y});
      for (int c = 0; c < planes.count; ++c) {
        *out++ = static_cast<Out>(pixel.channel[c]);
      }
    }
  }
}

// Planes of bytes occur only in the planar modes, since libjpeg-turbo produces the other modes.
void HostPlanes::fill(const pixel::Target& target, CancelToken& cancel) const {
  if (!pixel::is_planar(target.mode)) {
    pixel::fill_target(stored_, target, cancel, [&](const ImageView& view) {
      view.dtype == DType::uint8 ? make_pixels<u8>(view, cancel) : make_pixels<u16>(view, cancel);
    });
    return;
  }
  for (int index = 0; index < OutputPlane::kMaxPlanes; ++index) {
    const OutputPlane output = OutputPlane::of(target, index);
    const OutputPlaneFiller filler(planes_, {memory_.get()}, target,
                                   static_cast<u8*>(target.view.data), output);
    for (int y = 0; y < output.layout.size.height; ++y) {
      cancel.check();
      for (u32 run = 0; run < output.runs_across(); ++run) {
        filler.fill_run(static_cast<int>(run), y);
      }
    }
  }
}

}  // namespace pixrush::jpeg
