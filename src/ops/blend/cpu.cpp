// Each thread works on one tile at a time, in planes of floats that stay in its cache. The
// arithmetic is that of the kernels, in the same order, so the results are bit-identical.
#include <algorithm>

#include "ops/blend/blender.hpp"
#include "ops/blend/fringe.hpp"
#include "ops/blend/runs.hpp"

namespace pixrush::ops::blend {
namespace {

constexpr int kReduceRows = 32;  // A reduce pass reads three extra fine rows per tile.
constexpr int kMergeRows = 8;

PIXRUSH_VECTORIZED void attenuate(const u8* __restrict marks, int count, float* __restrict values) {
  for (int i = 0; i < count; ++i) {
    values[i] *= attenuation_of(marks[i]);
  }
}

// ---- The reduce passes

PIXRUSH_VECTORIZED void cover_weighted(const float* weights, int count,
                                       float* __restrict coverage) {
  for (int i = 0; i < count; ++i) {
    coverage[i] = zero_unless(weights[i] > 0, 1);
  }
}

PIXRUSH_VECTORIZED void cover_valid(const u8* __restrict marks, int count,
                                    float* __restrict coverage) {
  for (int i = 0; i < count; ++i) {
    coverage[i] = zero_unless(marks[i] < kInvalid, 1);
  }
}

PIXRUSH_VECTORIZED void zero_invalid(PlanePointers planes, int channels, const u32* magnitudes,
                                     int count) {
  const float* coverage = planes[channels + 1];
  for (int plane = 0; plane < channels + kExtraPlanes; ++plane) {
    float* values = planes[plane];
    PIXRUSH_IVDEP
    for (int i = 0; i < count; ++i) {
      values[i] = zero_unless(is_finite(bits_as<float>(magnitudes[i])),
                              zero_unless(coverage[i] > 0, values[i]));
    }
  }
}

void read_image_row(const Pass& pass, u32 index, const Box& row, const PlanePointers& planes) {
  const Layer& layer = pass.layers[index];
  const int count = row.width();
  float* weights = planes[pass.channels];
  float* coverage = planes[pass.channels + 1];
  read_colors(pass, layer, row, planes);
  read_weights(layer, row, weights);
  RunOf<u8> marks;
  const bool is_marked = read_marks(pass, layer, row, marks.data());
  if (pass.masked_policy == MaskedPolicy::none) {
    cover_weighted(weights, count, coverage);
  } else if (!is_marked) {
    std::fill_n(coverage, count, 1.0F);
  } else {
    cover_valid(marks.data(), count, coverage);
  }
  if (is_marked || pass.masked_policy == MaskedPolicy::none || is_floating(pass.dtype)) {
    // Read as a float, a magnitude is finite only if all samples of its pixel are.
    RunOf<u32> magnitudes;
    find_max_magnitudes(planes, 0, pass.channels, count, magnitudes.data());
    zero_invalid(planes, pass.channels, magnitudes.data(), count);
  }
  for (int plane = 0; is_marked && plane < pass.channels + kExtraPlanes; ++plane) {
    attenuate(marks.data(), count, planes[plane]);
  }
}

PIXRUSH_VECTORIZED void multiply(const float* a, const float* b, float* __restrict out, int count) {
  for (int i = 0; i < count; ++i) {
    out[i] = a[i] * b[i];
  }
}

// Reads the colours times the coverage, the weight and the coverage, with zeros outside the layer.
void read_premultiplied(const Pass& pass, u32 index, const Box& row, PlaneRuns& runs) {
  const Box& box = pass.has_images() ? pass.layers[index].box : pass.fine.layers[index].box;
  const Box part = row.intersection(box);
  for (int plane = 0; plane < pass.channels + kExtraPlanes; ++plane) {
    std::fill_n(runs[plane].begin(),
                part.is_empty() || part.width() < row.width() ? row.width() : 0, 0.0F);
  }
  if (part.is_empty()) {
    return;
  }
  const PlanePointers planes = pointers_to(runs, part.left - row.left);
  if (pass.has_images()) {
    read_image_row(pass, index, part, planes);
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

// Adds a fine row to the sums of the coarse rows that it contributes to. An odd fine row completes
// a coarse row.
PIXRUSH_VECTORIZED void add_row(const float* fine, bool is_odd, size_t count,
                                float* __restrict complete, float* __restrict next,
                                float* __restrict after_next) {
  const auto filter_x = [fine](size_t i) {
    const float* at = fine + 2 * i + (kLeadPixels - 3);
    return last_taps(first_taps(at[0], at[1], at[2]), at[3], at[4]);
  };
  if (is_odd) {
    for (size_t i = 0; i < count; ++i) {
      const float sum = filter_x(i);
      complete[i] = next[i] + sum;
      next[i] = after_next[i] + 6 * sum;
      after_next[i] = sum;
    }
  } else {
    for (size_t i = 0; i < count; ++i) {
      const float sum = filter_x(i);
      next[i] = plus_four_times(next[i], sum);
      after_next[i] = plus_four_times(after_next[i], sum);
    }
  }
}

PIXRUSH_VECTORIZED void write_level(const PlaneRuns& sums, int channels, int count,
                                    float* __restrict out, size_t width) {
  Run inverses;
  for (int i = 0; i < count; ++i) {
    inverses[i] = reciprocal_or_zero(sums[channels + 1][i]);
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
  PlaneRuns fine;
  PlaneRuns complete;
  PlaneRuns next;
  PlaneRuns after_next;
  for (int plane = 0; plane < planes; ++plane) {
    std::fill_n(next[plane].begin(), tile.width(), 0.0F);
    std::fill_n(after_next[plane].begin(), tile.width(), 0.0F);
  }
  for (int y = 2 * tile.top - 3; y < 2 * tile.bottom; ++y) {
    read_premultiplied(pass, index, {2 * tile.left - kLeadPixels, y, 2 * tile.right, y + 1}, fine);
    for (int plane = 0; plane < planes; ++plane) {
      add_row(fine[plane].data(), y % 2 != 0, tile.width(), complete[plane].data(),
              next[plane].data(), after_next[plane].data());
    }
    if (y % 2 != 0 && y > 2 * tile.top) {
      write_level(complete, pass.channels, tile.width(), pass.in_layer(coarse, tile.left, y / 2),
                  coarse.box.width());
    }
  }
}

// ---- The merge passes

// Adds each weight to its running total, and replaces it by its fraction of that total. Returns
// whether any weight is positive.
PIXRUSH_VECTORIZED bool normalize_weights(float* __restrict weights, float* __restrict totals,
                                          int count) {
  u32 any = 0;
  for (int i = 0; i < count; ++i) {
    any |= bits_as<u32>(weights[i]);
    totals[i] += weights[i];
    weights[i] = zero_unless(weights[i] > 0, weights[i] / totals[i]);
  }
  return any != 0;
}

// Expands the difference between two coarse planes to `2 * pairs` pixels of a fine row.
PIXRUSH_VECTORIZED void expand_difference(const float* canvas, size_t canvas_pitch,
                                          const float* layer, size_t layer_pitch, bool is_odd,
                                          size_t pairs, float* __restrict out) {
  const auto difference = [=](size_t row, size_t i) {
    return canvas[row * canvas_pitch + i] - layer[row * layer_pitch + i];
  };
  Run differences;
  if (is_odd) {
    for (size_t i = 0; i < pairs + 2; ++i) {
      differences[i] = expand_odd(difference(0, i), difference(1, i), difference(2, i));
    }
  } else {
    for (size_t i = 0; i < pairs + 2; ++i) {
      differences[i] = expand_even(difference(0, i), difference(1, i));
    }
  }
  for (size_t i = 0; i < pairs; ++i) {
    out[2 * i] = expand_even(differences[i], differences[i + 1]);
    out[2 * i + 1] = expand_odd(differences[i], differences[i + 1], differences[i + 2]);
  }
}

PIXRUSH_VECTORIZED void add_to_mean(const float* colors, const float* corrections,
                                    const float* fractions, int count, float* __restrict mean) {
  for (int i = 0; i < count; ++i) {
    mean[i] = update_mean(mean[i], colors[i] + corrections[i], fractions[i]);
  }
}

// `sums` holds the running means and the total weight, starting at the row's first pixel.
void add_layer(const Pass& pass, u32 index, const Box& row, const PlanePointers& sums) {
  const int channels = pass.channels;
  PlaneRuns runs;
  PlanePointers planes = pointers_to(runs, 0);
  float* fractions = planes[channels];
  if (pass.has_images()) {
    read_weights(pass.layers[index], row, fractions);
    if (RunOf<u8> marks; read_marks(pass, pass.layers[index], row, marks.data())) {
      attenuate(marks.data(), row.width(), fractions);
    }
  } else {
    const Planes& fine = pass.fine.layers[index];
    for (int plane = 0; plane <= channels; ++plane) {
      planes[plane] = pass.in_layer(fine, row.left, row.top) + plane * fine.box.width();
    }
    std::copy_n(planes[channels], row.width(), fractions);
  }
  if (!normalize_weights(fractions, sums[channels], row.width())) {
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
      expand_difference(pass.in_canvas(pass.coarse, row.left / 2, row.top / 2) + c * canvas_width,
                        channels * canvas_width,
                        pass.in_layer(coarse, row.left / 2, row.top / 2) + c * layer_width,
                        (channels + kExtraPlanes) * layer_width, row.top % 2 != 0,
                        divide_up(row.right, 2) - row.left / 2, corrections);
    }
    add_to_mean(planes[c], corrections + row.left % 2, fractions, row.width(), sums[c]);
  }
}

void write_canvas(const Pass& pass, const Box& row, const PlanePointers& means) {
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
    return;  // No layer reads this part of the canvas.
  }
  PlaneRuns sums;
  for (int y = tile.top; y < tile.bottom; ++y) {
    const Box row{tile.left, y, tile.right, y + 1};
    for (int plane = 0; plane <= pass.channels; ++plane) {
      std::fill_n(sums[plane].begin(), row.width(), 0.0F);
    }
    for (const u32 index : layers) {
      const Box part = row.intersection(pass.has_images() ? pass.layers[index].box
                                                          : pass.fine.layers[index].box);
      if (!part.is_empty()) {
        add_layer(pass, index, part, pointers_to(sums, part.left - row.left));
      }
    }
    write_canvas(pass, row, pointers_to(sums, 0));
  }
}

}  // namespace

void blend_on_cpu(const Plan& plan, const Host& host) {
  const gpu::Block memory =
      plan.bands() > 0 ? host.scratch(plan.floats() * sizeof(float)) : nullptr;
  const auto pass_of = [&](int level) {
    return plan.pass(level, plan.tables().data(), reinterpret_cast<float*>(memory.get()));
  };
  find_fringes_on_cpu(pass_of(0), plan.marked_layers(), host);
  for (int level = 0; level < plan.bands(); ++level) {
    const Pass pass = pass_of(level);
    const std::vector<Box>& boxes = plan.boxes(level + 1);
    std::vector<Tile> tiles;
    for (size_t layer = 0; layer < boxes.size(); ++layer) {
      add_tiles(layer, boxes[layer], kRunPixels / 2, kReduceRows, tiles);
    }
    host.for_each(tiles.size(), [&](size_t i) { reduce_tile(pass, tiles[i].layer, tiles[i].box); });
  }
  for (int level = plan.bands(); level >= 0; --level) {
    const Pass pass = pass_of(level);
    std::vector<Tile> tiles;
    add_tiles(0, pass.area, kRunPixels, kMergeRows, tiles);
    host.for_each(tiles.size(), [&](size_t i) { merge_tile(pass, tiles[i].box); });
  }
}

}  // namespace pixrush::ops::blend
