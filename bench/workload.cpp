#include "bench/workload.hpp"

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

Workload::Workload(const FileSet& set, size_t batch_size, size_t batches, Context* pinning)
    : set_(&set), batch_size_(batch_size) {
  for (size_t i = 0; i < batch_size * batches; ++i) {
    const std::vector<u8>& file = set.files()[i % set.files().size()];
    if (pinning == nullptr) {
      sources_.push_back(Source::memory(pageable_.emplace_back(file)));
      continue;
    }
    const std::span<u8> buffer =
        pinned_.emplace_back(pinning->allocate_pinned(file.size())).bytes();
    std::ranges::copy(file, buffer.begin());
    sources_.push_back(Source::memory(buffer));
  }
}

size_t Workload::slot_bytes(size_t index) const {
  size_t bytes = 0;
  for (size_t number = 0; number < batches(); ++number) {
    bytes = std::max(bytes, reference(number, index).view().packed_bytes());
  }
  return bytes;
}

EncodeWorkload::EncodeWorkload(const FileSet& set, size_t batch_size, size_t batches, Format format,
                               bool optimize)
    : set_(&set), format_(format), batch_size_(batch_size) {
  const Workload files(set, batch_size, batches, nullptr);
  Context context({.device = Device::cuda()});
  for (size_t number = 0; number < batches; ++number) {
    lists_.emplace_back(batches_.emplace_back(
        context.decode(files.batch(number), {.dtype = DType::uint8, .orient = false})));
  }
  if (format == Format::png) {
    return;
  }
  options_ = {.quality = kQuality, .optimize = optimize};
  ImageList originals;
  while (originals.size() < distinct()) {
    originals.add(set.reference(originals.size()));
  }
  references_ = Context({.device = Device::cpu()}).encode(originals, Format::jpeg, options_);
}

// The copies of a picture must give one file, so libpng reads only the first of each.
void EncodeWorkload::check_first_batch(const EncodedBatch& files) const {
  const bool is_png = format_ == Format::png;
  Context on_cpu({.device = Device::cpu()});
  for (size_t i = 0; i < files.size(); ++i) {
    const Bytes file = files[i].bytes();
    const bool is_right =
        is_png && i < distinct()
            ? std::ranges::equal(samples_of(on_cpu.decode(Source::memory(file))),
                                 samples_of(set_->reference(i)))
            : std::ranges::equal(file, (is_png ? files[i % distinct()] : reference(i)).bytes());
    if (!is_right) {
      fail(ErrorKind::device, "file ", i,
           is_png ? " holds other pixels" : " differs from the CPU engine's");
    }
  }
}

}  // namespace pixrush::bench
