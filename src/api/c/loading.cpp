// The C interface's load, and its result.
#include "api/c/loaded.hpp"

using namespace pixrush;
using namespace pixrush::c;

static_assert(kHaveNoPadding<pixrush_load_options>);
static_assert(static_cast<int>(AugmentKind::blur) == PIXRUSH_AUGMENT_BLUR);

pixrush_loaded::pixrush_loaded(Loaded loaded)
    : tensors{{std::move(loaded.tensor)}},
      errors(std::move(loaded.errors)),
      warnings(std::move(loaded.warnings)),
      rows(loaded.valid.size()) {
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i].index = i;
    rows[i].message = warnings[i].c_str();
    rows[i].key = "";
  }
  for (const Error& error : errors) {
    pixrush_loaded_row& row = rows.at(error.index().value_or(0));
    row.status = status_of(error.kind());
    row.message = error.what();
  }
}

pixrush_loaded::pixrush_loaded(const LoaderBatch& batch, const ViewBatch& view)
    : pixrush_loaded(static_cast<const Loaded&>(batch)) {
  tensors.all = {view.tensor};
  if (view.masks) {
    tensors.all.push_back(*view.masks);
  }
  keys = batch.keys;
  steps.resize(rows.size());
  const auto box_of = [](const Crop& box) {
    return pixrush_crop{box.left, box.top, box.right, box.bottom};
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    const RowRecord& record = view.rows[i];
    for (const auto [kind, value] : record.steps) {
      steps[i].push_back({value, static_cast<pixrush_augment_kind>(kind), 0});
    }
    pixrush_loaded_row& row = rows[i];
    row.index = batch.indices[i];
    row.label = batch.labels.empty() ? 0 : batch.labels[i];
    row.crop = box_of(record.crop);
    row.flipped = record.flip ? 1 : 0;
    row.repeated = batch.repeated[i] ? 1 : 0;
    row.steps = steps[i].data();
    row.step_count = steps[i].size();
    row.erased = box_of(record.erased);
    std::ranges::copy(record.transform, row.transform);
    row.key = keys.empty() ? "" : keys[i].c_str();
    row.user_data = batch.owners.empty() ? nullptr : const_cast<void*>(batch.owners[i].get());
  }
  for (size_t i = 0; i < errors.size(); ++i) {
    if (const size_t row = errors[i].index().value_or(0); batch.valid[row]) {
      rows[row].replaced_status = std::exchange(rows[row].status, PIXRUSH_OK);
      rows[row].replaced_index = batch.failed[i];
    }
  }
}

pixrush_loaded::pixrush_loaded(const LoaderBatch& batch)
    : pixrush_loaded(batch, batch.views.front()) {
  owners = batch.owners;
  members = batch.members;
  member_bytes.resize(members.size());
  for (size_t i = 0; i < members.size(); ++i) {
    for (const std::optional<std::vector<u8>>& bytes : members[i]) {
      // An empty vector may have no address, and null says that the member is missing.
      const void* data = bytes && !bytes->empty() ? static_cast<const void*>(bytes->data()) : "";
      member_bytes[i].push_back(bytes ? pixrush_bytes{data, bytes->size()} : pixrush_bytes{});
    }
    rows[i].members = member_bytes[i].data();
  }
  for (const ViewBatch& view : std::span(batch.views).subspan(1)) {
    other_views.push_back(std::make_unique<pixrush_loaded>(pixrush_loaded(batch, view)));
  }
}

LoadOptions c::load_options_of(const pixrush_load_options* options,
                               const pixrush_context* context) {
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
      .stream = static_cast<Stream>(c_struct.stream),
      .centering = c_struct.floor_centering != 0 ? Centering::floor : Centering::round,
      .frame = vector_of(c_struct.frames, c_struct.frame_count, "frames"),
      .level = vector_of(c_struct.levels, c_struct.level_count, "levels"),
      .to_srgb = c_struct.to_srgb != 0};
  set_unless_zero(result.shorter_side, c_struct.shorter_side);
  result.flip = flags_of(c_struct.flips, c_struct.flip_count, "flips");
  if (c_struct.out != nullptr) {
    result.out = from_c(read_one(c_struct.out, "out"), required(context, "context").device());
  }
  return result;
}

pixrush_status pixrush_load(pixrush_context* context, const pixrush_source* sources, size_t count,
                            const pixrush_load_options* options, pixrush_loaded** loaded,
                            pixrush_error** error) {
  return create_handle(loaded, error, [&] {
    return required(context, "context")
        .load(from_c(sources, count, context->device()), load_options_of(options, context));
  });
}

pixrush_status pixrush_submit_load(pixrush_context* context, const pixrush_source* sources,
                                   size_t count, const pixrush_load_options* options,
                                   pixrush_pending** pending, pixrush_error** error) {
  return create_handle(pending, error, [&] {
    return pixrush_pending{required(context, "context")
                               .submit_load(from_c(sources, count, context->device()),
                                            load_options_of(options, context))};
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

const pixrush_loaded* pixrush_loaded_view(const pixrush_loaded* loaded, size_t view) {
  if (loaded == nullptr || view > loaded->other_views.size()) {
    return nullptr;
  }
  return view == 0 ? loaded : loaded->other_views[view - 1].get();
}

pixrush_status pixrush_loaded_rows(const pixrush_loaded* loaded, pixrush_loaded_row* rows,
                                   size_t count, pixrush_error** error) {
  return guarded(error, [&] {
    check_entry_count(required(loaded, "loaded").rows.size(), count);
    write_array(rows, count, "the rows", [&](size_t i) { return loaded->rows[i]; });
  });
}

void pixrush_loaded_free(pixrush_loaded* loaded) { destroy_handle(loaded); }
