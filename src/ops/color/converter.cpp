#include "ops/color/converter.hpp"

#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "core/views.hpp"
#include "ops/color/launch.hpp"
#include "ops/samples.hpp"

namespace pixrush::ops::color {
namespace {

Mode interleaved(Mode mode) {
  if (mode == Mode::luma) {
    return Mode::gray;
  }
  return mode == Mode::nv12 ? Mode::ycbcr : mode;
}

Strides strides_of(const ImageView& view, std::ptrdiff_t stack_bytes) {
  return {has_interleaved_rows(view) ? 0 : view.channel_stride_bytes, stack_bytes};
}

bool has_no_gaps(const ImageView& view) {
  const size_t channels = has_interleaved_rows(view) ? view.channels : 1;
  return std::cmp_equal(view.pitch_bytes, channels * size_of(view.dtype) * view.width);
}

ConversionJob job_for(Conversion conversion, const ImageView& in, const ImageView& out,
                      const Stack& stack) {
  Rows& rows = conversion.in;
  // Rows without gaps are taken as one, so that only an image's last tile is partial.
  if (conversion.components == 0 && !conversion.to_nv12 && has_no_gaps(in) && has_no_gaps(out) &&
      rows.width <= std::numeric_limits<int>::max() / rows.height) {
    rows.width *= std::exchange(rows.height, 1);
  }
  const size_t across = divide_up(rows.width * size_of(in.dtype), kTileBytes);
  const size_t tiles = across * divide_up<size_t>(rows.height, conversion.to_nv12 ? 2 : 1);
  return {conversion, strides_of(in, stack.in_stride_bytes()),
          strides_of(out, stack.out_stride_bytes()), static_cast<u32>(across),
          static_cast<u32>(blocks_for(tiles, 1))};
}

}  // namespace

Converter::Converter(const ImageList& images, Mode mode) : images_(&images), mode_(mode) {
  if (mode == Mode::native || mode >= Mode::index) {
    fail(ErrorKind::invalid_argument, "only a decode has the mode ", to_string(mode));
  }
}

Image::Facts Converter::result_for(const Image& image, size_t index) const {
  for (const Mode mode : {image.mode(), mode_}) {
    if ((mode == Mode::cmyk || pixel::is_planar(mode)) && image.dtype() > DType::uint16) {
      fail(ErrorKind::invalid_argument, "image ", index, " is of ", to_string(image.dtype()),
           ", and mode ", to_string(mode), " needs uint8 or uint16");
    }
  }
  Image::Facts facts{.view = {nullptr, image.width(), image.height(),
                              channels_in(interleaved(mode_)), image.dtype()},
                     .mode = mode_,
                     .bits = image.bits(),
                     .warning = image.warning()};
  if (mode_ == Mode::nv12) {
    if (std::max(image.width(), image.height()) > pixel::kMaxPlaneSide) {
      fail(ErrorKind::too_large, "image ", index, " is ", image.width(), " x ", image.height(),
           ", and a side in mode nv12 can have at most ", pixel::kMaxPlaneSide, " pixels");
    }
    facts.geometry = pixel::geometry_of_420(image.width(), image.height());
    const pixel::Size size = pixel::buffer_size(mode_, facts.geometry);
    facts.view = {nullptr, size.width, size.height, 1, image.dtype()};
  }
  return facts;
}

Conversion Converter::conversion_of(const Operands& operands, size_t index) const {
  const Image& image = images_->at(index);
  const ImageView& in = operands.in[index];
  const auto opaque = static_cast<u32>(full_sample(image.dtype(), image.bits()));
  Conversion job{.in = rows_of(in),
                 .out = rows_of(operands.out[index]),
                 .modes = {interleaved(image.mode()), interleaved(mode_), opaque},
                 .to_nv12 = mode_ == Mode::nv12,
                 .components = image.geometry().components,
                 .planes = {},
                 .scales = {}};
  job.in.width = job.out.width = image.width();
  job.in.height = job.out.height = image.height();
  for (int c = 0; c < job.components; ++c) {
    job.planes[c] = pixel::plane_of(image.mode(), image.geometry(), c, in.pitch_bytes,
                                    static_cast<std::ptrdiff_t>(size_of(in.dtype)));
    job.scales[c] = image.geometry().scales[c];
  }
  return job;
}

void Converter::run_on_cpu(const Operands& operands, const Host& host) const {
  std::vector<ImageView> images(operands.out.begin(), operands.out.end());
  for (size_t i = 0; i < images.size(); ++i) {
    images[i].height = images_->ok(i) ? images_->at(i).height() : 0;
  }
  host.for_each_band(images, 1, [&](const Band& band) {
    convert_rows(conversion_of(operands, band.image), operands.in[band.image].dtype, band.top,
                 band.bottom);
  });
}

void Converter::plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const {
  std::map<Variant, std::vector<ConversionJob>> groups;
  for (size_t i = range.first; i < range.end; ++i) {
    if (images_->ok(i)) {
      const ImageView& in = operands.in[i];
      const Conversion conversion = conversion_of(operands, i);
      groups[{in.dtype, conversion.modes.from, conversion.to_nv12}].push_back(
          job_for(conversion, in, operands.out[i], operands.stack));
    }
  }
  const auto blocks_of = [](const ConversionJob& job) {
    return divide_up<size_t>(job.tiles, kBlockWarps);
  };
  for (const auto& [variant, jobs] : groups) {
    launches.then(std::bind_front(
        convert, launches.batch_params(jobs, blocks_of, operands.stack.count), variant));
  }
}

}  // namespace pixrush::ops::color
