#include "core/views.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "core/fail.hpp"
#include "core/stream_copy.hpp"

namespace pixrush {
namespace {

struct Axis {
  std::ptrdiff_t stride_bytes;
  int count;

  [[nodiscard]] std::ptrdiff_t span_bytes() const { return stride_bytes * (count - 1); }
};

std::array<Axis, 3> axes_of(const ImageView& view) {
  return {{{view.pitch_bytes, view.height},
           {view.pixel_stride_bytes, view.width},
           {view.channel_stride_bytes, view.channels}}};
}

u8* pixel_at(const ImageView& view, int x, int y) {
  return static_cast<u8*>(view.data) + y * view.pitch_bytes + x * view.pixel_stride_bytes;
}

ImageView window(ImageView view, int left, int top, int width, int height) {
  view.data = pixel_at(view, left, top);
  view.width = std::min(width, view.width - left);
  view.height = std::min(height, view.height - top);
  return view;
}

// The views are passed by value, since stores of bytes could alias references.
template <size_t kSampleBytes>
void copy_samples(const ImageView to, const ImageView from) {
  for (int y = 0; y < from.height; ++y) {
    for (int c = 0; c < from.channels; ++c) {
      u8* out = pixel_at(to, 0, y) + c * to.channel_stride_bytes;
      const u8* in = pixel_at(from, 0, y) + c * from.channel_stride_bytes;
      for (int x = 0; x < from.width; ++x) {
        std::memcpy(out + x * to.pixel_stride_bytes, in + x * from.pixel_stride_bytes,
                    kSampleBytes);
      }
    }
  }
}

}  // namespace

bool same_shape(const ImageView& a, const ImageView& b) {
  return a.width == b.width && a.height == b.height && a.channels == b.channels &&
         a.dtype == b.dtype;
}

std::string shape_of(const ImageView& view) {
  return concat(view.width, " x ", view.height, " x ", view.channels, " of ",
                to_string(view.dtype));
}

std::string shape_of(const TensorView& tensor) {
  std::string text;
  for (const std::int64_t size : tensor.shape) {
    text += concat(text.empty() ? "" : " x ", size);
  }
  return concat(text, " of ", to_string(tensor.dtype));
}

ImageView as_bytes(const TensorView& tensor, std::string_view role) {
  constexpr std::int64_t kMax = std::numeric_limits<int>::max();
  if (tensor.shape.empty() || tensor.shape.size() > 4) {
    fail(ErrorKind::invalid_argument, role, " has ", tensor.shape.size(),
         " axes, and a tensor has 1 to 4");
  }
  auto row_bytes = static_cast<std::int64_t>(size_of(tensor.dtype));
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const std::int64_t size = tensor.shape[axis];
    if (size < 0 || size > kMax || (axis > 0 && row_bytes * size > kMax)) {
      fail(size < 0 ? ErrorKind::invalid_argument : ErrorKind::too_large, role, " cannot be ",
           shape_of(tensor));
    }
    row_bytes *= axis > 0 ? size : 1;
  }
  if (reinterpret_cast<size_t>(tensor.data) % size_of(tensor.dtype) != 0) {
    fail(ErrorKind::invalid_argument, role, " is misaligned");
  }
  return tensor.bytes() == 0 ? ImageView{}
                             : ImageView{tensor.data, static_cast<int>(row_bytes),
                                         static_cast<int>(tensor.shape[0]), 1};
}

bool is_packed(const ImageView& view) {
  return has_dense_rows(view) &&
         (view.height == 1 || std::cmp_equal(view.pitch_bytes, view.row_bytes()));
}

bool may_overlap_itself(const ImageView& view) {
  std::array<Axis, 3> axes = axes_of(view);
  std::ranges::sort(axes, {}, [](const Axis& axis) { return std::abs(axis.stride_bytes); });
  auto covered_bytes = static_cast<std::ptrdiff_t>(size_of(view.dtype));
  for (const Axis& axis : axes) {
    if (axis.count > 1 && std::abs(axis.stride_bytes) < covered_bytes) {
      return true;
    }
    covered_bytes += std::abs(axis.span_bytes());
  }
  return false;
}

void add_bands(const PixelCopy& copy, std::vector<PixelCopy>& bands) {
  const ImageView& shape = copy.from;
  const auto columns = static_cast<int>(kBandBytes / shape.pixel_bytes());
  const auto rows = static_cast<int>(std::max<size_t>(kBandBytes / shape.row_bytes(), 1));
  for (std::ptrdiff_t top = 0; top < shape.height; top += rows) {
    for (std::ptrdiff_t left = 0; left < shape.width; left += columns) {
      bands.push_back(
          {window(copy.to, left, top, columns, rows), window(copy.from, left, top, columns, rows)});
    }
  }
}

void copy_pixels(const PixelCopy& copy) {
  const auto& [to, from] = copy;
  if (is_packed(to) && is_packed(from)) {
    stream_copy(to.data, from.data, from.packed_bytes());
    stream_fence();
  } else if (has_dense_rows(to) && has_dense_rows(from)) {
    for (int y = 0; y < from.height; ++y) {
      std::memcpy(pixel_at(to, 0, y), pixel_at(from, 0, y), from.row_bytes());
    }
  } else if (size_of(from.dtype) == 1) {
    copy_samples<1>(to, from);
  } else if (size_of(from.dtype) == 2) {
    copy_samples<2>(to, from);
  } else if (size_of(from.dtype) == 4) {
    copy_samples<4>(to, from);
  } else {
    copy_samples<8>(to, from);
  }
}

u8* RowReader::interleaved(int y) {
  if (has_dense_rows(view_)) {
    return pixel_at(view_, 0, y);
  }
  const ImageView row = window(view_, 0, y, view_.width, 1);
  copy_.resize(row.row_bytes());
  copy_pixels({packed_at(copy_.data(), row), row});
  return copy_.data();
}

}  // namespace pixrush
