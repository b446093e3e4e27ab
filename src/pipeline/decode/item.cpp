#include "pipeline/decode/item.hpp"

#include <algorithm>
#include <chrono>

#include "core/file.hpp"
#include "core/limits.hpp"

namespace pixrush::pipeline {

namespace {

// A parser reads a file's first lines of the cache and its last, and would wait for each in turn.
void prefetch_ends(Bytes file) {
  constexpr size_t kLineBytes = 64;
  constexpr size_t kUsualHeaderBytes = 640;
  if (file.size() > kUsualHeaderBytes) {
    for (size_t at = 0; at <= kUsualHeaderBytes; at += kLineBytes) {
      __builtin_prefetch(&file[at]);
    }
    __builtin_prefetch(file.last(kLineBytes).data());
    __builtin_prefetch(&file.back());
  }
}

}  // namespace

void open(const Source& source, const formats::Decoders& decoders, const Limits& limits,
          gpu::Pool& pinned, CancelToken& cancel, Item& item) {
  if (source.is_file()) {
    item.bytes = read_file(source.name(), limits, cancel, [&](size_t size) {
      item.file = gpu::HostBuffer(pinned, size);
      return item.file.data();
    });
  } else {
    item.bytes = source.bytes();
    item.may_be_pinned_by_caller = !source.is_known_pageable();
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
  const auto visit = [&](size_t i) {
    if (i + 1 < sources.size()) {
      prefetch_ends(sources[i + 1].bytes());
    }
    body(i);
  };
  size_t threads_worth = std::ranges::count_if(sources, &Source::is_file);
  const size_t first = threads_worth == 0 && sources.size() > kSampled ? kSampled : 0;
  if (first > 0) {
    visit(0);  // The first source is not timed, since the caches are cold.
    const auto start = std::chrono::steady_clock::now();
    for (size_t i = 1; i < first; ++i) {
      visit(i);
    }
    threads_worth = (std::chrono::steady_clock::now() - start) * (sources.size() - first) /
                    (first - 1) / kTimePerThread;
  }
  for_each_index(threads, sources.size() - first, threads_worth, cancel,
                 [&](size_t i) { visit(first + i); });
}

}  // namespace pixrush::pipeline
