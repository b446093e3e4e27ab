#include "pipeline/decode/info.hpp"

#include "pipeline/decode/item.hpp"

namespace pixrush::pipeline {

Results<ImageInfo> info(const Runtime& runtime, std::span<const Source> sources,
                        CancelToken& cancel) {
  std::vector<Item> items(sources.size());
  std::vector<ImageInfo> infos(sources.size());
  const formats::Decoders decoders(DecodeOptions{});
  for_each_source(sources, runtime.resources->helpers, cancel, [&](size_t i) {
    items[i].error = failure_of([&] {
      Item item;  // Each file is freed as soon as it is described.
      open(sources[i], decoders, runtime.limits, runtime.resources->never_pinned, cancel, item);
      infos[i] = item.image->describe(runtime.limits);
    });
  });
  return collect<ImageInfo>(sources, items, [&](size_t i) { return std::move(infos[i]); });
}

}  // namespace pixrush::pipeline
