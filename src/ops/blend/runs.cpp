#include "ops/blend/runs.hpp"

#include "ops/blend/fringe.hpp"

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
                                   float max_value) {
  for (int i = 0; i < count; ++i) {
    out[i] = to_output_sample<Sample>(in[i], max_value);
  }
}

template <size_t kChannels>
PIXRUSH_VECTORIZED void deinterleave(const float* __restrict in, PlanePointers planes,
                                     size_t count) {
  PIXRUSH_IVDEP
  for (size_t i = 0; i < count; ++i) {
    for (size_t c = 0; c < kChannels; ++c) {
      planes[c][i] = in[i * kChannels + c];
    }
  }
}

template <size_t kChannels>
PIXRUSH_VECTORIZED void interleave(PlanePointers planes, float* __restrict out, size_t count) {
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

PIXRUSH_VECTORIZED void update_max(const float* plane, int count, u32* __restrict magnitudes) {
  for (int i = 0; i < count; ++i) {
    magnitudes[i] = std::max(magnitudes[i], magnitude_bits(plane[i]));
  }
}

}  // namespace

void read_colors(const Pass& pass, const Layer& layer, const Box& row,
                 const PlanePointers& planes) {
  constexpr std::array kDeinterleave{deinterleave<1>, deinterleave<2>, deinterleave<3>,
                                     deinterleave<4>};
  Interleaved values;
  read_samples(layer.pixels, pass.dtype, (row.left - layer.box.left) * pass.channels,
               row.top - layer.box.top, row.width() * pass.channels, values.data());
  kDeinterleave.at(pass.channels - 1)(values.data(), planes, row.width());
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

void write_colors(const Pass& pass, const Box& row, const PlanePointers& planes) {
  constexpr std::array kInterleave{interleave<1>, interleave<2>, interleave<3>, interleave<4>};
  Interleaved values;
  kInterleave.at(pass.channels - 1)(planes, values.data(), row.width());
  with_sample_type(pass.dtype, [&]<class Sample>(Sample /*sample*/) {
    to_samples(values.data(), pass.out.row<Sample>(row.top) + row.left * pass.channels,
               row.width() * pass.channels, pass.max_value);
  });
}

void find_max_magnitudes(const PlanePointers& planes, int first_plane, int end_plane, int count,
                         u32* magnitudes) {
  std::fill_n(magnitudes, count, 0);
  for (int plane = first_plane; plane < end_plane; ++plane) {
    update_max(planes[plane], count, magnitudes);
  }
}

std::vector<u32> layers_at(const CellGrid& cells, const Box& box) {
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
      tiles.push_back({layer, box.intersection({x, y, x + width, y + height})});
    }
  }
}

}  // namespace pixrush::ops::blend
