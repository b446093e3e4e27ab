#include "bench/codecs/workload.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pixrush::bench {

FileSet::FileSet(Files files, Mode mode) : files_(std::move(files)), mode_(mode) {
  std::vector<Source> sources;
  for (const std::vector<u8>& file : files_) {
    sources.push_back(Source::memory(file));
  }
  references_ = Context({.device = Device::cpu()})
                    .decode(sources, {.mode = mode, .dtype = dtype_for(mode), .orient = false});
  if (!references_.errors().empty()) {
    throw Error(references_.errors().front());
  }
}

DecodeWorkload::DecodeWorkload(const FileSet& set, size_t batch_size, size_t batches,
                               Context* pinned_allocator)
    : set_(&set), batch_size_(batch_size) {
  for (size_t i = 0; i < batch_size * batches; ++i) {
    const std::vector<u8>& file = set.files()[i % set.files().size()];
    if (pinned_allocator == nullptr) {
      sources_.push_back(Source::memory(pageable_.emplace_back(file)));
      continue;
    }
    const std::span<u8> buffer =
        pinned_.emplace_back(pinned_allocator->allocate_pinned(file.size())).bytes();
    std::ranges::copy(file, buffer.begin());
    sources_.push_back(Source::memory(buffer));
  }
}

size_t DecodeWorkload::max_image_bytes(size_t index) const {
  size_t bytes = 0;
  for (size_t batch_index = 0; batch_index < num_batches(); ++batch_index) {
    bytes = std::max(bytes, reference(batch_index, index).view().packed_bytes());
  }
  return bytes;
}

EncodeWorkload::EncodeWorkload(const FileSet& set, size_t batch_size, size_t batches, Format format,
                               bool optimize)
    : set_(&set), format_(format), batch_size_(batch_size) {
  const DecodeWorkload files(set, batch_size, batches, nullptr);
  Context context({.device = Device::cuda()});
  for (size_t batch_index = 0; batch_index < batches; ++batch_index) {
    lists_.emplace_back(batches_.emplace_back(
        context.decode(files.batch(batch_index), {.dtype = DType::uint8, .orient = false})));
  }
  if (format == Format::png) {
    return;
  }
  options_ = {.quality = kQuality, .optimize = optimize};
  ImageList originals;
  while (originals.size() < num_distinct()) {
    originals.add(set.reference(originals.size()));
  }
  references_ = Context({.device = Device::cpu()}).encode(originals, Format::jpeg, options_);
}

// All copies of an image must give the same file, so libpng reads only the first copy.
void EncodeWorkload::check_first_batch(const EncodedBatch& files) const {
  const bool is_png = format_ == Format::png;
  Context on_cpu({.device = Device::cpu()});
  for (size_t i = 0; i < files.size(); ++i) {
    const Bytes file = files[i].bytes();
    const bool is_correct =
        is_png && i < num_distinct()
            ? std::ranges::equal(samples_of(on_cpu.decode(Source::memory(file))),
                                 samples_of(set_->reference(i)))
            : std::ranges::equal(file, (is_png ? files[i % num_distinct()] : reference(i)).bytes());
    if (!is_correct) {
      fail(ErrorKind::device, "file ", i,
           is_png ? " holds other pixels" : " differs from the CPU engine's");
    }
  }
}

}  // namespace pixrush::bench
