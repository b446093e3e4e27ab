#include "pipeline/item.hpp"

#include <algorithm>

#include "core/file.hpp"
#include "core/format.hpp"
#include "core/limits.hpp"

namespace pixrush::pipeline {

void open(const Source& source, const Limits& limits, gpu::Pool& pinned, Interruption& interruption,
          Item& item) {
  if (source.is_file()) {
    item.bytes = read_file(source.name(), limits, interruption, [&](size_t size) {
      item.file = gpu::HostBuffer(pinned, size);
      return item.file.data();
    });
  } else {
    item.bytes = source.bytes();
    check_file_bytes(item.bytes.size(), limits);
  }
  if (format_of(item.bytes) == Format::jpeg) {
    item.header = jpeg::parse(item.bytes, limits);
  } else {
    item.header = png::parse(item.bytes, limits);
  }
}

void for_each_source(std::span<const Source> sources, ThreadPool& threads,
                     Interruption& interruption, const std::function<void(size_t)>& body) {
  // A header in memory takes about a microsecond, and waking a thread some fifty.
  constexpr size_t kHeadersPerThread = 512;
  const auto files = static_cast<size_t>(std::ranges::count_if(sources, &Source::is_file));
  for_each_index(threads, sources.size(), files + sources.size() / kHeadersPerThread, interruption,
                 body);
}

}  // namespace pixrush::pipeline
