#include "pipeline/decode/item.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/checks.hpp"
#include "core/file.hpp"
#include "core/limits.hpp"
#include "core/prefetch.hpp"
#include "core/source_origin.hpp"
#include "pipeline/decode/part_reader.hpp"

namespace pixrush::pipeline {

namespace {

// A parser reads a file's first lines of the cache and its last, and would wait for each in turn.
void prefetch_ends(Bytes file) {
  constexpr size_t kUsualHeaderBytes = 640;
  constexpr size_t kTailBytes = 64;
  if (file.size() > kUsualHeaderBytes) {
    prefetch_bytes(file.data(), kUsualHeaderBytes);
    prefetch_bytes(file.last(kTailBytes).data(), kTailBytes);
  }
}

}  // namespace

std::unique_ptr<codec::FileReader> open(const Source& source, const formats::Decoders& decoders,
                                        const Limits& limits, FileMemory& files,
                                        CancelToken& cancel, Item& item) {
  using Origin = detail::SourceOrigin;
  if (const auto* error = Origin::find<Error>(source)) {
    throw Error(*error);
  }
  if (Origin::find<Image>(source) != nullptr) {
    fail(ErrorKind::invalid_argument, "the source is decoded pixels, which only a load takes");
  }
  const auto allocate = [&](size_t size) { return files.allocate(size, item.file); };
  if (const auto* range = Origin::find<FileRange>(source)) {
    item.bytes = read_range(*range, limits, cancel, allocate);
  } else if (source.is_file()) {
    OpenFile file = files.open_files.open(source.name(), cancel);
    if (file.codec != nullptr) {
      item.codec = file.codec;
      auto reader = std::make_unique<PartReader>(source.name(), std::move(file), files, item.file,
                                                 item.bytes, cancel);
      item.image = decoders.of(*item.codec).parse_parts(*reader, limits);
      return reader;
    }
    item.bytes = read_whole(file.descriptor(), file.size, limits, cancel, allocate);
  } else {
    item.bytes = source.bytes();
    item.may_be_pinned_by_caller = !source.is_known_pageable();
    if (item.bytes.size() > limits.file_bytes && codec_that_reads_parts(item.bytes) == nullptr) {
      check_file_bytes(item.bytes.size(), limits);
    }
  }
  item.codec = &formats::identify(item.bytes);
  item.image = decoders.of(*item.codec).parse(item.bytes, limits);
  return nullptr;
}

void select_image(const DecodeOptions& options, size_t index, Item& item) {
  const auto entry = [&](const std::vector<int>& values) {
    return values.empty() ? 0 : entry_for_image(values, index);
  };
  item.image->select({entry(options.frame), entry(options.level), options.mode, options.dtype});
}

void discard(std::vector<Item> items, ThreadPool& threads) {
  // Freeing this many takes as long as waking a helper.
  constexpr size_t kMinItems = 64;
  // An image that is read in parts holds a parsed header for each of its tiles.
  constexpr size_t kMinItemsInParts = 4;
  const bool has_parts =
      items.size() >= kMinItemsInParts && items[0].codec != nullptr && items[0].codec->reads_parts;
  if ((items.size() < kMinItems && !has_parts) || threads.max_threads() == 0) {
    return;
  }
  // The files go back to their pool now, so that a job never outlives that pool's memory.
  for (Item& item : items) {
    item.file.reset();
  }
  try {
    threads.post([kept = std::make_shared<std::vector<Item>>(std::move(items))] {});
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The system has no more threads, so the items have been freed on this one.
  }
}

void for_each_source(std::span<const Source> sources, ThreadPool& threads, CancelToken& cancel,
                     const std::function<void(size_t)>& body) {
  const auto visit = [&](size_t first, size_t end) {
    for (size_t i = first; i < end; ++i) {
      if (i + 1 < sources.size()) {
        prefetch_ends(sources[i + 1].bytes());
      }
      cancel.check();
      body(i);
    }
  };
  // Reading a file may wait for a disk, so each file is worth a thread. So is a large source whose
  // tiles are parsed one by one.
  constexpr size_t kMinBytesInParts = 256 << 10;
  const codec::Codec* first_codec =
      sources.size() > 1 && sources[0].bytes().size() >= kMinBytesInParts
          ? formats::find_codec(sources[0].bytes())
          : nullptr;
  constexpr size_t kSampled = 4;
  const size_t files = first_codec != nullptr && first_codec->reads_parts
                           ? sources.size()
                           : std::ranges::count_if(sources, &Source::is_file);
  if (files > 0 || sources.size() <= kSampled) {
    for_each_index(threads, sources.size(), files, cancel, std::cref(body));
    return;
  }
  // Parsing a source in memory takes about a microsecond, or a hundred if it must be searched for
  // markers. So the first few are timed, but for the very first, which finds the caches cold.
  visit(0, 1);
  const auto start = std::chrono::steady_clock::now();
  visit(1, kSampled);
  const size_t left = sources.size() - kSampled;
  const auto time_left = (std::chrono::steady_clock::now() - start) * left / (kSampled - 1);
  // Each helper adds this much to the call, so the best number is a square root.
  constexpr std::chrono::duration<double, std::micro> kTimePerHelper(10);
  const auto width = static_cast<size_t>(std::sqrt(time_left / kTimePerHelper));
  constexpr size_t kGroupsPerThread = 4;
  const size_t group = divide_up(left, kGroupsPerThread * std::max<size_t>(width, 1));
  for_each_index(threads, divide_up(left, group), width, cancel, [&](size_t i) {
    const size_t first = kSampled + i * group;
    visit(first, std::min(first + group, sources.size()));
  });
}

}  // namespace pixrush::pipeline
