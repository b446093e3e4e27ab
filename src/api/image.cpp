#include "pixrush/image.hpp"

#include "core/fail.hpp"
#include "core/source_origin.hpp"
#include "pixel/convert.hpp"
#include "pixel/plane_views.hpp"
#include "pixrush/image_list.hpp"
#include "pixrush/tensor.hpp"
#include "runtime/placing.hpp"
#include "runtime/storage.hpp"

namespace pixrush {

Source Source::pixels(const Image& image, std::string name) {
  return detail::SourceOrigin::make(image, std::move(name));
}

std::vector<ImageView> Image::planes() const {
  if (!pixel::is_planar(mode())) {
    return {view()};
  }
  const int components = is_planar() ? geometry().components : channels();
  std::vector<ImageView> views(mode() == Mode::nv12 ? 2 : components);
  for (int c = 0; c < std::ssize(views); ++c) {
    views[c] = pixel::component_view(view(), mode(), geometry(), c);
  }
  if (mode() == Mode::nv12) {
    views[1].channels = 2;
    views[1].channel_stride_bytes = view().pixel_stride_bytes;
  }
  return views;
}

Image Image::plane(std::size_t index) const {
  const std::vector<ImageView> views = planes();
  if (index >= views.size()) {
    fail(ErrorKind::invalid_argument, "the image has no plane ", index);
  }
  Facts facts = facts_;
  if (pixel::is_planar(mode())) {
    facts.view = views[index];
    facts.mode = index == 0 ? Mode::luma : pixel::default_mode(facts.view.channels);
    facts.geometry = {};
  }
  return {std::move(facts), storage_};
}

Image Image::copy(std::optional<Device> device, Stream stream) const {
  const Device wanted = device.value_or(facts_.device);
  if (!storage_) {
    fail(ErrorKind::invalid_argument, "a view has no context; copy it with upload or download");
  }
  std::shared_ptr<gpu::Resources> resources = storage_->resources();
  if (!resources->process.is_current()) {
    if (wanted.is_cuda() || facts_.device.is_cuda()) {
      resources->fail_in_forked_child();
    }
    resources = std::make_shared<gpu::Resources>(-1, 0, 0);
  }
  const std::optional<Image> only = *this;
  const Batch copies(
      copy_images(resources, {&only, 1}, detail::resolve(wanted, *resources), {.stream = stream}),
      {});
  return copies[0];
}

void Image::share_across_streams() const {
  if (storage_) {
    storage_->share_across_streams();
  }
}

Tensor Tensor::copy(std::optional<Device> device, Stream stream) const {
  Image::Facts facts = rows_.facts();
  facts.device = device.value_or(facts.device);
  const Image rows = view_.bytes() == 0 ? Image(facts, nullptr) : rows_.copy(device, stream);
  return {{rows.data(), view_.shape, view_.dtype}, rows};
}

void ImageList::add(const ImageView& view, const std::optional<Mode>& mode,
                    const std::optional<int>& bits, const PlaneGeometry& geometry) {
  if (view.channels < 1 || view.channels > 4) {
    fail(ErrorKind::invalid_argument, "image ", size(), " has ", view.channels,
         " channels, and an image has 1 to 4");
  }
  if (view.dtype > DType::float32) {
    fail(ErrorKind::invalid_argument, "image ", size(), " is of ", to_string(view.dtype),
         ", which only a tensor can be");
  }
  const bool is_interleaved_ycbcr = mode == Mode::ycbcr && view.channels == 3;
  if (mode && !is_interleaved_ycbcr &&
      (*mode == Mode::native || *mode >= Mode::index ||
       pixel::channels_of(*mode) != view.channels)) {
    fail(ErrorKind::invalid_argument, "image ", size(), " has ", view.channels,
         " channels, which cannot be mode ", to_string(*mode));
  }
  const auto all_bits = static_cast<int>(8 * size_of(view.dtype));
  if (bits && (*bits < 1 || *bits > all_bits)) {
    fail(ErrorKind::invalid_argument, "image ", size(), " is of ", to_string(view.dtype),
         ", which cannot have ", *bits, " bits");
  }
  const Mode resolved_mode = mode.value_or(pixel::default_mode(view.channels));
  const bool is_planar = pixel::is_planar(resolved_mode) && !is_interleaved_ycbcr;
  PlaneGeometry planes;
  const std::optional<Error> error = failure_of([&] {
    if (is_planar) {
      planes = pixel::geometry_in(view, resolved_mode, geometry);
    } else if (geometry.components != 0) {
      fail(ErrorKind::invalid_argument, "only a buffer of mode ycbcr or nv12 has planes");
    }
  });
  if (error) {
    throw Error(*error, size(), concat("image ", size()));
  }
  // The image is constructed in place, since moving what was just written stalls the processor.
  Image::Facts& facts = images_.emplace_back().emplace(detail::Blank()).facts_;
  facts.view = view;
  facts.mode = resolved_mode;
  facts.bits = bits.value_or(all_bits);
  if (is_planar) {
    facts.geometry = planes;
  }
}

void ImageList::refuse_entry(std::size_t index) {
  fail(ErrorKind::invalid_argument, "there is no image ", index);
}

void ImageList::add_missing() {
  errors_.emplace_back(Error(ErrorKind::invalid_argument, "there is no image"), size(),
                       concat("image ", size()));
  images_.emplace_back();
}

}  // namespace pixrush
