// A thread works on one tile at a time, in planes of floats that stay in its cache. It takes the
// kernels' arithmetic in their order, and so gives their bits.
#include "ops/blend/cpu.hpp"

#include <algorithm>
#include <array>

namespace pixrush::ops::blend {
namespace {

constexpr int kRunPixels = 512;
constexpr int kLeadPixels = 4;  // Going down, a tile reads three fine pixels before its own.
constexpr int kDownRows = 32;   // It reads three fine rows more than its own, too.
constexpr int kUpRows = 8;
constexpr int kMostPlanes = kMostChannels + kExtraPlanes;

using Run = std::array<float, kRunPixels + 2 * kLeadPixels>;
using Runs = std::array<Run, kMostPlanes>;
// Into runs: the channels, and then the weight and the coverage.
using Pointers = std::array<float*, kMostPlanes>;

Pointers pointers_to(Runs& runs, int first) {
  Pointers pointers{};
  std::ranges::transform(runs, pointers.begin(), [&](Run& run) { return run.data() + first; });
  return pointers;
}

// ---- The images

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

using Interleaved = std::array<float, kMostChannels * std::tuple_size_v<Run>>;

void read_samples(const Rows& rows, DType dtype, int first, int y, int count, float* out) {
  with_sample_type(dtype, [&]<class Sample>(Sample /*sample*/) {
    to_floats(rows.row<const Sample>(y) + first, out, count);
  });
}

// `row` is one row of a box, within the layer's.
void read_colors(const Pass& pass, const Layer& layer, const Box& row, const Pointers& planes) {
  constexpr std::array kSplit{split<1>, split<2>, split<3>, split<4>};
  Interleaved values;
  read_samples(layer.pixels, pass.dtype, (row.left - layer.box.left) * pass.channels,
               row.top - layer.box.top, row.width() * pass.channels, values.data());
  kSplit.at(pass.channels - 1)(values.data(), planes, row.width());
}

PIXRUSH_VECTORIZED void to_weights(float* masks, int count, float scale) {
  for (int i = 0; i < count; ++i) {
    masks[i] = weight_of(masks[i], scale);
  }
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

// In their order. Some may only come near the box.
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

// ---- The way down

// For each pixel, the largest of its samples' bits without their signs. That is 0 if it is black,
// and no finite float if one of them is none.
using Peaks = std::array<u32, std::tuple_size_v<Run>>;

PIXRUSH_VECTORIZED void find_peaks(Pointers planes, int channels, int count,
                                   u32* __restrict peaks) {
  std::fill_n(peaks, count, 0);
  for (int c = 0; c < channels; ++c) {
    for (int i = 0; i < count; ++i) {
      peaks[i] = std::max(peaks[i], bits_as<u32>(planes[c][i]) & 0x7FFFFFFF);
    }
  }
}

// Returns whether it left any pixel out.
PIXRUSH_VECTORIZED bool find_coverage(const float* weights, const u32* peaks, Hidden hidden,
                                      int count, float* __restrict coverage) {
  const u32 unseen = hidden == Hidden::none ? ~0U : 0;  // The largest peak that is left out.
  const u32 always = hidden == Hidden::all ? 1 : 0;
  u32 all = 1;
  for (int i = 0; i < count; ++i) {
    const u32 is_picture = u32{weights[i] > 0} | u32{peaks[i] > unseen} | always;
    coverage[i] = static_cast<float>(static_cast<int>(is_picture));
    all &= is_picture;
  }
  return all == 0;
}

PIXRUSH_VECTORIZED void cover_black(const float* weights, const u32* peaks, int count,
                                    float* __restrict coverage) {
  for (int i = 0; i < count; ++i) {
    const float old = coverage[i];
    coverage[i] = (u32{weights[i] > 0} & u32{peaks[i] == 0}) != 0 ? 1 : old;
  }
}

// Covers the pixels at which another layer has weight and is black.
void cover_black_elsewhere(const Pass& pass, u32 own, const Box& row, float* coverage) {
  Runs runs;
  Peaks peaks;
  const Pointers planes = pointers_to(runs, 0);
  for (const u32 index : layers_at(pass.cells, row)) {
    const Layer& other = pass.layers[index];
    if (const Box part = row.within(other.box); index != own && !part.is_empty()) {
      read_colors(pass, other, part, planes);
      read_weights(other, part, planes[pass.channels]);
      find_peaks(planes, pass.channels, part.width(), peaks.data());
      cover_black(planes[pass.channels], peaks.data(), part.width(),
                  coverage + (part.left - row.left));
    }
  }
}

PIXRUSH_VECTORIZED void keep_picture(Pointers planes, int channels, const u32* peaks, int count) {
  const float* coverage = planes[channels + 1];
  for (int plane = 0; plane < channels + kExtraPlanes; ++plane) {
    float* values = planes[plane];
    PIXRUSH_INDEPENDENT_TURNS
    for (int i = 0; i < count; ++i) {
      values[i] =
          zero_unless(is_finite(bits_as<float>(peaks[i])), zero_unless(coverage[i] > 0, values[i]));
    }
  }
}

void read_picture(const Pass& pass, u32 index, const Box& row, const Pointers& planes) {
  float* weights = planes[pass.channels];
  float* coverage = planes[pass.channels + 1];
  read_colors(pass, pass.layers[index], row, planes);
  read_weights(pass.layers[index], row, weights);
  Peaks peaks;
  find_peaks(planes, pass.channels, row.width(), peaks.data());
  if (find_coverage(weights, peaks.data(), pass.hidden, row.width(), coverage) &&
      pass.hidden == Hidden::unless_black) {
    cover_black_elsewhere(pass, index, row, coverage);
  }
  keep_picture(planes, pass.channels, peaks.data(), row.width());
}

PIXRUSH_VECTORIZED void multiply(const float* a, const float* b, float* __restrict out, int count) {
  for (int i = 0; i < count; ++i) {
    out[i] = a[i] * b[i];
  }
}

// The colours times the coverage, the weight and the coverage, with zeros outside the layer.
void read_covered(const Pass& pass, u32 index, const Box& row, Runs& runs) {
  const Box& box = pass.has_images() ? pass.layers[index].box : pass.fine.layers[index].box;
  const Box part = row.within(box);
  for (int plane = 0; plane < pass.channels + kExtraPlanes; ++plane) {
    std::fill_n(runs[plane].begin(),
                part.is_empty() || part.width() < row.width() ? row.width() : 0, 0.0F);
  }
  if (part.is_empty()) {
    return;
  }
  const Pointers planes = pointers_to(runs, part.left - row.left);
  if (pass.has_images()) {
    read_picture(pass, index, part, planes);
    return;
  }
  const float* from = pass.in_layer(pass.fine.layers[index], part.left, part.top);
  const float* coverage = from + (pass.channels + 1) * box.width();
  for (int c = 0; c < pass.channels; ++c) {
    multiply(from + c * box.width(), coverage, planes[c], part.width());
  }
  std::copy_n(coverage - box.width(), part.width(), planes[pass.channels]);
  std::copy_n(coverage, part.width(), planes[pass.channels + 1]);
}

// Adds a fine row to the sums of the coarse rows that it belongs to. An odd one completes a row.
PIXRUSH_VECTORIZED void add_row(const float* fine, bool is_odd, size_t count,
                                float* __restrict done, float* __restrict next,
                                float* __restrict later) {
  const auto across = [fine](size_t i) {
    const float* at = fine + 2 * i + (kLeadPixels - 3);
    return last_taps(first_taps(at[0], at[1], at[2]), at[3], at[4]);
  };
  if (is_odd) {
    for (size_t i = 0; i < count; ++i) {
      const float sum = across(i);
      done[i] = next[i] + sum;
      next[i] = later[i] + 6 * sum;
      later[i] = sum;
    }
  } else {
    for (size_t i = 0; i < count; ++i) {
      const float sum = across(i);
      next[i] = plus_four_times(next[i], sum);
      later[i] = plus_four_times(later[i], sum);
    }
  }
}

PIXRUSH_VECTORIZED void write_level(const Runs& sums, int channels, int count,
                                    float* __restrict out, size_t width) {
  Run inverses;
  for (int i = 0; i < count; ++i) {
    inverses[i] = inverse_of(sums[channels + 1][i]);
    out[channels * width + i] = sums[channels][i] * kLevelScale;
  }
  for (int i = 0; i < count; ++i) {
    out[(channels + 1) * width + i] = sums[channels + 1][i] * kLevelScale;
  }
  for (int c = 0; c < channels; ++c) {
    for (int i = 0; i < count; ++i) {
      out[c * width + i] = sums[c][i] * inverses[i];
    }
  }
}

void reduce_tile(const Pass& pass, u32 index, const Box& tile) {
  const Planes& coarse = pass.coarse.layers[index];
  const int planes = pass.channels + kExtraPlanes;
  Runs fine;
  Runs done;
  Runs next;
  Runs later;
  for (int plane = 0; plane < planes; ++plane) {
    std::fill_n(next[plane].begin(), tile.width(), 0.0F);
    std::fill_n(later[plane].begin(), tile.width(), 0.0F);
  }
  for (int y = 2 * tile.top - 3; y < 2 * tile.bottom; ++y) {
    read_covered(pass, index, {2 * tile.left - kLeadPixels, y, 2 * tile.right, y + 1}, fine);
    for (int plane = 0; plane < planes; ++plane) {
      add_row(fine[plane].data(), y % 2 != 0, tile.width(), done[plane].data(), next[plane].data(),
              later[plane].data());
    }
    if (y % 2 != 0 && y > 2 * tile.top) {
      write_level(done, pass.channels, tile.width(), pass.in_layer(coarse, tile.left, y / 2),
                  coarse.box.width());
    }
  }
}

// ---- The way up

// Adds the weights to the totals, and turns them into their shares of those. Returns whether any
// is more than 0.
PIXRUSH_VECTORIZED bool take_shares(float* __restrict weights, float* __restrict totals,
                                    int count) {
  u32 any = 0;
  for (int i = 0; i < count; ++i) {
    any |= bits_as<u32>(weights[i]);
    totals[i] += weights[i];
    weights[i] = zero_unless(weights[i] > 0, weights[i] / totals[i]);
  }
  return any != 0;
}

// Enlarges the difference between two coarse planes to `2 * pairs` pixels of a fine row.
PIXRUSH_VECTORIZED void enlarge_gap(const float* canvas, size_t canvas_pitch, const float* layer,
                                    size_t layer_pitch, bool is_odd, size_t pairs,
                                    float* __restrict out) {
  const auto gap = [=](size_t row, size_t i) {
    return canvas[row * canvas_pitch + i] - layer[row * layer_pitch + i];
  };
  Run gaps;
  if (is_odd) {
    for (size_t i = 0; i < pairs + 2; ++i) {
      gaps[i] = enlarged_odd(gap(0, i), gap(1, i), gap(2, i));
    }
  } else {
    for (size_t i = 0; i < pairs + 2; ++i) {
      gaps[i] = enlarged_even(gap(0, i), gap(1, i));
    }
  }
  for (size_t i = 0; i < pairs; ++i) {
    out[2 * i] = enlarged_even(gaps[i], gaps[i + 1]);
    out[2 * i + 1] = enlarged_odd(gaps[i], gaps[i + 1], gaps[i + 2]);
  }
}

PIXRUSH_VECTORIZED void add_to_mean(const float* colors, const float* corrections,
                                    const float* shares, int count, float* __restrict mean) {
  for (int i = 0; i < count; ++i) {
    mean[i] = mean_with(mean[i], colors[i] + corrections[i], shares[i]);
  }
}

// `sums` are the means and the total weight, from the row's first pixel on.
void add_layer(const Pass& pass, u32 index, const Box& row, const Pointers& sums) {
  const int channels = pass.channels;
  Runs runs;
  Pointers planes = pointers_to(runs, 0);
  float* shares = planes[channels];
  if (pass.has_images()) {
    read_weights(pass.layers[index], row, shares);
  } else {
    const Planes& fine = pass.fine.layers[index];
    for (int plane = 0; plane <= channels; ++plane) {
      planes[plane] = pass.in_layer(fine, row.left, row.top) + plane * fine.box.width();
    }
    std::copy_n(planes[channels], row.width(), shares);
  }
  if (!take_shares(shares, sums[channels], row.width())) {
    return;
  }
  if (pass.has_images()) {
    read_colors(pass, pass.layers[index], row, planes);
  }
  float* corrections = planes[channels + 1];
  for (int c = 0; c < channels; ++c) {
    if (pass.is_coarsest()) {
      std::fill_n(corrections, row.width() + 1, 0.0F);
    } else {
      const Planes& coarse = pass.coarse.layers[index];
      const size_t canvas_width = pass.coarse.canvas.box.width();
      const size_t layer_width = coarse.box.width();
      enlarge_gap(pass.in_canvas(pass.coarse, row.left / 2, row.top / 2) + c * canvas_width,
                  channels * canvas_width,
                  pass.in_layer(coarse, row.left / 2, row.top / 2) + c * layer_width,
                  (channels + kExtraPlanes) * layer_width, row.top % 2 != 0,
                  divide_up(row.right, 2) - row.left / 2, corrections);
    }
    add_to_mean(planes[c], corrections + row.left % 2, shares, row.width(), sums[c]);
  }
}

void write_canvas(const Pass& pass, const Box& row, const Pointers& means) {
  if (pass.has_images()) {
    write_colors(pass, row, means);
    return;
  }
  for (int c = 0; c < pass.channels; ++c) {
    std::copy_n(means[c], row.width(),
                pass.in_canvas(pass.fine, row.left, row.top) + c * pass.fine.canvas.box.width());
  }
}

void merge_tile(const Pass& pass, const Box& tile) {
  const std::vector<u32> layers = layers_at(pass.cells, tile);
  if (layers.empty() && !pass.has_images()) {
    return;  // No layer reads it.
  }
  Runs sums;
  for (int y = tile.top; y < tile.bottom; ++y) {
    const Box row{tile.left, y, tile.right, y + 1};
    for (int plane = 0; plane <= pass.channels; ++plane) {
      std::fill_n(sums[plane].begin(), row.width(), 0.0F);
    }
    for (const u32 index : layers) {
      const Box part =
          row.within(pass.has_images() ? pass.layers[index].box : pass.fine.layers[index].box);
      if (!part.is_empty()) {
        add_layer(pass, index, part, pointers_to(sums, part.left - row.left));
      }
    }
    write_canvas(pass, row, pointers_to(sums, 0));
  }
}

struct Tile {
  u32 layer;
  Box box;
};

void add_tiles(u32 layer, const Box& box, int width, int height, std::vector<Tile>& tiles) {
  for (int y = box.top; y < box.bottom; y += height) {
    for (int x = box.left; x < box.right; x += width) {
      tiles.push_back({layer, box.within({x, y, x + width, y + height})});
    }
  }
}

}  // namespace

void blend_on_cpu(const Plan& plan, const Host& host) {
  const gpu::Block memory =
      plan.bands() > 0 ? host.scratch(plan.floats() * sizeof(float)) : nullptr;
  const auto pass_of = [&](int level) {
    return plan.pass(level, plan.tables().data(), reinterpret_cast<float*>(memory.get()));
  };
  for (int level = 0; level < plan.bands(); ++level) {
    const Pass pass = pass_of(level);
    const std::vector<Box>& boxes = plan.boxes(level + 1);
    std::vector<Tile> tiles;
    for (size_t layer = 0; layer < boxes.size(); ++layer) {
      add_tiles(layer, boxes[layer], kRunPixels / 2, kDownRows, tiles);
    }
    host.for_each(tiles.size(), [&](size_t i) { reduce_tile(pass, tiles[i].layer, tiles[i].box); });
  }
  for (int level = plan.bands(); level >= 0; --level) {
    const Pass pass = pass_of(level);
    std::vector<Tile> tiles;
    add_tiles(0, pass.area, kRunPixels, kUpRows, tiles);
    host.for_each(tiles.size(), [&](size_t i) { merge_tile(pass, tiles[i].box); });
  }
}

}  // namespace pixrush::ops::blend
