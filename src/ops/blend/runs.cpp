#include "ops/blend/runs.hpp"

#include "ops/blend/fringe.hpp"
#include "ops/host.hpp"

namespace pixrush::ops::blend {
namespace {

template <class Sample>
PIXRUSH_VECTORIZED void to_floats(const Sample* __restrict in, float* __restrict out, int count) {
  for (int i = 0; i < count; ++i) {
    out[i] = to_float(in[i]);
  }
}

template <class Sample>
PIXRUSH_VECTORIZED void to_samples(const float* __restrict in, Sample* __restrict out, int count,
                                   float largest) {
  for (int i = 0; i < count; ++i) {
    out[i] = result_of<Sample>(in[i], largest);
  }
}

template <size_t kChannels>
PIXRUSH_VECTORIZED void split(const float* __restrict in, Pointers planes, size_t count) {
  PIXRUSH_INDEPENDENT_TURNS
  for (size_t i = 0; i < count; ++i) {
    for (size_t c = 0; c < kChannels; ++c) {
      planes[c][i] = in[i * kChannels + c];
    }
  }
}

template <size_t kChannels>
PIXRUSH_VECTORIZED void join(Pointers planes, float* __restrict out, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    for (size_t c = 0; c < kChannels; ++c) {
      out[i * kChannels + c] = planes[c][i];
    }
  }
}

using Interleaved = std::array<float, kMaxChannels * std::tuple_size_v<Run>>;

void read_samples(const Rows& rows, DType dtype, int first, int y, int count, float* out) {
  with_sample_type(dtype, [&]<class Sample>(Sample /*sample*/) {
    to_floats(rows.row<const Sample>(y) + first, out, count);
  });
}

PIXRUSH_VECTORIZED void to_weights(float* masks, int count, float scale) {
  for (int i = 0; i < count; ++i) {
    masks[i] = weight_of(masks[i], scale);
  }
}

PIXRUSH_VECTORIZED void raise_peaks(const float* plane, int count, u32* __restrict peaks) {
  for (int i = 0; i < count; ++i) {
    peaks[i] = std::max(peaks[i], magnitude_bits(plane[i]));
  }
}

}  // namespace

void read_colors(const Pass& pass, const Layer& layer, const Box& row, const Pointers& planes) {
  constexpr std::array kSplit{split<1>, split<2>, split<3>, split<4>};
  Interleaved values;
  read_samples(layer.pixels, pass.dtype, (row.left - layer.box.left) * pass.channels,
               row.top - layer.box.top, row.width() * pass.channels, values.data());
  kSplit.at(pass.channels - 1)(values.data(), planes, row.width());
}

void read_weights(const Layer& layer, const Box& row, float* weights) {
  if (layer.mask.data == nullptr) {
    std::fill_n(weights, row.width(), 1.0F);
    return;
  }
  read_samples(layer.mask, layer.mask_dtype, row.left - layer.box.left, row.top - layer.box.top,
               row.width(), weights);
  to_weights(weights, row.width(), layer.mask_scale);
}

void write_colors(const Pass& pass, const Box& row, const Pointers& planes) {
  constexpr std::array kJoin{join<1>, join<2>, join<3>, join<4>};
  Interleaved values;
  kJoin.at(pass.channels - 1)(planes, values.data(), row.width());
  with_sample_type(pass.dtype, [&]<class Sample>(Sample /*sample*/) {
    to_samples(values.data(), pass.out.row<Sample>(row.top) + row.left * pass.channels,
               row.width() * pass.channels, pass.largest);
  });
}

void find_peaks(const Pointers& planes, int first_plane, int end_plane, int count, u32* peaks) {
  std::fill_n(peaks, count, 0);
  for (int plane = first_plane; plane < end_plane; ++plane) {
    raise_peaks(planes[plane], count, peaks);
  }
}

std::vector<u32> layers_at(const Cells& cells, const Box& box) {
  std::vector<u32> layers;
  cells.for_each(box, [&](int cell) {
    layers.insert(layers.end(), cells.layers + cells.starts[cell],
                  cells.layers + cells.starts[cell + 1]);
  });
  std::ranges::sort(layers);
  layers.erase(std::ranges::unique(layers).begin(), layers.end());
  return layers;
}

void add_tiles(u32 layer, const Box& box, int width, int height, std::vector<Tile>& tiles) {
  for (int y = box.top; y < box.bottom; y += height) {
    for (int x = box.left; x < box.right; x += width) {
      tiles.push_back({layer, box.within({x, y, x + width, y + height})});
    }
  }
}

}  // namespace pixrush::ops::blend
