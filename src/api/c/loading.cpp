// The C interface's load and loader.
#include "api/c/calls.hpp"

using namespace pixrush;
using namespace pixrush::c;

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct pixrush_loaded {
  explicit pixrush_loaded(Loaded loaded)
      : tensors{{std::move(loaded.tensor)}},
        errors(std::move(loaded.errors)),
        warnings(std::move(loaded.warnings)),
        rows(loaded.valid.size()) {
    for (size_t i = 0; i < rows.size(); ++i) {
      rows[i].index = i;
      rows[i].message = warnings[i].c_str();
    }
    for (const Error& error : errors) {
      pixrush_loaded_row& row = rows.at(error.index().value_or(0));
      row.status = status_of(error.kind());
      row.message = error.what();
    }
  }
  explicit pixrush_loaded(const LoaderBatch& batch)
      : pixrush_loaded(static_cast<const Loaded&>(batch)) {
    for (size_t i = 0; i < rows.size(); ++i) {
      const auto [left, top, right, bottom] = batch.crops[i];
      rows[i].index = batch.indices[i];
      rows[i].label = batch.labels.empty() ? 0 : batch.labels[i];
      rows[i].crop = {left, top, right, bottom};
      rows[i].flipped = batch.flips[i] ? 1 : 0;
    }
    for (size_t i = 0; i < errors.size(); ++i) {
      if (const size_t row = errors[i].index().value_or(0); batch.valid[row]) {
        rows[row].replaced_status = std::exchange(rows[row].status, PIXRUSH_OK);
        rows[row].replaced_index = batch.failed[i];
      }
    }
  }

  pixrush_tensors tensors;
  std::vector<Error> errors;
  std::vector<std::string> warnings;
  std::vector<pixrush_loaded_row> rows;  // The rows point into `errors` and `warnings`.
};
struct pixrush_loader : Loader {
  using Loader::Loader;
};
// NOLINTEND(readability-identifier-naming)

namespace {

static_assert(kHaveNoPadding<pixrush_load_options, pixrush_loaded_row, pixrush_loader_state>);
// kHaveNoPadding is false for any struct with a double, so this size is checked instead.
static_assert(sizeof(pixrush_loader_options) ==
              offsetof(pixrush_loader_options, reserved) + sizeof(int32_t));

LoadOptions load_options_of(const pixrush_load_options* options, const pixrush_context* context) {
  const pixrush_load_options c_struct = read_options(options);
  LoadOptions result{
      .width = c_struct.width,
      .height = c_struct.height,
      .fit = fit_from_c(c_struct.fit).value_or(Fit::cover),
      .filter = resampling_from_c(c_struct.filter).value_or(Resampling::bilinear),
      .order = order_from_c(c_struct.order),
      .fill = vector_of(c_struct.fill, c_struct.fill_count, "fill"),
      .crop = crops_of(c_struct.crops, c_struct.crop_count),
      .mode = mode_from_c(c_struct.mode).value_or(Mode::rgb),
      .layout = enum_from_c(c_struct.layout, std::array{Layout::chw, Layout::hwc}, "layout")
                    .value_or(Layout::chw),
      .dtype = dtype_from_c(c_struct.dtype).value_or(DType::float32),
      .mean = vector_of(c_struct.mean, c_struct.mean_count, "mean"),
      .std = vector_of(c_struct.std, c_struct.std_count, "std"),
      .orient = c_struct.no_orient == 0,
      .partial = c_struct.partial != 0,
      .exact = c_struct.inexact == 0,
      .background = color_of(c_struct.background),
      .device = device_from_c(c_struct.device),
      .engine = engine_from_c(c_struct.engine),
      .stream = static_cast<Stream>(c_struct.stream)};
  set_unless_zero(result.shorter_side, c_struct.shorter_side);
  const auto flips = span_of(c_struct.flips, c_struct.flip_count, "flips");
  result.flip.assign(flips.begin(), flips.end());
  if (c_struct.out != nullptr) {
    result.out = from_c(read_one(c_struct.out, "out"), required(context, "context").device());
  }
  return result;
}

LoaderOptions loader_options_of(const pixrush_loader_options* options, size_t count,
                                LoadOptions load) {
  const pixrush_loader_options c_struct = read_options(options);
  LoaderOptions result{
      .batch_size = c_struct.batch_size,
      .load = std::move(load),
      .labels = vector_of(c_struct.labels, c_struct.labels != nullptr ? count : 0, "labels"),
      .shuffle = c_struct.shuffle != 0,
      .seed = c_struct.seed,
      .random_flip = c_struct.random_flip,
      .rank = c_struct.rank,
      .drop_last = c_struct.drop_last != 0,
      .on_error =
          enum_from_c(c_struct.on_error,
                      std::array{OnError::raise, OnError::keep, OnError::replace}, "on_error")
              .value_or(OnError::raise)};
  set_unless_zero(result.world_size, c_struct.world_size);
  if (c_struct.prefetch != 0) {
    result.prefetch = c_struct.prefetch == PIXRUSH_PREFETCH_NONE ? 0 : c_struct.prefetch;
  }
  if (c_struct.random_crop != 0) {
    RandomCrop& crop = result.random_crop.emplace();
    set_unless_zero(crop.min_scale, c_struct.min_scale);
    set_unless_zero(crop.max_scale, c_struct.max_scale);
    set_unless_zero(crop.min_ratio, c_struct.min_ratio);
    set_unless_zero(crop.max_ratio, c_struct.max_ratio);
  } else if (c_struct.min_scale != 0 || c_struct.max_scale != 0 || c_struct.min_ratio != 0 ||
             c_struct.max_ratio != 0) {
    fail(ErrorKind::invalid_argument, "a scale and a ratio need random_crop");
  }
  return result;
}

}  // namespace

pixrush_status pixrush_load(pixrush_context* context, const pixrush_source* sources, size_t count,
                            const pixrush_load_options* options, pixrush_loaded** loaded,
                            pixrush_error** error) {
  return create_handle(loaded, error, [&] {
    return required(context, "context")
        .load(from_c(sources, count), load_options_of(options, context));
  });
}

pixrush_status pixrush_submit_load(pixrush_context* context, const pixrush_source* sources,
                                   size_t count, const pixrush_load_options* options,
                                   pixrush_pending** pending, pixrush_error** error) {
  return create_handle(pending, error, [&] {
    return pixrush_pending{
        required(context, "context")
            .submit_load(from_c(sources, count), load_options_of(options, context))};
  });
}

pixrush_status pixrush_pending_get_loaded(pixrush_pending* pending, pixrush_loaded** loaded,
                                          pixrush_error** error) {
  return create_handle(loaded, error, [&] { return result_of<Loaded>(pending); });
}

size_t pixrush_loaded_size(const pixrush_loaded* loaded) {
  return loaded != nullptr ? loaded->rows.size() : 0;
}

const pixrush_tensors* pixrush_loaded_tensors(const pixrush_loaded* loaded) {
  return loaded != nullptr ? &loaded->tensors : nullptr;
}

pixrush_status pixrush_loaded_rows(const pixrush_loaded* loaded, pixrush_loaded_row* rows,
                                   size_t count, pixrush_error** error) {
  return guarded(error, [&] {
    check_entry_count(required(loaded, "loaded").rows.size(), count);
    write_array(rows, count, "the rows", [&](size_t i) { return loaded->rows[i]; });
  });
}

void pixrush_loaded_free(pixrush_loaded* loaded) { destroy_handle(loaded); }

pixrush_status pixrush_loader_create(pixrush_context* context, const pixrush_source* sources,
                                     size_t count, const pixrush_load_options* load,
                                     const pixrush_loader_options* options, pixrush_loader** loader,
                                     pixrush_error** error) {
  return create_handle(loader, error, [&] {
    return pixrush_loader(required(context, "context"), from_c(sources, count),
                          loader_options_of(options, count, load_options_of(load, context)));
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
               result.world_size, result.seed, result.shuffle ? 1 : 0, result.drop_last ? 1 : 0});
  });
}

pixrush_status pixrush_loader_resume(pixrush_loader* loader, const pixrush_loader_state* state,
                                     pixrush_error** error) {
  return guarded(error, [&] {
    const pixrush_loader_state c_struct = read_one(state, "state");
    required(loader, "loader")
        .resume({c_struct.version, c_struct.epoch, c_struct.batch, c_struct.sources,
                 c_struct.batch_size, c_struct.world_size, c_struct.seed, c_struct.shuffle != 0,
                 c_struct.drop_last != 0});
  });
}

void pixrush_loader_free(pixrush_loader* loader) { destroy_handle(loader); }
