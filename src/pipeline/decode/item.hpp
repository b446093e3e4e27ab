// The state of one source during a call.
#pragma once

#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/fail.hpp"
#include "formats/registry.hpp"
#include "gpu/transfer/staging.hpp"
#include "icc/transform.hpp"
#include "pipeline/decode/file_memory.hpp"
#include "pixrush/source.hpp"
#include "runtime/runtime.hpp"

namespace pixrush::pipeline {

struct Item {
  // Holds the bytes if the source is a path, or if the hardware engine has copied them.
  std::shared_ptr<gpu::HostBuffer> file;
  Bytes bytes;
  bool may_be_pinned_by_caller = false;  // If so, only the driver knows.
  const codec::Codec* codec = nullptr;   // Decoded pixels, which a load takes, have none.
  std::unique_ptr<codec::ParsedImage> image;
  std::optional<int> orientation;  // If this is set, it replaces the file's.

  pixel::Target target;
  // With the option `to_srgb`, an item may have a conversion, or the reason why it has none.
  std::shared_ptr<const icc::Transform> colors;
  const char* color_warning = nullptr;
  // prepare() works these five out, while its thread has the parsed headers in its cache.
  const codec::Kind* kind = nullptr;
  size_t weight = 0;  // An estimate of the item's time on any engine, in bytes of the file.
  Work work;
  bool may_be_slow = false;
  bool loses_bits = false;   // Whether the target has fewer bits than the file.
  bool is_in_place = false;  // Whether the target holds its pixels already, and needs no engine.
  Engine engine = Engine::cpu;
  std::string warning;
  std::optional<Error> error;

  [[nodiscard]] bool is_in_pinned_file() const { return file && file->is_pinned(); }
  [[nodiscard]] std::string take_warnings() {
    if (color_warning != nullptr) {
      warning.append(warning.empty() ? "" : "; ").append(color_warning);
    }
    return std::move(warning);
  }
  [[nodiscard]] const pixel::StoredImage& stored() const { return image->stored(); }
  [[nodiscard]] pixel::StoredImage oriented() const {
    pixel::StoredImage turned = stored();
    turned.orientation = orientation.value_or(turned.orientation);
    return turned;
  }
};

template <class Predicate>
std::vector<Item*> select(std::span<Item> items, const Predicate& wanted) {
  std::vector<Item*> selected;
  for (Item& item : items) {
    if (wanted(item)) {
      selected.push_back(&item);
    }
  }
  return selected;
}

inline size_t weight_of(std::span<Item* const> items) {
  return std::transform_reduce(items.begin(), items.end(), size_t{0}, std::plus(),
                               std::mem_fn(&Item::weight));
}

// Reads the source if it is a file, and parses its headers. Throws what is wrong with it. If the
// file is read in parts, this returns its reader, which must live until the item is prepared. That
// holds a short-lived descriptor, so it must not live longer.
[[nodiscard]] std::unique_ptr<codec::FileReader> open(const Source& source,
                                                      const formats::Decoders& decoders,
                                                      const Limits& limits, FileMemory& files,
                                                      CancelToken& cancel, Item& item);

// Chooses the frame, the level and the form of an opened item, which is source `index` of a call.
void select_image(const DecodeOptions& options, size_t index, Item& item);

// Frees the items, on a helper if they are many.
void discard(std::vector<Item> items, ThreadPool& threads);

// Calls body(i) for each source, on as many threads as opening them is worth.
void for_each_source(std::span<const Source> sources, ThreadPool& threads, CancelToken& cancel,
                     const std::function<void(size_t)>& body);

// Gathers each source's value, or its error with the source's name.
template <class T, class MakeValue>
Results<T> collect(std::span<const Source> sources, const std::vector<Item>& items,
                   const MakeValue& make_value) {
  std::vector<std::optional<T>> values(items.size());
  std::vector<Error> errors;
  for (size_t i = 0; i < items.size(); ++i) {
    if (const std::optional<Error>& error = items[i].error) {
      errors.emplace_back(*error, i, sources[i].name());
    } else {
      values[i] = make_value(i);
    }
  }
  return {std::move(values), std::move(errors)};
}

// Opens each source with the default options, and gathers what describe(item, index) returns. Each
// file is freed as soon as it is described.
template <class T, class Describe>
Results<T> inspect(const Runtime& runtime, std::span<const Source> sources, const Poll& poll,
                   const Describe& describe) {
  std::vector<Item> items(sources.size());
  std::vector<T> values(sources.size());
  const formats::Decoders decoders(DecodeOptions{});
  CancelToken::watch(poll, [&](CancelToken& cancel) {
    for_each_source(sources, runtime.resources->helpers, cancel, [&](size_t i) {
      items[i].error = failure_of([&] {
        Item item;
        FileMemory files(*runtime.resources, -1, 1);
        const auto reader = open(sources[i], decoders, runtime.limits, files, cancel, item);
        values[i] = describe(item, i);
      });
    });
  });
  return collect<T>(sources, items, [&](size_t i) { return std::move(values[i]); });
}

}  // namespace pixrush::pipeline
