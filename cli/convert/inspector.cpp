#include "cli/convert/inspector.hpp"

#include "codec/sampled_image.hpp"
#include "pipeline/decode/item.hpp"

namespace pixrush::cli {

InputImage Inspector::inspect(const Source& source, const Poll& poll) {
  return CancelToken::watch(poll, [&](CancelToken& cancel) {
    pipeline::Item item;
    pipeline::FileMemory memory(resources_, -1, 1);
    const auto reader = pipeline::open(source, decoders_, limits_, memory, cancel, item);
    const bool wants_indices = options_->mode == Mode::index;
    pipeline::select_image({.mode = wants_indices ? Mode::index : Mode::native,
                            .frame = options_->frame,
                            .level = options_->level},
                           0, item);
    InputImage input{item.image->describe(limits_), std::nullopt};
    ImageInfo& info = input.info;
    const ImageInfo chosen = pixel::describe(item.stored());
    info.width = chosen.width;
    info.height = chosen.height;
    info.orientation = chosen.orientation;
    info.mode = chosen.mode;
    info.bits = chosen.bits;
    if (const auto* sampled = dynamic_cast<const codec::SampledImage*>(item.image.get());
        sampled != nullptr && !sampled->sample_format().is_picture()) {
      input.samples = sampled->sample_format();
      info.mode = input.samples->mode;
      info.bits = input.samples->picture_bits();
    }
    if (source.is_file()) {
      const FormatHandler* handler = find_handler(item.codec->format);
      input.container = reader && handler != nullptr && handler->open_parts != nullptr
                            ? handler->open_parts(*reader)
                            : std::make_unique<Container>();
    }
    return input;
  });
}

}  // namespace pixrush::cli
