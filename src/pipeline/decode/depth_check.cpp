// The 8 bits that were decoded nearly always show a large sample. If they do not, as in a dark
// crop, the file is decoded again, whole and at its own depth.

#include <bit>

#include "gpu/transfer/transfer.hpp"
#include "pipeline/decode/decode.hpp"
#include "pixel/convert.hpp"
#include "runtime/placing.hpp"

namespace pixrush::pipeline {
namespace {

constexpr u32 eighth_of_range(int bits) { return 1U << (bits - 3); }

// Returns the samples that tell how bright a target is, which excludes alpha and chroma.
ImageView brightness_of(const pixel::Target& target) {
  ImageView view = target.view;
  view.channels -= pixel::has_alpha(target.mode) ? 1 : 0;
  if (target.geometry.components > 0) {
    // The height stays within the luma plane even if that is subsampled too.
    const PlaneScale scale = target.geometry.scales[0];
    view.height = target.geometry.height / (scale.across * scale.down);
  }
  return view;
}

// Decodes the files again, and gives the error to those that are dark.
void check_whole_files(const Runtime& runtime, std::span<Item* const> items,
                       const DecodeOptions& options, const Call& call, CancelToken& cancel) {
  const DecodeOptions native{.mode = Mode::native,
                             .orient = false,
                             .colorspace = options.colorspace,
                             .partial = options.partial,
                             .engine = options.engine};
  std::vector<Item> copies(items.size());
  std::vector<ImageView*> to_place;
  for (size_t i = 0; i < items.size(); ++i) {
    copies[i].bytes = items[i]->bytes;
    copies[i].codec = items[i]->codec;
    copies[i].image = std::move(items[i]->image);
    copies[i].error = failure_of([&] {
      prepare(native, 0, copies[i]);
      copies[i].engine = items[i]->engine;
      to_place.push_back(&copies[i].target.view);
    });
  }
  const Device device = call.on_gpu ? Device::cuda(runtime.resources->device) : Device::cpu();
  const auto storage = place_together(runtime.resources, to_place, device, {});
  storage->note_idle();
  run_engines(runtime, copies, native, {call.on_gpu, {}, {}, {}}, cancel);

  std::vector<Item*> decoded;
  std::vector<ImageView> views;
  for (size_t i = 0; i < items.size(); ++i) {
    items[i]->image = std::move(copies[i].image);
    items[i]->error = copies[i].error;
    if (!items[i]->error) {
      decoded.push_back(items[i]);
      views.push_back(brightness_of(copies[i].target));
    }
  }
  const std::vector<u32> used =
      gpu::used_bits(*runtime.resources, views, call.on_gpu, eighth_of_range(16), cancel);
  for (size_t i = 0; i < decoded.size(); ++i) {
    if (const int bits = decoded[i]->stored().bits;
        used[i] > 0 && used[i] < eighth_of_range(bits)) {
      decoded[i]->error = Error(
          ErrorKind::invalid_argument,
          concat("the samples use only the low ", std::bit_width(used[i]), " of the file's ", bits,
                 " bits, so the top 8 are nearly black; give dtype uint16 to keep the samples, or "
                 "dtype uint8 for those top bits"));
    }
  }
}

}  // namespace

void check_depths(const Runtime& runtime, std::span<Item> items, const DecodeOptions& options,
                  const Call& call, CancelToken& cancel) {
  std::vector<Item*> deep;
  std::vector<ImageView> views;
  for (Item& item : items) {
    if (!item.error && item.loses_bits) {
      deep.push_back(&item);
      views.push_back(brightness_of(item.target));
    }
  }
  if (deep.empty()) {
    return;
  }
  const std::vector<u32> used =
      gpu::used_bits(*runtime.resources, views, call.on_gpu, eighth_of_range(8), cancel);

  constexpr size_t kMaxRoundBytes = 64 * kMiB;
  std::vector<Item*> round;
  size_t round_bytes = 0;
  for (size_t i = 0; i < deep.size(); ++i) {
    // Bright samples prove nothing if they may come from the background.
    if (used[i] < eighth_of_range(8) || deep[i]->target.background.is_set) {
      round.push_back(deep[i]);
      round_bytes += pixel::native_view(deep[i]->stored()).packed_bytes();
    }
    if (!round.empty() && (round_bytes >= kMaxRoundBytes || i + 1 == deep.size())) {
      check_whole_files(runtime, std::exchange(round, {}), options, call, cancel);
      round_bytes = 0;
    }
  }
}

}  // namespace pixrush::pipeline
