// Arithmetic on views, and copying between any two views on the host.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base.hpp"
#include "pixrush/image.hpp"
#include "pixrush/tensor.hpp"

namespace pixrush {

// Returns a view of the same shape with packed rows at `memory`.
inline ImageView packed_at(void* memory, const ImageView& shape) {
  return {memory, shape.width, shape.height, shape.channels, shape.dtype};
}

bool same_shape(const ImageView& a, const ImageView& b);
// Returns a description such as "640 x 480 x 3 of uint8".
std::string shape_of(const ImageView& view);

// Returns a text such as "8 x 2 of float32".
std::string shape_of(const TensorView& tensor);

// Views a tensor as an image of bytes, with a row for each entry of its first axis. Returns an
// empty view for an empty tensor. Throws `invalid_argument`, naming the tensor as `role`, if it is
// invalid.
ImageView as_bytes(const TensorView& tensor, std::string_view role);

// Whether the samples of each row follow each other without a gap. The stride of an axis of length
// 1 is ignored.
inline bool has_dense_rows(const ImageView& view) {
  return (view.width == 1 || std::cmp_equal(view.pixel_stride_bytes, view.pixel_bytes())) &&
         (view.channels == 1 || std::cmp_equal(view.channel_stride_bytes, size_of(view.dtype)));
}
// Whether the rows are dense, and also lie at rising addresses without overlap.
inline bool has_interleaved_rows(const ImageView& view) {
  return has_dense_rows(view) && std::cmp_greater_equal(view.pitch_bytes, view.row_bytes());
}
// Whether each channel has a plane of its own with such rows, as when the channels come first.
inline bool has_planar_rows(const ImageView& view) {
  return std::cmp_greater_equal(std::abs(view.channel_stride_bytes), 2 * size_of(view.dtype)) &&
         has_interleaved_rows({view.data, view.width, view.height, 1, view.dtype, view.pitch_bytes,
                               view.pixel_stride_bytes});
}
// Returns the view that lies a number of bytes further on.
inline ImageView moved_by(ImageView view, std::ptrdiff_t bytes) {
  view.data = static_cast<u8*>(view.data) + bytes;
  return view;
}
// Whether all samples follow each other without a gap.
bool is_packed(const ImageView& view);
// Whether each sample lies at a multiple of its size.
inline bool is_aligned(const ImageView& view) {
  const size_t all_bits =
      reinterpret_cast<size_t>(view.data) |
      static_cast<size_t>(view.pitch_bytes | view.pixel_stride_bytes | view.channel_stride_bytes);
  return (all_bits & (size_of(view.dtype) - 1)) == 0;
}
// Whether two samples might share a byte. Some contrived strides give a false positive.
bool may_overlap_itself(const ImageView& view);

struct Extent {
  const u8* first;
  size_t bytes;
};
// Returns the memory from the lowest byte of any sample to the highest.
inline Extent extent_of(const ImageView& view) {
  Extent extent{static_cast<const u8*>(view.data), size_of(view.dtype)};
  const auto add = [&](std::ptrdiff_t span_bytes) {
    extent.first += span_bytes < 0 ? span_bytes : 0;
    extent.bytes += span_bytes < 0 ? -span_bytes : span_bytes;
  };
  add(view.pitch_bytes * (view.height - 1));
  add(view.pixel_stride_bytes * (view.width - 1));
  add(view.channel_stride_bytes * (view.channels - 1));
  return extent;
}

// A copy between two views of the same shape.
struct PixelCopy {
  ImageView to;
  ImageView from;
};

// A band takes a host thread about ten microseconds, and a GPU's thread block as long.
constexpr size_t kBandBytes = 64 << 10;
// Cuts a copy into bands of whole rows, or of parts of a longer row, in the order of their pixels.
void add_bands(const PixelCopy& copy, std::vector<PixelCopy>& bands);

void copy_pixels(const PixelCopy& copy);

// Gives the rows of a host view with interleaved samples, as libjpeg and libpng take them.
class RowReader {
 public:
  explicit RowReader(const ImageView& view) : view_(view) {}

  // The row is valid until the next call.
  u8* interleaved(int y);

 private:
  ImageView view_;
  std::vector<u8> copy_;
};

}  // namespace pixrush
