#include "pipeline/loader/batch_reader.hpp"

#include <algorithm>
#include <utility>

#include "core/source_origin.hpp"
#include "core/views.hpp"
#include "gpu/transfer/transfer.hpp"
#include "pipeline/loader/augment.hpp"
#include "pipeline/loader/draws.hpp"
#include "pipeline/loader/row_choosers.hpp"
#include "runtime/storage.hpp"

namespace pixrush::pipeline {
namespace {

struct RowCopy {
  size_t to;
  size_t from;
};

ImageView row_of(const Tensor& tensor, size_t row) {
  ImageView bytes = as_bytes(tensor.view(), "a batch");
  bytes.height = 1;
  return moved_by(bytes, static_cast<std::ptrdiff_t>(row * bytes.row_bytes()));
}

MemoryKind memory_of(const Tensor& tensor) {
  return tensor.device().is_cuda() ? MemoryKind::device : MemoryKind::pageable;
}

void run_transfer(gpu::Resources& resources, gpu::Transfer& transfer, const Tensor& tensor) {
  const gpu::DeviceScope scope(tensor.device().is_cuda() ? resources.device : -1);
  CancelToken none;
  transfer.run(resources, nullptr, none);
}

// Copies rows with all that describes them, but for whether they are repeated. The two batches may
// be the same.
void copy_rows(gpu::Resources& resources, LoaderBatch& batch, const LoaderBatch& others,
               std::span<const RowCopy> copies) {
  const MemoryKind memory = memory_of(batch.tensor);
  gpu::Transfer transfer;
  for (const RowCopy copy : copies) {
    for (size_t view = 0; view < batch.views.size(); ++view) {
      ViewBatch& to = batch.views[view];
      const ViewBatch& from = others.views[view];
      transfer.add({row_of(to.tensor, copy.to), row_of(from.tensor, copy.from)}, memory, memory);
      if (to.masks && from.masks) {
        transfer.add({row_of(*to.masks, copy.to), row_of(*from.masks, copy.from)}, memory, memory);
      }
      to.rows[copy.to] = from.rows[copy.from];
    }
    batch.valid[copy.to] = true;
    const auto copy_entry = [&](auto list) {
      if (!(batch.*list).empty()) {
        (batch.*list)[copy.to] = (others.*list)[copy.from];
      }
    };
    copy_entry(&LoaderBatch::warnings);
    copy_entry(&LoaderBatch::indices);
    copy_entry(&LoaderBatch::labels);
    copy_entry(&LoaderBatch::owners);
    copy_entry(&LoaderBatch::keys);
    copy_entry(&LoaderBatch::members);
  }
  run_transfer(resources, transfer, batch.tensor);
}

// Names a source in memory by its index, since an error would otherwise give its row in the batch.
Source named(const Source& source, const char* role, size_t index) {
  return !source.is_file() && source.name().empty()
             ? detail::SourceOrigin::renamed(source, role + std::to_string(index))
             : source;
}

// `values` has no entries, one for all sources, or one for each.
std::vector<int> values_for_rows(const std::vector<int>& values, std::span<const RowEntry> rows) {
  if (values.size() <= 1) {
    return values;
  }
  std::vector<int> chosen(rows.size());
  std::ranges::transform(rows, chosen.begin(),
                         [&](const RowEntry& row) { return values[row.index]; });
  return chosen;
}

Tensor tensor_of_view(const LoadedViews& loaded, size_t view) {
  return view == 0 ? loaded.tensor : loaded.other_views[view - 1];
}

// A row whose mask fails is zeros, as if its image had failed.
void add_masks(gpu::Resources& resources, const LoadedViews& masks, LoaderBatch& batch) {
  gpu::Transfer transfer;
  std::vector<u8> zeros;
  for (size_t view = 0; view < batch.views.size(); ++view) {
    const Tensor tensor = tensor_of_view(masks, view);
    const std::vector<std::int64_t>& shape = tensor.shape();
    batch.views[view].masks = detail::Storage::reshaped(tensor, {shape[0], shape[2], shape[3]});
    zeros.resize(masks.errors.empty()
                     ? 0
                     : std::max(zeros.size(), row_of(batch.views[view].tensor, 0).row_bytes()));
  }
  for (const Error& error : masks.errors) {
    if (const size_t row = error.index().value_or(0); batch.valid[row]) {
      batch.valid[row] = false;
      batch.errors.push_back(error);
      for (const ViewBatch& view : batch.views) {
        const ImageView to = row_of(view.tensor, row);
        transfer.add({to, packed_at(zeros.data(), to)}, memory_of(view.tensor),
                     MemoryKind::pageable);
      }
    }
  }
  std::ranges::sort(batch.errors, {}, &Error::index);
  run_transfer(resources, transfer, batch.tensor);
}

}  // namespace

LoaderBatch BatchReader::read(const Runtime& runtime, const LoadCall& call,
                              std::vector<RowEntry> entries, u64 epoch) const {
  LoaderBatch batch = read_once(runtime, call, std::move(entries), epoch);
  // A failure in a batch of one row says nothing about the other sources.
  const size_t rows = batch.indices.size();
  if (recipe_.options.on_error == OnError::replace && !batch.errors.empty() &&
      (batch.errors.size() < rows || (rows == 1 && source_count() > 1))) {
    replace_failed_rows(runtime, call, epoch, batch);
  }
  for (const RowRecord& record : batch.views.front().rows) {
    batch.crops.push_back(record.crop);
    batch.flips.push_back(record.flip);
  }
  return batch;
}

void BatchReader::check(const LoaderBatch& batch) const {
  if (batch.errors.empty()) {
    return;
  }
  const Error& first = batch.errors.front();
  if (recipe_.options.on_error == OnError::raise) {
    throw LoaderError(first, batch);
  }
  if (std::ranges::count(batch.valid, true) == 0) {
    const Error cause(first.kind(), concat(first.cause(), "; no row of the batch could be loaded"),
                      first.error_number());
    throw LoaderError(
        Error(cause, 0,
              named(batch.failed_sources.front(), "source ", batch.failed.front()).name()),
        batch);
  }
}

LoaderBatch BatchReader::read_once(const Runtime& runtime, LoadCall call,
                                   std::vector<RowEntry> entries, u64 epoch) const {
  call.options.poll();
  if (dataset_) {
    CancelToken::watch(call.options.poll,
                       [&](CancelToken& cancel) { dataset_->read(entries, runtime, cancel); });
  }
  std::vector<LoaderSample> samples;
  std::vector<Source> sources;
  for (RowEntry& entry : entries) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): A dataset has filled it in.
    samples.push_back(std::move(entry.sample.value()));
    sources.push_back(named(samples.back().source, "source ", entry.index));
  }
  call.options.frame = values_for_rows(recipe_.frames, entries);
  call.options.level = values_for_rows(recipe_.levels, entries);
  ImageChooser chooser(recipe_, entries, epoch);
  call.views = recipe_.image_loads;
  call.chooser = &chooser;
  call.needs_bytes = std::ranges::any_of(
      recipe_.options.views, [](const LoaderView& view) { return has_steps(view.augmentation); });
  const LoadedViews images = load(runtime, sources, call);
  LoaderBatch batch{static_cast<const Loaded&>(images), {}, {}, {}, {}, {}};
  for (size_t view = 0; view < call.views.size(); ++view) {
    batch.views.push_back({tensor_of_view(images, view), {}, {}});
  }

  if (samples.front().mask) {
    // A failed image stays the source that is at fault, and its mask is not read.
    const Source unread = detail::SourceOrigin::make(Error(ErrorKind::invalid_argument, ""), "");
    std::vector<Source> masks;
    for (size_t row = 0; row < samples.size(); ++row) {
      if (batch.valid[row]) {
        samples[row].source = samples[row].mask.value_or(unread);
      }
      masks.push_back(batch.valid[row] ? named(samples[row].source, "mask ", entries[row].index)
                                       : unread);
    }
    MaskChooser mask_chooser(chooser);
    LoadCall mask_call{recipe_.mask_loads.front(), call.device, call.fence};
    mask_call.options.poll = call.options.poll;
    mask_call.views = recipe_.mask_loads;
    mask_call.chooser = &mask_chooser;
    add_masks(*runtime.resources, load(runtime, masks, mask_call), batch);
  }

  for (size_t view = 0; view < batch.views.size(); ++view) {
    batch.views[view].rows = chooser.take_records(view);
  }
  for (const Error& error : batch.errors) {
    const size_t row = error.index().value_or(0);
    batch.failed.push_back(entries[row].index);
    batch.failed_sources.push_back(samples[row].source);
    for (ViewBatch& view : batch.views) {
      view.rows[row] = {.flip = view.rows[row].flip};
    }
  }
  for (size_t row = 0; row < entries.size(); ++row) {
    batch.indices.push_back(entries[row].index);
    batch.repeated.push_back(entries[row].is_repeated);
    if (!dataset_ || dataset_->has_labels()) {
      batch.labels.push_back(samples[row].label);
    }
    if (!dataset_) {
      batch.owners.push_back(std::move(samples[row].owner));
    } else if (dataset_->has_keys()) {
      batch.keys.push_back(std::move(entries[row].key));
      batch.members.push_back(std::move(entries[row].members));
    }
  }
  return batch;
}

// Each attempt loads one other source for each row that is still empty. If the attempts run out,
// or the samples come from a stream, the batch's own valid rows fill the rest.
void BatchReader::replace_failed_rows(const Runtime& runtime, LoadCall call, u64 epoch,
                                      LoaderBatch& batch) const {
  constexpr int kAttempts = 8;
  std::vector<size_t> valid_rows;
  std::vector<size_t> empty_rows;
  for (size_t row = 0; row < batch.valid.size(); ++row) {
    (batch.valid[row] ? valid_rows : empty_rows).push_back(row);
  }
  call.order = nullptr;
  call.budget.reset();
  for (int attempt = 0; source_count() > 1 && attempt < kAttempts && !empty_rows.empty();
       ++attempt) {
    std::vector<RowEntry> entries;
    entries.reserve(empty_rows.size());
    for (const size_t row : empty_rows) {
      entries.push_back({draw_replacement({recipe_.options.seed, epoch, batch.indices[row]},
                                          source_count(), attempt)});
    }
    const LoaderBatch others = read_once(runtime, call, std::move(entries), epoch);
    detail::Storage::note_idle(others.tensor);
    if (const std::optional<Tensor>& masks = others.views.front().masks) {
      detail::Storage::note_idle(*masks);
    }
    std::vector<RowCopy> copies;
    for (size_t i = 0; i < empty_rows.size(); ++i) {
      if (others.valid[i]) {
        copies.push_back({empty_rows[i], i});
      }
    }
    copy_rows(*runtime.resources, batch, others, copies);
    std::erase_if(empty_rows, [&](size_t row) { return batch.valid[row]; });
  }
  if (valid_rows.empty()) {
    return;
  }
  std::vector<RowCopy> copies;
  copies.reserve(empty_rows.size());
  for (const size_t row : empty_rows) {
    copies.push_back({row, valid_rows[copies.size() % valid_rows.size()]});
  }
  copy_rows(*runtime.resources, batch, batch, copies);
}

}  // namespace pixrush::pipeline
