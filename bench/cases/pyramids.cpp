// The cases for pyramids and blending.
#include <algorithm>

#include "bench/cases/operator_case.hpp"
#include "bench/cases/standard.hpp"

#include "bench/variants/stepwise_blend.hpp"

namespace pixrush::bench {
namespace pyramids {
namespace {

using ops::blend::ForcedBlending;
using Buffers = ForcedBlending::Buffers;

constexpr int kWidth = 3840;
constexpr int kHeight = 2160;

struct BlendCall {
  // The inputs are the images, and then their masks.
  BlendCall(const Batch& inputs, const std::vector<Position>& offsets)
      : options{.offsets = offsets, .bands = 5} {
    for (size_t i = 0; i < offsets.size(); ++i) {
      images.add(inputs[i]);
      options.masks.add(inputs[offsets.size() + i]);
    }
  }

  ImageList images;
  BlendOptions options;
};

ImageCall blend_at(std::vector<Position> offsets) {
  return
      [offsets = std::move(offsets)](Context& context, const Batch& inputs, const RunOptions& run) {
        const BlendCall arguments(inputs, offsets);
        return context.blend(arguments.images, arguments.options, run);
      };
}

// Both masks are nonzero everywhere, so that the kernels can skip nothing.
std::vector<Canvas> two_with_masks() {
  Canvas rising(kWidth, kHeight, 1);
  Canvas falling(kWidth, kHeight, 1);
  for (size_t i = 0; i < rising.samples.size(); ++i) {
    rising.samples[i] = 1 + i % kWidth * 254 / kWidth;
    falling.samples[i] = 255 - rising.samples[i];
  }
  return {landscape(kWidth, kHeight, 1), landscape(kWidth, kHeight, 2), rising, falling};
}

void blend_two(Runner& runner) {
  measure_image_call(runner, "5 bands, masks that fade across the whole canvas", two_with_masks(),
                     blend_at({{}, {}}));
}

void blend_stepwise(Runner& runner, const std::string& setup, Buffers buffers) {
  const std::vector<Position> offsets(2);
  ForcedBlending blender(buffers);
  measure_image_call(runner, setup, two_with_masks(), blend_at(offsets),
                     [&](const Batch& inputs, const ImageView& out, Stream stream) {
                       const BlendCall arguments(inputs, offsets);
                       blender.run(arguments.images, arguments.options, out, stream);
                     });
}

void blend_with_waits(Runner& runner) {
  blend_stepwise(runner, "a wait after each step", Buffers::kept);
}

void blend_with_allocations(Runner& runner) {
  blend_stepwise(runner, "a wait after each step, and an allocation for each buffer",
                 Buffers::allocated);
}

// Blends overlapping tiles that are black outside slanted masks, as they are after a warp.
void blend_tiles(Runner& runner) {
  constexpr int kSide = 320;
  constexpr int kSlant = 32;
  constexpr int kStep = 251;
  constexpr int kTilesPerRow = 25;
  constexpr int kTiles = 400;
  Canvas mask(kSide, kSide, 1);
  for (int y = 0; y < kSide; ++y) {
    std::fill_n(mask.at(y * kSlant / kSide, y), kSide - kSlant, 255);
  }
  std::vector<Canvas> inputs;
  std::vector<Position> offsets;
  for (int i = 0; i < kTiles; ++i) {
    Canvas& tile = inputs.emplace_back(landscape(kSide, kSide, i));
    for (size_t sample = 0; sample < tile.samples.size(); ++sample) {
      tile.samples[sample] &= mask.samples[sample / 3];
    }
    offsets.push_back({i % kTilesPerRow * kStep, i / kTilesPerRow * kStep});
  }
  inputs.insert(inputs.end(), kTiles, mask);
  measure_image_call(runner, "5 bands", std::move(inputs), blend_at(std::move(offsets)));
}

void run_pyr_down(Runner& runner) {
  measure_image_call(runner, "one image a call", {landscape(kWidth, kHeight, 1)},
                     [](Context& context, const Batch& inputs, const RunOptions& run) {
                       return context.pyr_down(inputs, run)[0];
                     });
}

void run_pyr_up(Runner& runner) {
  measure_image_call(runner, "one image a call", {landscape(kWidth / 2, kHeight / 2, 1)},
                     [](Context& context, const Batch& inputs, const RunOptions& run) {
                       return context.pyr_up(inputs, {}, run)[0];
                     });
}

}  // namespace
}  // namespace pyramids

std::vector<Case> pyramid_cases() {
  return {operator_case("pyr_down/u8c3", "a 4K image", pyramids::run_pyr_down),
          operator_case("pyr_up/u8c3", "a 4K result", pyramids::run_pyr_up),
          operator_case("blend/uhd", "two 4K images with masks", pyramids::blend_two),
          operator_case("blend/uhd/waits", "two 4K images with masks", pyramids::blend_with_waits),
          operator_case("blend/uhd/allocations", "two 4K images with masks",
                        pyramids::blend_with_allocations),
          operator_case("blend/tiles", "400 tiles of 320 x 320 with masks", pyramids::blend_tiles)};
}

}  // namespace pixrush::bench
