#include "pipeline/load/batch_reader.hpp"

#include <algorithm>
#include <utility>

#include "core/checks.hpp"
#include "core/views.hpp"
#include "gpu/transfer/transfer.hpp"
#include "pipeline/load/schedule.hpp"
#include "runtime/storage.hpp"

namespace pixrush::pipeline {
namespace {

struct RowCopy {
  size_t to;
  size_t from;
};

// Copies rows of the tensor with their indices, crops, flips and warnings. The two batches may be
// the same.
void copy_rows(gpu::Resources& resources, LoaderBatch& batch, const LoaderBatch& others,
               std::span<const RowCopy> copies) {
  const auto row_of = [](const Tensor& tensor, size_t row) {
    ImageView bytes = as_bytes(tensor.view(), "a batch");
    bytes.data = static_cast<u8*>(bytes.data) + row * bytes.row_bytes();
    bytes.height = 1;
    return bytes;
  };
  const bool on_gpu = batch.tensor.device().is_cuda();
  const MemoryKind memory = on_gpu ? MemoryKind::device : MemoryKind::pageable;
  gpu::Transfer transfer;
  for (const auto [to, from] : copies) {
    transfer.add({row_of(batch.tensor, to), row_of(others.tensor, from)}, memory, memory);
    batch.valid[to] = true;
    batch.warnings[to] = others.warnings[from];
    batch.indices[to] = others.indices[from];
    batch.crops[to] = others.crops[from];
    batch.flips[to] = others.flips[from];
  }
  const gpu::DeviceScope scope(on_gpu ? resources.device : -1);
  CancelToken none;
  transfer.run(resources, nullptr, none);
}

}  // namespace

BatchReader::BatchReader(std::vector<Source> sources, LoaderOptions options)
    : sources_(std::move(sources)),
      options_(std::move(options)),
      crops_(std::exchange(options_.load.crop, {})),
      flips_(std::exchange(options_.load.flip, {})) {}

LoaderBatch BatchReader::read(const Runtime& runtime, const LoadCall& call,
                              std::vector<size_t> indices, u64 epoch) const {
  LoaderBatch batch = read_once(runtime, call, std::move(indices), epoch);
  for (const Error& error : batch.errors) {
    batch.failed.push_back(batch.indices[error.index().value_or(0)]);
  }
  // A failure in a batch of one row says nothing about the other sources.
  const size_t rows = batch.indices.size();
  if (options_.on_error == OnError::replace && !batch.errors.empty() &&
      (batch.errors.size() < rows || (rows == 1 && sources_.size() > 1))) {
    replace_failed_rows(runtime, call, epoch, batch);
  }
  for (size_t row = 0; row < batch.indices.size() && !options_.labels.empty(); ++row) {
    batch.labels.push_back(options_.labels[batch.indices[row]]);
  }
  return batch;
}

void BatchReader::check(const LoaderBatch& batch) const {
  if (batch.errors.empty()) {
    return;
  }
  const Error& first = batch.errors.front();
  if (options_.on_error == OnError::raise) {
    throw LoaderError(first, batch);
  }
  if (std::ranges::count(batch.valid, true) == 0) {
    const Error cause(first.kind(), concat(first.cause(), "; no row of the batch could be loaded"),
                      first.error_number());
    throw LoaderError(Error(cause, 0, named_source(batch.failed.front()).name()), batch);
  }
}

// Names a source in memory by its index, since an error would otherwise give its row in the batch.
Source BatchReader::named_source(size_t index) const {
  const Source& source = sources_[index];
  return !source.is_file() && source.name().empty()
             ? Source::memory(source.bytes(), "source " + std::to_string(index))
             : source;
}

LoaderBatch BatchReader::read_once(const Runtime& runtime, LoadCall call,
                                   std::vector<size_t> indices, u64 epoch) const {
  call.options.poll();
  std::vector<Source> sources;
  for (const size_t index : indices) {
    sources.push_back(named_source(index));
    call.options.flip.push_back(flips_.empty()
                                    ? Draw{options_.seed, epoch, index}.flip(options_.random_flip)
                                    : flips_[index % flips_.size()]);
  }
  std::vector<Crop> crops(indices.size());
  call.choose_crop = [&](size_t row, Size size) {
    if (options_.random_crop) {
      return crops[row] =
                 Draw{options_.seed, epoch, indices[row]}.crop(*options_.random_crop, size);
    }
    return crops[row] = crops_.empty() ? Crop{0, 0, size.width, size.height}
                                       : entry_for_image(crops_, indices[row]);
  };
  Loaded loaded = load(runtime, sources, call);
  for (size_t row = 0; row < crops.size(); ++row) {
    crops[row] = loaded.valid[row] ? crops[row] : Crop{};
  }
  return {std::move(loaded), std::move(indices),           {},
          std::move(crops),  std::move(call.options.flip), {}};
}

// Each attempt loads one other source for each row that is still empty. If the attempts run out,
// the batch's own valid rows fill the rest.
void BatchReader::replace_failed_rows(const Runtime& runtime, LoadCall call, u64 epoch,
                                      LoaderBatch& batch) const {
  constexpr int kAttempts = 8;
  std::vector<size_t> valid_rows;
  std::vector<size_t> empty_rows;
  for (size_t row = 0; row < batch.valid.size(); ++row) {
    (batch.valid[row] ? valid_rows : empty_rows).push_back(row);
  }
  call.order = nullptr;
  for (int attempt = 0; attempt < kAttempts && !empty_rows.empty(); ++attempt) {
    std::vector<size_t> indices;
    indices.reserve(empty_rows.size());
    for (const size_t row : empty_rows) {
      indices.push_back(
          Draw{options_.seed, epoch, batch.indices[row]}.replacement(sources_.size(), attempt));
    }
    const LoaderBatch others = read_once(runtime, call, std::move(indices), epoch);
    detail::Storage::note_idle(others.tensor);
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
