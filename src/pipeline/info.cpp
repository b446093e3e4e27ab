#include "pipeline/info.hpp"

#include "pipeline/item.hpp"

namespace pixrush::pipeline {

Results<ImageInfo> info(const Services& services, std::span<const Source> sources,
                        Interruption& interruption) {
  std::vector<Item> items(sources.size());
  std::vector<ImageInfo> infos(sources.size());
  for_each_source(sources, services.resources->helpers, interruption, [&](size_t i) {
    items[i].error = failure_of([&] {
      Item item;  // A file is let go as soon as it is described.
      open(sources[i], services.limits, services.resources->never_pinned, interruption, item);
      const auto* header = std::get_if<jpeg::Header>(&item.header);
      infos[i] = header != nullptr
                     ? jpeg::describe(*header)
                     : png::describe(std::get<png::Header>(item.header), services.limits);
    });
  });
  return collect<ImageInfo>(sources, items, [&](size_t i) { return std::move(infos[i]); });
}

}  // namespace pixrush::pipeline
