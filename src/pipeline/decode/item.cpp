#include "pipeline/decode/item.hpp"

#include <algorithm>
#include <chrono>

#include "core/file.hpp"
#include "core/limits.hpp"

namespace pixrush::pipeline {

void open(const Source& source, const formats::Decoders& decoders, const Limits& limits,
          gpu::Pool& pinned, CancelToken& cancel, Item& item) {
  if (source.is_file()) {
    item.bytes = read_file(source.name(), limits, cancel, [&](size_t size) {
      item.file = gpu::HostBuffer(pinned, size);
      return item.file.data();
    });
  } else {
    item.bytes = source.bytes();
    check_file_bytes(item.bytes.size(), limits);
  }
  item.codec = &formats::identify(item.bytes);
  item.image = decoders.of(*item.codec).parse(item.bytes, limits);
}

void for_each_source(std::span<const Source> sources, ThreadPool& threads, CancelToken& cancel,
                     const std::function<void(size_t)>& body) {
  // Waking a thread takes some fifty microseconds. Parsing a source in memory takes about one, or a
  // hundred if it must be searched for markers. So the first few are timed to choose the number of
  // threads.
  constexpr std::chrono::microseconds kTimePerThread{1500};
  constexpr size_t kSampled = 4;
  size_t threads_worth = std::ranges::count_if(sources, &Source::is_file);
  const size_t first = threads_worth == 0 && sources.size() > kSampled ? kSampled : 0;
  if (first > 0) {
    body(0);  // The first source is not timed, since the caches are cold.
    const auto start = std::chrono::steady_clock::now();
    for (size_t i = 1; i < first; ++i) {
      body(i);
    }
    threads_worth = (std::chrono::steady_clock::now() - start) * (sources.size() - first) /
                    (first - 1) / kTimePerThread;
  }
  for_each_index(threads, sources.size() - first, threads_worth, cancel,
                 [&](size_t i) { body(first + i); });
}

}  // namespace pixrush::pipeline
