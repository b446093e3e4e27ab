#include "pixrush/image.hpp"

#include <array>

#include "core/fail.hpp"
#include "pipeline/copy.hpp"
#include "pipeline/storage.hpp"
#include "pixel/convert.hpp"
#include "pixrush/image_list.hpp"

namespace pixrush {

Image Image::copy(std::optional<Device> device, Stream stream) const {
  const Device wanted = device.value_or(facts_.device);
  std::shared_ptr<gpu::Resources> resources = storage_->resources();
  if (!resources->process.is_this()) {
    if (wanted.is_cuda() || facts_.device.is_cuda()) {
      resources->refuse_forked_child();
    }
    resources = std::make_shared<gpu::Resources>(-1, 0, 0);
  }
  const std::optional<Image> only = *this;
  const Batch copies(pipeline::copy(resources, {&only, 1}, detail::resolve(wanted, *resources),
                                    {.stream = stream}),
                     {});
  return copies[0];
}

void Image::share_across_streams() const { storage_->share_across_streams(); }

void ImageList::add(const ImageView& view, std::optional<Mode> mode, std::optional<int> bits) {
  constexpr std::array kUsualModes = {Mode::gray, Mode::gray_alpha, Mode::rgb, Mode::rgba};
  if (view.channels < 1 || view.channels > std::ssize(kUsualModes)) {
    fail(ErrorKind::invalid_argument, "image ", size(), " has ", view.channels,
         " channels, and an image has 1 to 4");
  }
  if (mode && (*mode == Mode::native || pixel::channels_of(*mode) != view.channels)) {
    fail(ErrorKind::invalid_argument, "image ", size(), " has ", view.channels,
         " channels, which cannot be mode ", to_string(*mode));
  }
  const auto all_bits = static_cast<int>(8 * size_of(view.dtype));
  if (bits && (*bits < 1 || *bits > all_bits)) {
    fail(ErrorKind::invalid_argument, "image ", size(), " is of ", to_string(view.dtype),
         ", which cannot have ", *bits, " bits");
  }
  Image::Facts facts;
  facts.view = view;
  facts.mode = mode.value_or(kUsualModes.at(view.channels - 1));
  facts.bits = bits.value_or(all_bits);
  images_.emplace_back(std::in_place, std::move(facts), nullptr);
}

void ImageList::add_missing() {
  errors_.emplace_back(Error(ErrorKind::invalid_argument, "there is no image"), size(),
                       concat("image ", size()));
  images_.emplace_back();
}

}  // namespace pixrush
