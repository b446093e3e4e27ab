// GIF's side of the decoder interface.
#include "codec/recovery.hpp"
#include "codec/sampled_image.hpp"
#include "core/limits.hpp"
#include "core/snapshot.hpp"
#include "formats/gif/canvas.hpp"
#include "formats/gif/codec.hpp"

namespace pixrush::gif {
namespace {

class GifImage final : public codec::SampledImage {
 public:
  GifImage(Bytes file, const Limits& limits) : SampledImage(kKind) {
    Reader reader(file);
    const std::optional<Frame> first = reader.next_frame();
    if (!first) {
      fail(ErrorKind::malformed, "the file has no frame");
    }
    const Palette first_palette = reader.palette();
    late_error_ = failure_of([&] {
      for (reader.skip_pixels(); reader.next_frame(); reader.skip_pixels()) {
        if (frames_with_first_palette_ == frames_ && reader.palette() == first_palette) {
          ++frames_with_first_palette_;
        }
        ++frames_;
      }
    });
    check_metadata_bytes(reader.icc().size() + reader.xmp().size(), limits);
    icc_ = reader.icc();
    xmp_ = reader.xmp();
    // Browsers and Pillow enlarge the screen to hold the first frame.
    set_samples(std::max(reader.screen().width, first->box.right),
                std::max(reader.screen().height, first->box.bottom),
                {.mode = first->transparent_index >= 0 ? Mode::rgba : Mode::rgb},
                find_orientation({}, xmp_));
    check_size(limits);
  }

  [[nodiscard]] ImageInfo describe(const Limits& limits) const override {
    ImageInfo info = SampledImage::describe(limits);
    info.icc.assign(icc_.begin(), icc_.end());
    info.xmp = xmp_;
    info.frames = frames_;
    return info;
  }

  // A code of 12 bits stands for at most 4,096 pixels.
  [[nodiscard]] std::optional<u64> max_pixels_per_byte() const override {
    return divide_up(8 * 4096, 12);
  }

 private:
  void choose(const codec::Selection& selection) override {
    if (late_error_ && selection.frame >= frames_) {
      throw Error(*late_error_);
    }
    codec::check_selected("frame", selection.frame, frames_);
    codec::check_selected("level", selection.level, 1);
    frame_ = selection.frame;
    if (selection.mode == Mode::index) {
      if (frame_ >= frames_with_first_palette_) {
        fail(ErrorKind::unsupported, "mode index needs one palette, and frame ",
             frames_with_first_palette_, " has another than the frames before it");
      }
      set_samples(stored().width, stored().height, {.mode = Mode::gray}, stored().orientation);
    }
  }

  std::string decode_samples(Bytes file, const ImageView& samples, const DecodeOptions& options,
                             const Limits& limits, CancelToken& cancel) const override {
    const TimeLimit time_limit(limits, pixels_in(samples), file.size());
    Reader reader(file);
    const auto next_frame = [&] {
      const std::optional<Frame> frame = reader.next_frame();
      check_unchanged(frame.has_value());
      return frame.value_or(Frame{});
    };
    const Frame first = next_frame();
    Canvas canvas(samples, reader, first);
    std::string warning = codec::damage_as_warning(options.partial, [&] {
      for (int number = 0; number <= frame_; ++number) {
        cancel.check();
        time_limit.check("frame of an animated GIF");
        canvas.draw(number == 0 ? first : next_frame(), number == frame_, cancel);
      }
    });
    if (late_error_) {
      warn(warning, late_error_->cause());
    }
    return warning;
  }

  int frames_ = 1;
  int frames_with_first_palette_ = 1;
  int frame_ = 0;
  std::optional<Error>
      late_error_;  // What is wrong with the blocks after the first frame's header.
  std::string icc_;
  std::string xmp_;
};

}  // namespace

std::shared_ptr<const codec::Decoder> make_decoder(const DecodeOptions& options) {
  return codec::PlainDecoder<GifImage>::make(options);
}

}  // namespace pixrush::gif
