// Applies a Transform on the host, with the kernel's arithmetic or else with Little CMS.
#include <limits>

#include "icc/little_cms.hpp"
#include "icc/tables.hpp"
#include "icc/transform.hpp"

namespace pixrush::icc {
namespace {

u8* row_of(const ImageView& view, int y) {
  return static_cast<u8*>(view.data) + y * view.pitch_bytes;
}

template <class Sample, int kColors, class Tables>
void convert_rows(const ImageView& view, const Converter<Tables>& converter, CancelToken& cancel) {
  // These are copies, since stores of bytes could alias the references.
  const Converter<Tables> local = converter;
  const int width = view.width;
  const std::ptrdiff_t pixel_bytes = view.pixel_stride_bytes;
  for (int y = 0; y < view.height; ++y) {
    cancel.check();
    u8* row = row_of(view, y);
    for (int x = 0; x < width; ++x) {
      local.template convert_at<Sample, kColors>(row + x * pixel_bytes, sizeof(Sample));
    }
  }
}

template <class Sample, class Tables>
void apply_tables(const Transform& transform, const ImageView& view, Mode mode, int bits,
                  CancelToken& cancel) {
  const Converter<Tables> converter(transform.tables<Tables>(), srgb_encoding<Tables>(), bits,
                                    mode == Mode::bgr);
  if (view.channels == 1) {
    convert_rows<Sample, 1>(view, converter, cancel);
  } else {
    convert_rows<Sample, 3>(view, converter, cancel);
  }
}

// `Level` is the type of the samples that `cms` takes and gives, which use its whole range.
template <class Sample, class Level>
void apply_little_cms(cmsHTRANSFORM cms, const ImageView& view, Mode mode, int bits,
                      CancelToken& cancel) {
  constexpr u32 kLargestLevel = std::numeric_limits<Level>::max();
  const u32 largest = (1U << bits) - 1;
  const auto rescale = [](u32 value, u32 from, u32 to) {
    return sizeof(Level) == 1 || from == to ? value
                                            : (std::min(value, from) * to + from / 2) / from;
  };
  const size_t inputs = mode == Mode::cmyk ? 4 : 3;
  const auto place_of = [&](size_t x, size_t c) {
    return x * view.channels + (mode == Mode::bgr ? 2 - c : c);
  };
  const size_t width = view.width;
  std::vector<Level> from(width * inputs);
  std::vector<Level> to(width * 3);
  for (int y = 0; y < view.height; ++y) {
    cancel.check();
    auto* row = reinterpret_cast<Sample*>(row_of(view, y));
    for (size_t x = 0; x < width; ++x) {
      for (size_t c = 0; c < inputs; ++c) {
        from[x * inputs + c] = rescale(row[place_of(x, c)], largest, kLargestLevel);
      }
    }
    cmsDoTransform(cms, from.data(), to.data(), view.width);
    for (size_t x = 0; x < width; ++x) {
      for (size_t c = 0; c < inputs; ++c) {
        row[place_of(x, c)] = c < 3 ? rescale(to[x * 3 + c], kLargestLevel, largest) : largest;
      }
    }
  }
}

}  // namespace

void Transform::apply(const ImageView& view, Mode mode, int bits, CancelToken& cancel) const {
  const auto apply_to = [&]<class Sample>(Sample) {
    if (has_tables() && bits == 8) {
      apply_tables<Sample, ByteTables>(*this, view, mode, bits, cancel);
    } else if (has_tables()) {
      apply_tables<Sample, FineTables>(*this, view, mode, bits, cancel);
    } else if (bits == 8) {
      apply_little_cms<Sample, u8>(cms_for_bytes_.get(), view, mode, bits, cancel);
    } else {
      prepare_other_depths();
      apply_little_cms<Sample, u16>(cms_for_words_.get(), view, mode, bits, cancel);
    }
  };
  view.dtype == DType::uint8 ? apply_to(u8{}) : apply_to(u16{});
}

}  // namespace pixrush::icc
