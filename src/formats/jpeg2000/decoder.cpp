// JPEG 2000's side of the decoder interface.
#include "codec/recovery.hpp"
#include "codec/sampled_image.hpp"
#include "formats/jpeg2000/codec.hpp"
#include "formats/jpeg2000/openjpeg.hpp"
#include "formats/jpeg2000/single_layer.hpp"

namespace pixrush::jpeg2000 {
namespace {

class Jpeg2000Image final : public codec::SampledImage {
 public:
  Jpeg2000Image(Bytes file, const Limits& limits)
      : SampledImage(kCodec.kinds.front()),
        file_(file),
        boxes_(read_boxes(file, limits)),
        grid_(read_grid(file.subspan(boxes_.codestream_byte))),
        orientation_(find_orientation(boxes_.metadata.exif, as_text(boxes_.metadata.xmp))) {
    if (grid_.is_high_throughput()) {
      set_kind(kCodec.kinds.back());
    }
    show(plan_channels(boxes_, grid_));
    check_size(limits);
  }

  [[nodiscard]] ImageInfo describe(const Limits& limits) const override {
    ImageInfo info = SampledImage::describe(limits);
    const auto& [exif, icc, xmp] = boxes_.metadata;
    info.exif.assign(exif.begin(), exif.end());
    info.icc.assign(icc.begin(), icc.end());
    info.xmp = as_text(xmp);
    return info;
  }

  void prepare(const DecodeOptions& options) override {
    outline_ = read_outline(file_.subspan(boxes_.codestream_byte), grid_);
    const bool can_recover = !outline_.tile_parts.empty() && !needs_single_layer();
    if (outline_.damage && !(options.partial && can_recover)) {
      throw Error(*outline_.damage);
    }
    std::optional<bool> is_ycbcr;
    if (options.colorspace == ColorSpace::ycbcr || options.colorspace == ColorSpace::rgb) {
      // The codestream's own transform has already made RGB of its YCbCr.
      is_ycbcr = options.colorspace == ColorSpace::ycbcr && !outline_.has_component_transform;
    } else if (form() == pixel::Form::picture) {
      check_color_space(boxes_);
    }
    const std::optional<Layout> indices =
        options.mode == Mode::index ? plan_indices(boxes_, grid_) : std::nullopt;
    show(indices ? *indices : plan_channels(boxes_, grid_, is_ycbcr));
    SampledImage::prepare(options);
  }

  size_t narrow(pixel::Target& target, size_t file_bytes) override {
    const Crop region = narrow_to_region(target);
    first_x_ += region.left;
    first_y_ += region.top;
    return static_cast<size_t>(1.0 * file_bytes * area_x().size() / grid_.x.image.size() *
                               area_y().size() / grid_.y.image.size());
  }

  [[nodiscard]] Work work(size_t file_bytes, const ImageView& pixels) const override {
    Work work = SampledImage::work(file_bytes, pixels);
    work.samples = 0;
    for (const Component& component : grid_.components) {
      work.samples += 1.0 * area_x().sampled(component.step_x).size() *
                      area_y().sampled(component.step_y).size();
    }
    return work;
  }

  // The coding has no such bound, but encoders spend more than this even on a blank image.
  [[nodiscard]] std::optional<u64> max_pixels_per_byte() const override { return 1 << 20; }

 private:
  [[nodiscard]] bool needs_single_layer() const {
    return outline_.has_ht_blocks && outline_.has_layers;
  }

  // Makes stored() the whole image.
  void show(Layout layout) {
    layout_ = std::move(layout);
    const Interval x = grid_.x.image.sampled(layout_.step_x);
    const Interval y = grid_.y.image.sampled(layout_.step_y);
    first_x_ = x.first;
    first_y_ = y.first;
    set_samples(x.size(), y.size(), layout_.format, orientation_);
  }

  // Returns the part of the reference grid that OpenJPEG must decode for some pixels.
  [[nodiscard]] Interval area_of(Interval pixels, u64 step, u32 Component::* own_step,
                                 const Axis& axis) const {
    // OpenJPEG loses its place in PPM segments if it skips a tile, and takes an area as `int`.
    if (outline_.has_ppm || !std::in_range<int>(axis.image.end)) {
      return axis.image;
    }
    // A subsampled component's sample may lie up to a step away from the pixel that repeats it.
    const u64 margin = std::ranges::max(grid_.components, {}, own_step).*own_step - 1;
    const Interval area{std::max(pixels.first * step, axis.image.first + margin) - margin,
                        std::min(pixels.end * step + margin, axis.image.end)};
    // Of HT code-blocks, OpenJPEG 2.5.0 gives wrong samples unless it decodes whole tiles.
    return outline_.has_ht_blocks ? Interval{axis.tile(axis.tile_at(area.first)).first,
                                             axis.tile(axis.tile_at(area.end - 1)).end}
                                  : area;
  }
  [[nodiscard]] Interval area_x() const {
    return area_of({first_x_, first_x_ + stored().width}, layout_.step_x, &Component::step_x,
                   grid_.x);
  }
  [[nodiscard]] Interval area_y() const {
    return area_of({first_y_, first_y_ + stored().height}, layout_.step_y, &Component::step_y,
                   grid_.y);
  }

  std::string decode_samples(Bytes file, const ImageView& samples, const DecodeOptions& options,
                             const Limits& /*limits*/, CancelToken& cancel) const override {
    Bytes codestream = file.subspan(boxes_.codestream_byte, outline_.bytes);
    // In an HT code-block, a marker fails an assertion of OpenJPEG 2.5.0, which Debian leaves on.
    if (outline_.has_ht_blocks) {
      check_packet_bytes(grid_, outline_, area_x(), area_y());
    }
    std::vector<u8> rewritten;
    if (needs_single_layer()) {
      rewritten = with_single_layer(grid_, outline_, cancel);
      codestream = rewritten;
    }
    const auto decode = [&](bool partial) {
      const DecodedComponents decoded =
          decode_components(codestream, grid_, area_x(), area_y(), partial, cancel);
      interleave(decoded.planes, grid_, layout_, form(), first_x_, first_y_, samples);
    };
    std::string damage = outline_.damage
                             ? std::string(outline_.damage->cause())
                             : codec::damage_as_warning(options.partial, [&] { decode(false); });
    if (damage.empty()) {
      return outline_.warning;
    }
    decode(true);
    return damage;
  }

  Bytes file_;
  Boxes boxes_;
  Grid grid_;
  int orientation_;
  Outline outline_;
  Layout layout_;
  u64 first_x_ = 0;  // The coordinates of stored()'s first pixel, in steps of the layout.
  u64 first_y_ = 0;
};

}  // namespace

std::shared_ptr<const codec::Decoder> make_decoder(const DecodeOptions& options) {
  return codec::PlainDecoder<Jpeg2000Image>::make(options);
}

}  // namespace pixrush::jpeg2000
