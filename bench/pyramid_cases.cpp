// Pyramids and blending, on pictures that are already on the GPU.
#include <algorithm>

#include "bench/contest.hpp"
#include "bench/images/synthetic.hpp"
#include "bench/variants/stepwise_blend.hpp"
#include "pixrush/pixrush.hpp"

namespace pixrush::bench {
namespace pyramids {
namespace {

using ops::blend::ForcedBlending;
using Buffers = ForcedBlending::Buffers;

constexpr int kWidth = 3840;
constexpr int kHeight = 2160;

struct BlendArguments {
  // The inputs are the images, and then their masks.
  BlendArguments(const Batch& inputs, const std::vector<Position>& offsets)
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
        const BlendArguments arguments(inputs, offsets);
        return context.blend(arguments.images, arguments.options, run);
      };
}

// Both images have weight everywhere, so that the kernels can pass over nothing.
std::vector<Canvas> two_with_masks() {
  Canvas rising(kWidth, kHeight, 1);
  Canvas falling(kWidth, kHeight, 1);
  for (size_t i = 0; i < rising.samples.size(); ++i) {
    rising.samples[i] = 1 + i % kWidth * 254 / kWidth;
    falling.samples[i] = 255 - rising.samples[i];
  }
  return {landscape(kWidth, kHeight, 1), landscape(kWidth, kHeight, 2), rising, falling};
}

void blend_two(Contest& contest) {
  time_call(contest, "5 bands, masks that fade across the whole canvas", two_with_masks(),
            blend_at({{}, {}}));
}

void blend_two_by_steps(Contest& contest, const std::string& setup, Buffers buffers) {
  const std::vector<Position> offsets(2);
  ForcedBlending forced(buffers);
  time_call(contest, setup, two_with_masks(), blend_at(offsets),
            [&](const Batch& inputs, const ImageView& out, Stream stream) {
              const BlendArguments arguments(inputs, offsets);
              forced.run(arguments.images, arguments.options, out, stream);
            });
}

void blend_with_waits(Contest& contest) {
  blend_two_by_steps(contest, "a wait after each step", Buffers::kept);
}

void blend_with_allocations(Contest& contest) {
  blend_two_by_steps(contest, "a wait after each step, and an allocation for each buffer",
                     Buffers::allocated);
}

// Overlapping tiles that are black outside slanted masks, as after a warp.
void blend_tiles(Contest& contest) {
  constexpr int kSide = 320;
  constexpr int kSlant = 32;
  constexpr int kStep = 251;
  constexpr int kAcross = 25;
  constexpr int kTiles = 400;
  Canvas mask(kSide, kSide, 1);
  for (int y = 0; y < kSide; ++y) {
    std::fill_n(mask.at(y * kSlant / kSide, y), kSide - kSlant, 255);
  }
  std::vector<Canvas> pictures;
  std::vector<Position> offsets;
  for (int i = 0; i < kTiles; ++i) {
    Canvas& tile = pictures.emplace_back(landscape(kSide, kSide, i));
    for (size_t sample = 0; sample < tile.samples.size(); ++sample) {
      tile.samples[sample] &= mask.samples[sample / 3];
    }
    offsets.push_back({i % kAcross * kStep, i / kAcross * kStep});
  }
  pictures.insert(pictures.end(), kTiles, mask);
  time_call(contest, "5 bands", std::move(pictures), blend_at(std::move(offsets)));
}

void reduce(Contest& contest) {
  time_call(contest, "one image a call", {landscape(kWidth, kHeight, 1)},
            [](Context& context, const Batch& inputs, const RunOptions& run) {
              return context.pyr_down(inputs, run)[0];
            });
}

void enlarge(Contest& contest) {
  time_call(contest, "one image a call", {landscape(kWidth / 2, kHeight / 2, 1)},
            [](Context& context, const Batch& inputs, const RunOptions& run) {
              return context.pyr_up(inputs, {}, run)[0];
            });
}

}  // namespace
}  // namespace pyramids

std::vector<OperatorCase> pyramid_cases(const std::filesystem::path& /*folder*/) {
  return {{"pyr_down/u8c3", "a 4K image", pyramids::reduce},
          {"pyr_up/u8c3", "a 4K result", pyramids::enlarge},
          {"blend/uhd", "two 4K images with masks", pyramids::blend_two},
          {"blend/uhd/waits", "two 4K images with masks", pyramids::blend_with_waits},
          {"blend/uhd/allocations", "two 4K images with masks", pyramids::blend_with_allocations},
          {"blend/tiles", "400 tiles of 320 x 320 with masks", pyramids::blend_tiles}};
}

}  // namespace pixrush::bench
