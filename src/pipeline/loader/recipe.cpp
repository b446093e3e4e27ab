#include "pipeline/loader/recipe.hpp"

#include <cmath>

#include "core/checks.hpp"
#include "ops/warp/warper.hpp"
#include "pipeline/load/load.hpp"
#include "pipeline/loader/augment.hpp"
#include "pipeline/loader/draws.hpp"

namespace pixrush::pipeline {
namespace {

// Each prefetched batch has a thread and a tensor.
constexpr int kMaxPrefetch = 64;
constexpr int kMaxViews = 64;
constexpr int kMaxOperations = 16;
constexpr size_t kStreamShuffleBuffer = 10'000;
constexpr size_t kShardShuffleBuffer = 1 << 20;
// With these limits, a stream's buffer and the rows of all ranks can be counted together.
constexpr size_t kMaxStreamRows = size_t{1} << 31;

template <class... Parts>
void fail_if(bool is_wrong, const Parts&... message) {
  if (is_wrong) {
    fail(ErrorKind::invalid_argument, message...);
  }
}

void check_between(const char* name, const char* owner, double minimum, double maximum) {
  fail_if(!std::isfinite(minimum) || !std::isfinite(maximum) || minimum <= 0 || minimum > maximum,
          "the ", name, " of ", owner, " cannot be from ", minimum, " to ", maximum);
}

template <class Ranges>
void check_boxes(const char* owner, const Ranges& ranges) {
  check_between("scale", owner, ranges.min_scale, ranges.max_scale);
  fail_if(ranges.min_scale > 1, "the scale of ", owner,
          " is a share of the area, and cannot start at ", ranges.min_scale);
  check_between("ratio", owner, ranges.min_ratio, ranges.max_ratio);
}

void check_augmentation(const Augmentation& augmentation, const LoadOptions& load) {
  if (const std::optional<RandAugment>& policy = augmentation.rand_augment) {
    check_range("rand_augment's number of operations", policy->operations, 0, kMaxOperations);
    check_range("rand_augment's magnitude", policy->magnitude, 0, kMaxMagnitude);
  }
  if (const std::optional<ColorJitter>& jitter = augmentation.color_jitter) {
    check_number("color_jitter's brightness", jitter->brightness, 0, ops::adjust::kMaxFactor);
    check_number("color_jitter's contrast", jitter->contrast, 0, ops::adjust::kMaxFactor);
    check_number("color_jitter's saturation", jitter->saturation, 0, ops::adjust::kMaxFactor);
    check_number("color_jitter's hue", jitter->hue, 0, 0.5);
    check_number("color_jitter's probability", jitter->probability, 0, 1);
  }
  check_number("random_gray's probability", augmentation.random_gray, 0, 1);
  if (const std::optional<RandomBlur>& blur = augmentation.random_blur) {
    check_number("random_blur's probability", blur->probability, 0, 1);
    check_between("sigma", "random_blur", blur->min_sigma, blur->max_sigma);
    check_number("random_blur's largest sigma", blur->max_sigma, 0, ops::adjust::kMaxSigma);
  }
  if (const std::optional<RandomSolarize>& solarize = augmentation.random_solarize) {
    check_number("random_solarize's probability", solarize->probability, 0, 1);
    check_number("random_solarize's threshold", solarize->threshold, 0, ops::adjust::kLevels);
  }
  if (const std::optional<RandomErase>& erase = augmentation.random_erase) {
    check_number("random_erase's probability", erase->probability, 0, 1);
    check_boxes("random_erase", *erase);
  }
  ops::warp::check_filter(augmentation.augment_filter);
  check_range("the rounding", static_cast<int>(augmentation.rounding), 0,
              static_cast<int>(Rounding::pillow13_1));
  fail_if(has_steps(augmentation) && (load.dtype == DType::uint16 || load.mode == Mode::index),
          "augmentations work on 8-bit colours, and so not in uint16 or in mode index");
}

LoadOptions load_of_view(const LoaderView& view, LoadOptions load) {
  load.width = view.width;
  load.height = view.height;
  load.fit = view.fit;
  load.filter = view.filter;
  load.shorter_side = view.shorter_side;
  load.mean = view.mean.empty() ? load.mean : view.mean;
  load.std = view.std.empty() ? load.std : view.std;
  fail_if(std::isnan(view.random_flip) || view.random_flip < 0 || view.random_flip > 1,
          "the chance of a flip cannot be ", view.random_flip);
  fail_if(view.random_flip > 0 && !load.flip.empty(), "give flips or their chance, and not both");
  if (view.random_crop) {
    fail_if(!load.crop.empty() || load.shorter_side,
            "a random crop takes the place of crops and of a shorter side");
    fail_if(load.fit == Fit::pad || load.fit == Fit::contain,
            "a random crop is stretched to the size of a row, so its fit cannot be ",
            to_string(load.fit));
    check_boxes("a random crop", *view.random_crop);
    load.fit = Fit::stretch;
  }
  check_augmentation(view.augmentation, load);
  return load;
}

LoadOptions load_of_masks(const LoadOptions& images, const LoaderOptions& options) {
  return {.width = images.width,
          .height = images.height,
          .fit = images.fit,
          .filter = Resampling::nearest,
          .shorter_side = images.shorter_side,
          .fill = {1.0 * options.mask_fill},
          .mode = Mode::index,
          .dtype = options.mask_dtype,
          .orient = images.orient,
          .device = images.device,
          .engine = images.engine == Engine::hardware ? Engine::automatic : images.engine,
          .stream = images.stream,
          .centering = images.centering};
}

void check_loop(const LoaderOptions& options) {
  fail_if(options.batch_size == 0, "the batch size cannot be 0");
  check_range("the world size", options.world_size, 1, std::numeric_limits<int>::max());
  check_range("the rank", options.rank, 0, options.world_size - 1);
  check_range("prefetch", options.prefetch.value_or(0), 0, kMaxPrefetch);
  check_range("on_error", static_cast<int>(options.on_error), 0,
              static_cast<int>(OnError::replace));
  fail_if(options.load.out || options.load.poll,
          "a loader takes no `out`, and its poll is that of next()");
  fail_if(options.mask_dtype > DType::uint16, "masks are uint8 or uint16, and not ",
          to_string(options.mask_dtype));
  check_range("mask_fill", options.mask_fill, 0, options.mask_dtype == DType::uint8 ? 255 : 65535);
}

// Leaves a buffer of 0 if the samples are not shuffled.
void settle_shuffling(SourceKind kind, LoaderOptions& options) {
  if (kind == SourceKind::list) {
    fail_if(options.shuffle_buffer.has_value(),
            "a list of sources is shuffled as a whole, and so has no shuffle_buffer");
    return;
  }
  fail_if(!options.labels.empty() || !options.masks.empty(),
          "the samples of a stream or of shards bring their own labels and masks");
  const size_t usual = kind == SourceKind::stream ? kStreamShuffleBuffer : kShardShuffleBuffer;
  const size_t buffer = options.shuffle_buffer.value_or(options.shuffle ? usual : 0);
  fail_if(kind == SourceKind::stream && options.shuffle && buffer < 2,
          "a stream cannot be shuffled with a buffer of ", buffer);
  fail_if(kind == SourceKind::stream && std::max(buffer, options.batch_size) > kMaxStreamRows,
          "a stream's batch size and shuffle buffer are at most ", kMaxStreamRows);
  options.shuffle_buffer = buffer > 1 ? buffer : 0;
  options.shuffle = options.shuffle || buffer > 1;
}

}  // namespace

Recipe::Recipe(const Runtime& runtime, SourceKind source_kind, size_t sources, LoaderOptions given)
    : kind(source_kind), options(std::move(given)) {
  check_loop(options);
  settle_shuffling(kind, options);
  LoadOptions& load = options.load;
  const bool has_views = !options.views.empty();
  if (has_views) {
    fail_if(options.views.size() > kMaxViews, "a loader has at most ", kMaxViews, " views");
    fail_if(options.random_crop || options.random_flip != 0 || has_steps(options.augmentation) ||
                options.augmentation.random_erase,
            "with views, each view has its own random crop, flip and augmentation");
  } else {
    options.views = {{load.width,
                      load.height,
                      load.fit,
                      load.filter,
                      load.shorter_side,
                      {},
                      {},
                      options.random_crop,
                      options.random_flip,
                      options.augmentation}};
  }
  for (const LoaderView& view : options.views) {
    const std::optional<Error> error = failure_of([&] {
      image_loads.push_back(load_of_view(view, load));
      check_load(runtime, kind == SourceKind::stream ? 1 : sources, image_loads.back());
    });
    if (error) {
      throw has_views
          ? Error(error->kind(), concat("view ", mask_loads.size(), ": ", error->cause()))
          : *error;
    }
    image_loads.back().crop = {};
    image_loads.back().flip = {};
    image_loads.back().frame = {};
    image_loads.back().level = {};
    mask_loads.push_back(load_of_masks(image_loads.back(), options));
  }
  crops = std::move(load.crop);
  flips = std::move(load.flip);
  frames = std::move(load.frame);
  levels = std::move(load.level);
  load = image_loads.front();
}

}  // namespace pixrush::pipeline
