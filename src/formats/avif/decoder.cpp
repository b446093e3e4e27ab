// AVIF's side of the decoder interface.
#include "codec/sampled_image.hpp"
#include "core/limits.hpp"
#include "core/snapshot.hpp"
#include "core/views.hpp"
#include "formats/avif/boxes.hpp"
#include "formats/avif/codec.hpp"
#include "formats/avif/reader.hpp"
#include "gpu/memory/pool.hpp"

namespace pixrush::avif {
namespace {

Size size_of_image(const avifImage& image) {
  return {static_cast<int>(image.width), static_cast<int>(image.height)};
}

// Returns a part of an interleaved view.
ImageView part_of(const ImageView& view, const Crop& box) {
  ImageView part = moved_by(view, box.top * view.pitch_bytes + box.left * view.pixel_stride_bytes);
  part.width = box.right - box.left;
  part.height = box.bottom - box.top;
  return part;
}

// A decoded frame as RGB or RGBA, in memory of its own.
struct Converted {
  Converted(const Reader& reader, int channels)
      : view{nullptr, size_of_image(reader.image()).width, size_of_image(reader.image()).height,
             channels, reader.image().depth > 8 ? DType::uint16 : DType::uint8},
        memory(gpu::allocate(MemoryKind::pageable, view.packed_bytes())) {
    view.data = memory.get();
    reader.convert(view);
  }

  ImageView view;
  gpu::Allocation memory;
};

ImageView alpha_of(const ImageView& rgba) {
  ImageView alpha = moved_by(rgba, 3 * rgba.channel_stride_bytes);
  alpha.channels = 1;
  return alpha;
}

// Before release 1.0, libavif overlooks alpha that is attached to a grid's tiles. It finds each
// tile's alpha if that tile is made the primary item of a copy of the file.
void add_tiled_alpha(Bytes file, const TiledAlpha& alpha, const ImageView& rgba,
                     const Limits& limits, CancelToken& cancel) {
  const TimeLimit time_limit(limits, pixels_in(rgba), file.size());
  std::vector<u8> copy(file.begin(), file.end());
  int left = 0;
  int top = 0;
  for (const u32 item : alpha.tiles) {
    cancel.check();
    time_limit.check("grid of AVIF tiles");
    copy[alpha.primary_item_at] = item >> 8;
    copy[alpha.primary_item_at + 1] = item & 0xFF;
    Reader reader(copy, limits);
    reader.decode(0);
    const Converted tile(reader, 4);
    const Crop box{left, top, std::min(left + tile.view.width, rgba.width),
                   std::min(top + tile.view.height, rgba.height)};
    check_unchanged(top < rgba.height && tile.view.dtype == rgba.dtype);
    copy_pixels({alpha_of(part_of(rgba, box)),
                 alpha_of(part_of(tile.view, {0, 0, box.right - left, box.bottom - top}))});
    left = box.right < rgba.width ? box.right : 0;
    top = left == 0 ? box.bottom : top;
  }
}

class AvifImage final : public codec::SampledImage {
 public:
  AvifImage(Bytes file, const Limits& limits) : SampledImage(kKind) {
    const Reader reader(file, limits);
    const avifImage& image = reader.image();
    coded_size_ = size_of_image(image);
    aperture_ = reader.clean_aperture();
    frames_ = reader.frames();
    if (!reader.has_alpha() && frames_ == 1) {
      tiled_alpha_ = find_tiled_alpha(file);
    }
    const int colors = image.yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ? 1 : 3;
    const bool has_alpha = reader.has_alpha() || !tiled_alpha_.tiles.empty();
    if (image.depth != 8 && image.depth != 10 && image.depth != 12) {
      fail(ErrorKind::unsupported, "the AVIF has samples of ", image.depth, " bits");
    }
    set_samples(aperture_.right - aperture_.left, aperture_.bottom - aperture_.top,
                {.mode = pixel::default_mode(colors + (has_alpha ? 1 : 0)),
                 .bits = static_cast<int>(image.depth)},
                reader.orientation());
    check_size(limits);
    if (const Bytes exif = without_exif_identifier({image.exif.data, image.exif.size});
        has_tiff_header(exif)) {
      exif_.assign(exif.begin(), exif.end());
    }
    icc_.assign(image.icc.data, image.icc.data + image.icc.size);
    xmp_ = as_text({image.xmp.data, image.xmp.size});
  }

  [[nodiscard]] ImageInfo describe(const Limits& limits) const override {
    ImageInfo info = SampledImage::describe(limits);
    info.exif = exif_;
    info.icc = icc_;
    info.xmp = xmp_;
    info.frames = frames_;
    return info;
  }

 private:
  void choose(const codec::Selection& selection) override {
    codec::check_selected("frame", selection.frame, frames_);
    codec::check_selected("level", selection.level, 1);
    frame_ = selection.frame;
  }

  std::string decode_samples(Bytes file, const ImageView& samples, const DecodeOptions& /*options*/,
                             const Limits& limits, CancelToken& cancel) const override {
    Reader reader(file, limits);
    const TimeLimit time_limit(limits, pixels_in(samples), file.size());
    for (int frame = reader.key_frame_of(frame_); frame <= frame_; ++frame) {
      cancel.check();
      time_limit.check("frame of an AVIF sequence");
      reader.decode(frame);
    }
    if (size_of_image(reader.image()) != coded_size_ ||
        std::cmp_not_equal(reader.image().depth, sample_format().bits)) {
      fail(ErrorKind::malformed, "the AV1 data has another size or depth than the boxes say");
    }
    const bool is_gray = samples.channels < 3;
    if (!is_gray && tiled_alpha_.tiles.empty() &&
        Size{samples.width, samples.height} == coded_size_) {
      reader.convert(samples);
      return "";
    }
    const Converted whole(reader, samples.channels + (is_gray ? 2 : 0));
    if (!tiled_alpha_.tiles.empty()) {
      add_tiled_alpha(file, tiled_alpha_, whole.view, limits, cancel);
    }
    // Grey is the last of three equal colours, so that alpha follows it.
    ImageView shown =
        moved_by(part_of(whole.view, aperture_), is_gray ? 2 * whole.view.channel_stride_bytes : 0);
    shown.channels = samples.channels;
    copy_pixels({samples, shown});
    return "";
  }

  Size coded_size_;
  Crop aperture_{};
  TiledAlpha tiled_alpha_;
  int frames_ = 1;
  int frame_ = 0;
  std::vector<u8> exif_;
  std::vector<u8> icc_;
  std::string xmp_;
};

}  // namespace

std::shared_ptr<const codec::Decoder> make_decoder(const DecodeOptions& options) {
  return codec::PlainDecoder<AvifImage>::make(options);
}

}  // namespace pixrush::avif
