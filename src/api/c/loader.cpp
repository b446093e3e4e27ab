// The C interface's loader.
#include "api/c/loaded.hpp"

using namespace pixrush;
using namespace pixrush::c;

// NOLINTNEXTLINE(readability-identifier-naming): this is C's name.
struct pixrush_loader : Loader {
  explicit pixrush_loader(Loader loader) : Loader(std::move(loader)) {}
};

namespace {

static_assert(kHaveNoPadding<pixrush_loader_state, pixrush_sample, pixrush_sample_stream,
                             pixrush_shard_options>);
// kHaveNoPadding is false for any struct with a double, so these sizes are checked instead.
static_assert(sizeof(pixrush_loader_options) ==
              offsetof(pixrush_loader_options, mask_fill) + sizeof(int32_t));
static_assert(sizeof(pixrush_loader_view) ==
              offsetof(pixrush_loader_view, random_crop) + sizeof(int32_t));
static_assert(sizeof(pixrush_augmentation) ==
              offsetof(pixrush_augmentation, reserved) + sizeof(int32_t));

template <class Ranges>
Ranges ranges_of(double min_scale, double max_scale, double min_ratio, double max_ratio) {
  Ranges ranges;
  set_unless_zero(ranges.min_scale, min_scale);
  set_unless_zero(ranges.max_scale, max_scale);
  set_unless_zero(ranges.min_ratio, min_ratio);
  set_unless_zero(ranges.max_ratio, max_ratio);
  return ranges;
}

// Reads the fields that a loader's options and a view share.
template <class Struct>
std::optional<RandomCrop> random_crop_of(const Struct& from) {
  if (from.random_crop != 0) {
    return ranges_of<RandomCrop>(from.min_scale, from.max_scale, from.min_ratio, from.max_ratio);
  }
  if (from.min_scale != 0 || from.max_scale != 0 || from.min_ratio != 0 || from.max_ratio != 0) {
    fail(ErrorKind::invalid_argument, "a scale and a ratio need random_crop");
  }
  return std::nullopt;
}

Augmentation augmentation_of(const pixrush_augmentation* augmentation) {
  const pixrush_augmentation from = read_options(augmentation);
  Augmentation result{
      .trivial_augment = from.trivial_augment != 0,
      .random_gray = from.gray_probability,
      .augment_filter = resampling_from_c(from.augment_filter).value_or(Resampling::nearest),
      .rounding = rounding_from_c(from.rounding)};
  if (from.rand_augment_operations != 0) {
    result.rand_augment = {from.rand_augment_operations, from.rand_augment_magnitude};
  }
  if (from.jitter_probability != 0) {
    result.color_jitter = {from.jitter_brightness, from.jitter_contrast, from.jitter_saturation,
                           from.jitter_hue, from.jitter_probability};
  } else if (from.jitter_brightness != 0 || from.jitter_contrast != 0 ||
             from.jitter_saturation != 0 || from.jitter_hue != 0) {
    fail(ErrorKind::invalid_argument, "the strengths of a jitter need jitter_probability");
  }
  if (from.blur_probability != 0) {
    RandomBlur& blur = result.random_blur.emplace(from.blur_probability);
    set_unless_zero(blur.min_sigma, from.blur_min_sigma);
    set_unless_zero(blur.max_sigma, from.blur_max_sigma);
  }
  if (from.solarize_probability != 0) {
    set_unless_zero(result.random_solarize.emplace(from.solarize_probability).threshold,
                    from.solarize_threshold);
  }
  if (from.erase_probability != 0) {
    result.random_erase
        .emplace(ranges_of<RandomErase>(from.erase_min_scale, from.erase_max_scale,
                                        from.erase_min_ratio, from.erase_max_ratio))
        .probability = from.erase_probability;
  }
  return result;
}

LoaderView view_of(const pixrush_loader_view& from) {
  LoaderView view{.width = from.width,
                  .height = from.height,
                  .fit = fit_from_c(from.fit).value_or(Fit::cover),
                  .filter = resampling_from_c(from.filter).value_or(Resampling::bilinear),
                  .mean = vector_of(from.mean, from.mean_count, "mean"),
                  .std = vector_of(from.std, from.std_count, "std"),
                  .random_crop = random_crop_of(from),
                  .random_flip = from.random_flip,
                  .augmentation = augmentation_of(from.augmentation)};
  set_unless_zero(view.shorter_side, from.shorter_side);
  return view;
}

// Only a list has a `count` of sources, and so labels and masks.
LoaderOptions loader_options_of(const pixrush_context* context, const pixrush_load_options* load,
                                const pixrush_loader_options* options,
                                std::optional<size_t> count) {
  const pixrush_loader_options from = read_options(options);
  LoaderOptions result{
      .batch_size = from.batch_size,
      .load = load_options_of(load, context),
      .labels = vector_of(from.labels, from.labels != nullptr ? count.value_or(1) : 0, "labels"),
      .shuffle = from.shuffle != 0,
      .seed = from.seed,
      .random_crop = random_crop_of(from),
      .random_flip = from.random_flip,
      .rank = from.rank,
      .drop_last = from.drop_last != 0,
      .on_error =
          enum_from_c(from.on_error, std::array{OnError::raise, OnError::keep, OnError::replace},
                      "on_error")
              .value_or(OnError::raise),
      .augmentation = augmentation_of(from.augmentation),
      .masks = from_c(from.masks, from.masks != nullptr ? count.value_or(1) : 0,
                      required(context, "context").device()),
      .mask_dtype = dtype_from_c(from.mask_dtype).value_or(DType::uint8)};
  set_unless_zero(result.world_size, from.world_size);
  set_unless_zero(result.shuffle_buffer, from.shuffle_buffer);
  if (from.prefetch != 0) {
    result.prefetch = from.prefetch == PIXRUSH_PREFETCH_NONE ? 0 : from.prefetch;
  }
  if (from.mask_fill != 0) {
    result.mask_fill = from.mask_fill == PIXRUSH_MASK_FILL_ZERO ? 0 : from.mask_fill;
  }
  std::ranges::transform(read_array(from.views, from.view_count, "views"),
                         std::back_inserter(result.views), view_of);
  return result;
}

class CallbackStream final : public SampleStream {
 public:
  CallbackStream(const pixrush_sample_stream& callbacks, Device device)
      : callbacks_(callbacks), device_(device) {
    if (callbacks.next == nullptr) {
      fail(ErrorKind::invalid_argument, "the stream's function next is null");
    }
  }

  void start(u64 epoch) override {
    if (callbacks_.start != nullptr) {
      check(callbacks_.start(callbacks_.user_data, epoch), "start");
    }
  }

  void read(size_t count, std::vector<LoaderSample>& samples) override {
    for (size_t i = 0; i < count; ++i) {
      pixrush_sample sample{};
      sample.size = sizeof sample;
      check(callbacks_.next(callbacks_.user_data, &sample), "next");
      if (sample.source == nullptr) {
        return;
      }
      std::shared_ptr<void> owner(sample.user_data, [callbacks = callbacks_](void* user_data) {
        if (callbacks.release != nullptr) {
          callbacks.release(callbacks.user_data, user_data);
        }
      });
      LoaderSample read{from_c(sample.source, 1, device_)[0], sample.label, {}, std::move(owner)};
      if (sample.mask != nullptr) {
        read.mask = from_c(sample.mask, 1, device_)[0];
      }
      samples.push_back(std::move(read));
    }
  }

 private:
  static void check(pixrush_status status, const char* function) {
    if (status != PIXRUSH_OK) {
      fail(kind_of(status), "the stream's function ", function, " failed");
    }
  }

  pixrush_sample_stream callbacks_;
  Device device_;
};

template <class Text>
std::vector<Text> texts_of(const char* const* first, size_t count, const char* name) {
  std::vector<Text> texts;
  for (const char* text : span_of(first, count, name)) {
    texts.emplace_back(&required(text, name));
  }
  return texts;
}

}  // namespace

pixrush_status pixrush_loader_create(pixrush_context* context, const pixrush_source* sources,
                                     size_t count, const pixrush_load_options* load,
                                     const pixrush_loader_options* options, pixrush_loader** loader,
                                     pixrush_error** error) {
  return create_handle(loader, error, [&] {
    Context& owner = required(context, "context");
    return Loader(owner, from_c(sources, count, owner.device()),
                  loader_options_of(context, load, options, count));
  });
}

pixrush_status pixrush_loader_create_stream(pixrush_context* context,
                                            const pixrush_sample_stream* stream,
                                            const pixrush_load_options* load,
                                            const pixrush_loader_options* options,
                                            pixrush_loader** loader, pixrush_error** error) {
  return create_handle(loader, error, [&] {
    Context& owner = required(context, "context");
    return Loader::stream(
        owner, std::make_shared<CallbackStream>(read_one(stream, "stream"), owner.device()),
        loader_options_of(context, load, options, {}));
  });
}

pixrush_status pixrush_loader_create_shards(pixrush_context* context, const char* const* paths,
                                            size_t count, const pixrush_shard_options* shards,
                                            const pixrush_load_options* load,
                                            const pixrush_loader_options* options,
                                            pixrush_loader** loader, pixrush_error** error) {
  return create_handle(loader, error, [&] {
    const pixrush_shard_options from = read_options(shards);
    return Loader::shards(
        required(context, "context"), texts_of<std::filesystem::path>(paths, count, "a path"),
        {from.image != nullptr ? from.image : "", from.mask != nullptr ? from.mask : "",
         texts_of<std::string>(from.members, from.member_count, "a member")},
        loader_options_of(context, load, options, {}));
  });
}

size_t pixrush_loader_size(const pixrush_loader* loader) {
  return loader != nullptr ? loader->size() : 0;
}

pixrush_status pixrush_loader_next(pixrush_loader* loader, pixrush_loaded** loaded,
                                   pixrush_error** error) {
  return guarded(error, [&] {
    required(loaded, "the place for the result") = nullptr;
    if (const auto batch = required(loader, "loader").next()) {
      *loaded = std::make_unique<pixrush_loaded>(*batch).release();
    }
  });
}

pixrush_status pixrush_loader_set_epoch(pixrush_loader* loader, uint64_t epoch,
                                        pixrush_error** error) {
  return guarded(error, [&] { required(loader, "loader").set_epoch(epoch); });
}

pixrush_status pixrush_loader_describe(const pixrush_loader* loader, pixrush_loader_state* state,
                                       pixrush_error** error) {
  return guarded(error, [&] {
    const LoaderState result = required(loader, "loader").state();
    write_one(state, "state",
              {0, result.version, result.epoch, result.batch, result.sources, result.batch_size,
               result.world_size, result.seed, result.shuffle ? 1 : 0, result.drop_last ? 1 : 0,
               result.shuffle_buffer});
  });
}

pixrush_status pixrush_loader_resume(pixrush_loader* loader, const pixrush_loader_state* state,
                                     pixrush_error** error) {
  return guarded(error, [&] {
    const pixrush_loader_state c_struct = read_one(state, "state");
    required(loader, "loader")
        .resume({c_struct.version, c_struct.epoch, c_struct.batch, c_struct.sources,
                 c_struct.batch_size, c_struct.world_size, c_struct.seed, c_struct.shuffle != 0,
                 c_struct.drop_last != 0, c_struct.shuffle_buffer});
  });
}

void pixrush_loader_free(pixrush_loader* loader) { destroy_handle(loader); }
