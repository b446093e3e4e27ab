#include "cli/alpha.hpp"

#include "gpu/stream.hpp"
#include "pixel/convert.hpp"
#include "pixel/flatten.hpp"
#include "pixel/planes.hpp"

namespace pixrush::cli {
namespace {

template <class Sample>
void mix(const Image& image, const pixel::Flattening& flattening, Sample* out) {
  const auto* in = static_cast<const Sample*>(image.data());
  for (size_t left = static_cast<size_t>(image.width()) * image.height(); left > 0;
       --left, in += 4) {
    const pixel::Pixel mixed = flattening({{in[0], in[1], in[2], in[3]}});
    for (int c = 0; c < pixel::channels_of(flattening.mode); ++c) {
      *out++ = static_cast<Sample>(mixed.channel[c]);
    }
  }
}

}  // namespace

bool has_alpha(Mode mode) { return mode == Mode::gray_alpha || mode == Mode::rgba; }

int colors_of(Mode mode) {
  return pixel::is_planar(mode) ? 3 : pixel::channels_of(mode) - (has_alpha(mode) ? 1 : 0);
}

ImageView flatten(const Image& image, Mode mode, const Color& background,
                  std::vector<u16>& memory) {
  pixel::Flattening flattening{{}, (1U << image.bits()) - 1, mode};
  for (size_t c = 0; c < background.size(); ++c) {
    flattening.background.channel[c] = background.at(c) * flattening.opaque / 255;
  }
  if (image.device().is_cuda()) {
    const gpu::DeviceScope scope(image.device().index());
    ImageView in_place = image.view();
    pixel::flatten_on_gpu(in_place, flattening, nullptr);
    in_place.channels = pixel::channels_of(mode);
    return in_place;
  }
  ImageView view{nullptr, image.width(), image.height(), pixel::channels_of(mode), image.dtype()};
  memory.resize(divide_up(view.packed_bytes(), sizeof(u16)));
  view.data = memory.data();
  if (view.dtype == DType::uint8) {
    mix(image, flattening, static_cast<u8*>(view.data));
  } else {
    mix(image, flattening, memory.data());
  }
  return view;
}

}  // namespace pixrush::cli
