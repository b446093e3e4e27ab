// The C interface's load and loader.
#include "api/c/calls.hpp"
#include "api/c/resizing.hpp"

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct pixrush_loaded {
  explicit pixrush_loaded(pixrush::Loaded loaded)
      : tensors{{std::move(loaded.tensor)}},
        errors(std::move(loaded.errors)),
        warnings(std::move(loaded.warnings)),
        rows(loaded.valid.size()) {
    for (size_t i = 0; i < rows.size(); ++i) {
      rows[i].index = i;
      rows[i].message = warnings[i].c_str();
    }
    for (const pixrush::Error& error : errors) {
      pixrush_loaded_row& row = rows.at(error.index().value_or(0));
      row.status = pixrush::c::status_of(error.kind());
      row.message = error.what();
    }
  }
  explicit pixrush_loaded(const pixrush::LoaderBatch& batch)
      : pixrush_loaded(static_cast<const pixrush::Loaded&>(batch)) {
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
  std::vector<pixrush::Error> errors;
  std::vector<std::string> warnings;
  std::vector<pixrush_loaded_row> rows;  // The rows point into `errors` and `warnings`.
};
struct pixrush_loader : pixrush::Loader {
  using Loader::Loader;
};
// NOLINTEND(readability-identifier-naming)

namespace pixrush::c {
namespace {

static_assert(kHaveNoPadding<pixrush_load_options, pixrush_loaded_row, pixrush_loader_state>);
// kHaveNoPadding is false for any struct with a double, so this size is checked instead.
static_assert(sizeof(pixrush_loader_options) ==
              offsetof(pixrush_loader_options, reserved) + sizeof(int32_t));

LoadOptions load_options_of(const pixrush_load_options* options, const pixrush_context* context) {
  const pixrush_load_options theirs = read_options(options);
  LoadOptions ours{.width = theirs.width,
                   .height = theirs.height,
                   .fit = fit_named(theirs.fit).value_or(Fit::cover),
                   .filter = resampling_named(theirs.filter).value_or(Resampling::bilinear),
                   .order = order_named(theirs.order),
                   .fill = vector_of(theirs.fill, theirs.fill_count, "fill"),
                   .crop = crops_of(theirs.crops, theirs.crop_count),
                   .mode = mode_named(theirs.mode).value_or(Mode::rgb),
                   .layout = named_by(theirs.layout, std::array{Layout::chw, Layout::hwc}, "layout")
                                 .value_or(Layout::chw),
                   .dtype = dtype_named(theirs.dtype).value_or(DType::float32),
                   .mean = vector_of(theirs.mean, theirs.mean_count, "mean"),
                   .std = vector_of(theirs.std, theirs.std_count, "std"),
                   .orient = theirs.no_orient == 0,
                   .partial = theirs.partial != 0,
                   .exact = theirs.inexact == 0,
                   .background = color_of(theirs.background),
                   .device = device_named(theirs.device),
                   .engine = engine_named(theirs.engine),
                   .stream = static_cast<Stream>(theirs.stream)};
  set_unless_zero(ours.shorter_side, theirs.shorter_side);
  const auto flips = span_of(theirs.flips, theirs.flip_count, "flips");
  ours.flip.assign(flips.begin(), flips.end());
  if (theirs.out != nullptr) {
    ours.out = from_c(read_one(theirs.out, "out"), required(context, "context").device());
  }
  return ours;
}

LoaderOptions loader_options_of(const pixrush_loader_options* options, size_t count,
                                LoadOptions load) {
  const pixrush_loader_options theirs = read_options(options);
  LoaderOptions ours{
      .batch_size = theirs.batch_size,
      .load = std::move(load),
      .labels = vector_of(theirs.labels, theirs.labels != nullptr ? count : 0, "labels"),
      .shuffle = theirs.shuffle != 0,
      .seed = theirs.seed,
      .random_flip = theirs.random_flip,
      .rank = theirs.rank,
      .drop_last = theirs.drop_last != 0,
      .on_error = named_by(theirs.on_error,
                           std::array{OnError::raise, OnError::keep, OnError::replace}, "on_error")
                      .value_or(OnError::raise)};
  set_unless_zero(ours.world_size, theirs.world_size);
  set_unless_zero(ours.prefetch, theirs.prefetch);
  ours.prefetch = theirs.prefetch == PIXRUSH_PREFETCH_NONE ? 0 : ours.prefetch;
  if (theirs.random_crop != 0) {
    RandomCrop& crop = ours.random_crop.emplace();
    set_unless_zero(crop.min_scale, theirs.min_scale);
    set_unless_zero(crop.max_scale, theirs.max_scale);
    set_unless_zero(crop.min_ratio, theirs.min_ratio);
    set_unless_zero(crop.max_ratio, theirs.max_ratio);
  } else if (theirs.min_scale != 0 || theirs.max_scale != 0 || theirs.min_ratio != 0 ||
             theirs.max_ratio != 0) {
    fail(ErrorKind::invalid_argument, "a scale and a ratio need random_crop");
  }
  return ours;
}

}  // namespace
}  // namespace pixrush::c

namespace c = pixrush::c;

pixrush_status pixrush_load(pixrush_context* context, const pixrush_source* sources, size_t count,
                            const pixrush_load_options* options, pixrush_loaded** loaded,
                            pixrush_error** error) {
  return c::hand_out(loaded, error, [&] {
    return c::required(context, "context")
        .load(c::from_c(sources, count), c::load_options_of(options, context));
  });
}

pixrush_status pixrush_submit_load(pixrush_context* context, const pixrush_source* sources,
                                   size_t count, const pixrush_load_options* options,
                                   pixrush_pending** pending, pixrush_error** error) {
  return c::hand_out(pending, error, [&] {
    return pixrush_pending{
        c::required(context, "context")
            .submit_load(c::from_c(sources, count), c::load_options_of(options, context))};
  });
}

pixrush_status pixrush_pending_get_loaded(pixrush_pending* pending, pixrush_loaded** loaded,
                                          pixrush_error** error) {
  return c::hand_out(loaded, error, [&] { return c::result_of<pixrush::Loaded>(pending); });
}

size_t pixrush_loaded_size(const pixrush_loaded* loaded) {
  return loaded != nullptr ? loaded->rows.size() : 0;
}

const pixrush_tensors* pixrush_loaded_tensors(const pixrush_loaded* loaded) {
  return loaded != nullptr ? &loaded->tensors : nullptr;
}

pixrush_status pixrush_loaded_rows(const pixrush_loaded* loaded, pixrush_loaded_row* rows,
                                   size_t count, pixrush_error** error) {
  return c::guarded(error, [&] {
    c::check_entry_count(c::required(loaded, "loaded").rows.size(), count);
    c::write_array(rows, count, "the rows", [&](size_t i) { return loaded->rows[i]; });
  });
}

void pixrush_loaded_free(pixrush_loaded* loaded) { c::take_back(loaded); }

pixrush_status pixrush_loader_create(pixrush_context* context, const pixrush_source* sources,
                                     size_t count, const pixrush_load_options* load,
                                     const pixrush_loader_options* options, pixrush_loader** loader,
                                     pixrush_error** error) {
  return c::hand_out(loader, error, [&] {
    return pixrush_loader(c::required(context, "context"), c::from_c(sources, count),
                          c::loader_options_of(options, count, c::load_options_of(load, context)));
  });
}

size_t pixrush_loader_size(const pixrush_loader* loader) {
  return loader != nullptr ? loader->size() : 0;
}

pixrush_status pixrush_loader_next(pixrush_loader* loader, pixrush_loaded** loaded,
                                   pixrush_error** error) {
  return c::guarded(error, [&] {
    c::required(loaded, "the place for the result") = nullptr;
    if (const auto batch = c::required(loader, "loader").next()) {
      *loaded = std::make_unique<pixrush_loaded>(*batch).release();
    }
  });
}

pixrush_status pixrush_loader_set_epoch(pixrush_loader* loader, uint64_t epoch,
                                        pixrush_error** error) {
  return c::guarded(error, [&] { c::required(loader, "loader").set_epoch(epoch); });
}

pixrush_status pixrush_loader_describe(const pixrush_loader* loader, pixrush_loader_state* state,
                                       pixrush_error** error) {
  return c::guarded(error, [&] {
    const pixrush::LoaderState ours = c::required(loader, "loader").state();
    c::write_one(state, "state",
                 {0, ours.version, ours.epoch, ours.batch, ours.sources, ours.batch_size,
                  ours.world_size, ours.seed, ours.shuffle ? 1 : 0, ours.drop_last ? 1 : 0});
  });
}

pixrush_status pixrush_loader_resume(pixrush_loader* loader, const pixrush_loader_state* state,
                                     pixrush_error** error) {
  return c::guarded(error, [&] {
    const pixrush_loader_state theirs = c::read_one(state, "state");
    c::required(loader, "loader")
        .resume({theirs.version, theirs.epoch, theirs.batch, theirs.sources, theirs.batch_size,
                 theirs.world_size, theirs.seed, theirs.shuffle != 0, theirs.drop_last != 0});
  });
}

void pixrush_loader_free(pixrush_loader* loader) { c::take_back(loader); }
