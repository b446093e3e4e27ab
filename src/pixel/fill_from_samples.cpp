#include "pixel/fill_from_samples.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/fail.hpp"
#include "core/views.hpp"
#include "gpu/memory/pool.hpp"
#include "pixel/fill_target.hpp"

namespace pixrush::pixel {
namespace {

class SampleBuffer {
 public:
  explicit SampleBuffer(const ImageView& shape)
      : memory_(gpu::allocate(MemoryKind::pageable, shape.packed_bytes())),
        view_(packed_at(memory_.get(), shape)) {}

  [[nodiscard]] const ImageView& view() const { return view_; }
  template <class T>
  [[nodiscard]] std::span<T> all() const {
    return {static_cast<T*>(view_.data), view_.packed_bytes() / sizeof(T)};
  }

 private:
  gpu::Allocation memory_;
  ImageView view_;
};

// Floats show the range from 0 to 1. Filters overshoot that a little, but data that lies far
// outside it, such as heights, is no picture.
template <class Float>
u32 level_of_float(Float sample) {
  constexpr Float kMaxOvershoot = 0.25;
  if (sample < -kMaxOvershoot || sample > 1 + kMaxOvershoot) {
    fail(ErrorKind::invalid_argument, "the file has the floating-point sample ", sample,
         ", and a picture's are from 0 to 1; mode native gives the samples");
  }
  return std::isnan(sample)
             ? 0
             : static_cast<u32>(std::lround(std::clamp<Float>(sample, 0, 1) * 65535));
}

// Brings integers to the picture's range. Signed ones are shifted up by half their range.
class IntegerLevels {
 public:
  explicit IntegerLevels(const SampleFormat& format)
      : offset_(format.number == Number::signed_integer ? i64{1} << (format.bits - 1) : 0),
        largest_(format.max_value != 0 ? format.max_value : (i64{1} << format.bits) - 1),
        dropped_bits_(std::max(format.bits - 16, 0)),
        opaque_((i64{1} << format.picture_bits()) - 1) {
    if (dropped_bits_ == 0 && largest_ != opaque_) {
      for (i64 level = 0; level <= largest_; ++level) {
        scaled_.push_back(static_cast<u16>(std::nearbyint(1.0 * level / largest_ * opaque_)));
      }
    }
  }

  u32 operator()(i64 sample) const {
    const i64 level = std::clamp<i64>(sample + offset_, 0, largest_);
    return scaled_.empty() ? level >> dropped_bits_ : scaled_[level];
  }

 private:
  i64 offset_;
  i64 largest_;
  int dropped_bits_;
  i64 opaque_;
  std::vector<u16> scaled_;
};

template <class Sample, class Out>
void make_picture(const Sample* in, const SampleFormat& format, const ImageView& picture) {
  const auto level_of = [&] {
    if constexpr (std::is_floating_point_v<Sample>) {
      return level_of_float<Sample>;
    } else {
      return IntegerLevels(format);
    }
  }();
  const SampleFormat local = format;  // Stores of bytes could alias the reference.
  const int channels = picture.channels;
  const u32 opaque = (1U << format.picture_bits()) - 1;
  for (int y = 0; y < picture.height; ++y) {
    auto* out = static_cast<Out*>(moved_by(picture, y * picture.pitch_bytes).data);
    for (int x = picture.width; x > 0; --x, in += channels + local.extra_channels) {
      Pixel pixel{};
      for (int c = 0; c < channels; ++c) {
        pixel.channel[c] = level_of(in[c]);
      }
      pixel = picture_of(pixel, local, opaque);
      out = std::copy_n(pixel.channel, channels, out);
    }
  }
}

// A label mask of 32 bits uses only the low ones, and its top 16 would show nothing.
template <class Sample>
void check_uses_top_bits(std::span<const Sample> samples, const SampleFormat& format) {
  u64 used = 0;
  for (const Sample sample : samples) {
    used |= std::abs(i64{sample});
  }
  if (used != 0 && used >> (format.bits - 3) == 0) {
    fail(ErrorKind::invalid_argument, "the samples use only the low ", std::bit_width(used),
         " of the file's ", format.bits,
         " bits, so a picture would show nothing; only mode native keeps them");
  }
}

void make_picture(const SampleBuffer& samples, const SampleFormat& format,
                  const ImageView& picture) {
  with_stored_type(format.dtype(), [&]<class Sample>(Sample /*type*/) {
    const Sample* first = samples.all<Sample>().data();
    if constexpr (std::is_integral_v<Sample> && sizeof(Sample) > 2) {
      check_uses_top_bits<Sample>(samples.all<Sample>(), format);
    }
    if constexpr (sizeof(Sample) <= 2) {
      if (picture.dtype == DType::uint8) {
        return make_picture<Sample, u8>(first, format, picture);
      }
    }
    make_picture<Sample, u16>(first, format, picture);
  });
}

// The only changes of type are from `float64` to `float32`, and from `uint8` to `uint16`.
SampleBuffer with_dtype(SampleBuffer samples, DType dtype) {
  const ImageView& view = samples.view();
  if (view.dtype == dtype) {
    return samples;
  }
  SampleBuffer converted({nullptr, view.width, view.height, view.channels, dtype});
  if (dtype == DType::float32) {
    std::ranges::copy(samples.all<double>(), converted.all<float>().begin());
  } else {
    std::ranges::copy(samples.all<u8>(), converted.all<u16>().begin());
  }
  return converted;
}

}  // namespace

void present(StoredImage& stored, const SampleFormat& format, Form form,
             std::optional<DType> wanted) {
  const bool as_stored = form == Form::samples;
  stored.mode = as_stored && format.extra_channels > 0 ? Mode::bands : format.mode;
  stored.bands = format.channels();
  stored.bits = as_stored ? format.bits : format.picture_bits();
  stored.dtype.reset();
  if (const DType dtype = format.dtype(); as_stored && dtype > DType::uint16) {
    stored.dtype = dtype == DType::float64 && wanted != dtype ? DType::float32 : dtype;
  }
}

void fill_from_samples(const StoredImage& stored, const SampleFormat& format, Form form,
                       const Target& target, CancelToken& cancel,
                       const std::function<void(const ImageView&)>& decode) {
  const ImageView shape{nullptr, stored.width, stored.height, format.channels(), format.dtype()};
  if (form == Form::picture && !format.is_picture()) {
    const SampleBuffer samples(shape);
    decode(samples.view());
    fill_target(stored, target, cancel,
                [&](const ImageView& picture) { make_picture(samples, format, picture); });
  } else if (!stored.dtype && stored.mode != Mode::bands) {
    fill_target(stored, target, cancel, decode);
  } else if (keeps_shape(stored, target) && target.view.dtype == shape.dtype) {
    decode(target.view);
  } else {
    SampleBuffer samples(shape);
    decode(samples.view());
    const SampleBuffer converted = with_dtype(std::move(samples), target.view.dtype);
    copy_pixels({target.view, placed_view(converted.view(), target)});
  }
}

}  // namespace pixrush::pixel
