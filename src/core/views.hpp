// Arithmetic on views, and copying between any two on the host.
#pragma once

#include <string>
#include <vector>

#include "core/base.hpp"
#include "pixrush/image.hpp"

namespace pixrush {

// A view of the same shape, with packed rows at `memory`.
inline ImageView packed_at(void* memory, const ImageView& shape) {
  return {memory, shape.width, shape.height, shape.channels, shape.dtype};
}

bool same_shape(const ImageView& a, const ImageView& b);
// As in "640 x 480 x 3 of uint8".
std::string shape_of(const ImageView& view);

// Whether the samples of each row follow each other without a gap, and the rows go forward.
bool has_interleaved_rows(const ImageView& view);
// Whether all of the samples do.
bool is_packed(const ImageView& view);
// Whether each sample lies at a multiple of its size.
inline bool is_aligned(const ImageView& view) {
  const size_t all_bits =
      reinterpret_cast<size_t>(view.data) |
      static_cast<size_t>(view.pitch_bytes | view.pixel_stride_bytes | view.channel_stride_bytes);
  return (all_bits & (size_of(view.dtype) - 1)) == 0;
}
// Whether two samples might share a byte. Some contrived strides that do not are said to.
bool may_overlap_itself(const ImageView& view);

struct Extent {
  const u8* first;
  size_t bytes;
};
// From the lowest byte of any sample to the highest.
Extent extent_of(const ImageView& view);

// Between views of one shape.
struct PixelCopy {
  ImageView to;
  ImageView from;
};

// A band takes a host thread about ten microseconds, and a GPU's thread block as long.
constexpr size_t kBandBytes = 64 << 10;
// Cuts a copy into bands of whole rows, or of parts of a longer row, in the order of their pixels.
void add_bands(const PixelCopy& copy, std::vector<PixelCopy>& bands);

void copy_pixels(const PixelCopy& copy);

// Gives the rows of a view on the host as the CPU's libraries take them.
class RowReader {
 public:
  explicit RowReader(const ImageView& view) : view_(view) {}

  // It lasts until the next call.
  u8* interleaved(int y);

 private:
  ImageView view_;
  std::vector<u8> copy_;
};

}  // namespace pixrush
