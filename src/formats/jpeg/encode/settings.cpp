#include "formats/jpeg/encode/settings.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "codec/encode_options.hpp"
#include "core/checks.hpp"
#include "formats/jpeg/libjpeg.hpp"
#include "formats/jpeg/metadata_segments.hpp"
#include "pixel/convert.hpp"
#include "pixel/plane_views.hpp"
#include "pixel/planes.hpp"
#include "pixel/target.hpp"

namespace pixrush::jpeg {
namespace {

constexpr int kMinLosslessBits = 2;

// Returns the luma and chroma tables, as libjpeg scales them.
std::vector<QuantizationTable> standard_quantizers(int quality) {
  if (quality < 1 || quality > 100) {
    fail(ErrorKind::invalid_argument, "the quality is ", quality, ", and not from 1 to 100");
  }
  Compressor cinfo;
  cinfo->in_color_space = JCS_RGB;
  cinfo->input_components = 3;
  jpeg_set_quality(cinfo.get(), quality, TRUE);
  std::vector<QuantizationTable> tables(2);
  for (size_t slot = 0; slot < tables.size(); ++slot) {
    std::ranges::copy(cinfo->quant_tbl_ptrs[slot]->quantval, tables[slot].begin());
  }
  return tables;
}

std::vector<QuantizationTable> quantizers_for(const EncodeOptions& options) {
  if (options.tables.empty()) {
    return standard_quantizers(options.quality.value_or(kDefaultQuality));
  }
  if (options.quality) {
    fail(ErrorKind::invalid_argument, "give a quality or tables, and not both");
  }
  if (options.tables.size() > kMaxComponents) {
    fail(ErrorKind::invalid_argument, "there are ", options.tables.size(),
         " quantisation tables, and a JPEG has at most ", kMaxComponents);
  }
  for (const QuantizationTable& table : options.tables) {
    if (std::ranges::count(table, 0) > 0) {
      fail(ErrorKind::invalid_argument, "a quantisation table holds 0, and not 1 to 255");
    }
  }
  return options.tables;
}

// Returns 0 for a lossy file.
int predictor_for(const EncodeOptions& options) {
  if (!options.lossless) {
    if (options.predictor || options.bits) {
      fail(ErrorKind::invalid_argument, options.predictor ? "predictor" : "bits",
           " is for lossless JPEG, and lossless is not set");
    }
    return 0;
  }
  for (const auto& [name, is_set] :
       {std::pair("quality", options.quality.has_value()),
        {"tables", !options.tables.empty()},
        {"subsampling", options.subsampling.has_value()},
        {"progressive", options.progressive},
        {"background", options.background.value_or(kWhite) != kWhite}}) {
    if (is_set) {
      fail(ErrorKind::invalid_argument, name, " is for lossy JPEG, and lossless is set");
    }
  }
  check_range("bits", options.bits.value_or(kMinLosslessBits), kMinLosslessBits, 16);
  check_range("the predictor", options.predictor.value_or(1), 1, 7);
  return options.predictor.value_or(1);
}

// Returns the sampling factors of a component of scale 1.
Sampling max_sampling_factors(const PlaneGeometry& geometry) {
  Sampling max_factors;
  for (const auto [across, down] : std::span(geometry.scales, geometry.components)) {
    max_factors = {std::lcm(max_factors.across, across), std::lcm(max_factors.down, down)};
  }
  return max_factors;
}

Sampling factors_of(Subsampling subsampling) {
  constexpr std::array<Sampling, 4> kFactors = {{{1, 1}, {2, 1}, {2, 2}, {1, 2}}};
  return kFactors.at(static_cast<size_t>(subsampling));
}

// A file can hold only the scales that follow from sampling factors (T.81 A.1.1).
void check_planes(const SourceImage& source, const Settings& settings) {
  const Sampling max_factors = max_sampling_factors(source.geometry);
  Sampling reached;
  int blocks = 0;
  bool is_as_asked = true;
  std::string scales;
  for (int c = 0; c < source.components; ++c) {
    const Sampling sampling = settings.sampling(source, c);
    reached = {std::max(reached.across, sampling.across), std::max(reached.down, sampling.down)};
    blocks += sampling.across * sampling.down;
    if (settings.subsampling) {
      is_as_asked =
          is_as_asked && sampling == (c == 0 ? factors_of(*settings.subsampling) : Sampling{});
    }
    const PlaneScale scale = source.geometry.scales[c];
    scales += concat(c > 0 ? ", " : "", scale.across, " x ", scale.down);
  }
  if (settings.is_lossless()) {
    fail(ErrorKind::unsupported, "lossless JPEG takes planes of full size, and their scales are ",
         scales);
  }
  if (reached != max_factors ||
      std::max(max_factors.across, max_factors.down) > pixel::kMaxPlaneScale ||
      blocks > kMaxBlocksPerMcu) {
    fail(ErrorKind::unsupported, "one scan of a JPEG cannot hold planes of the scales ", scales);
  }
  if (!is_as_asked) {
    fail(ErrorKind::unsupported, "planes of the scales ", scales,
         " are not resampled; leave out the subsampling");
  }
}

void check_type(DType dtype, bool lossless) {
  if (dtype == DType::uint8 || (lossless && dtype == DType::uint16)) {
    return;
  }
  fail(ErrorKind::unsupported,
       lossless ? "lossless JPEG holds uint8 or uint16" : "baseline JPEG holds uint8",
       ", and the image is of ", to_string(dtype),
       dtype == DType::uint16 ? "; lossless JPEG would hold it" : "");
}

ColorSpace space_of(Mode mode, int components) {
  if (components == 1) {
    return ColorSpace::gray;
  }
  if (components == 3) {
    return pixel::is_planar(mode) ? ColorSpace::ycbcr : ColorSpace::rgb;
  }
  return mode == Mode::cmyk ? ColorSpace::cmyk : ColorSpace::unknown;
}

bool is_full_size(const PlaneGeometry& geometry) {
  return std::ranges::all_of(std::span(geometry.scales, geometry.components),
                             [](PlaneScale scale) { return scale == PlaneScale{}; });
}

}  // namespace

Settings::Settings(const EncodeOptions& options)
    : quantizers(quantizers_for(options)),
      has_custom_quantizers(!options.tables.empty()),
      subsampling(options.subsampling),
      optimize(options.optimize || options.lossless),
      progressive(options.progressive),
      restart_interval(options.restart),
      predictor(predictor_for(options)),
      bits(options.bits),
      background(options.background) {
  check_range("the restart interval", options.restart, 0, 0xFFFF);
  codec::check_settings(options, "JPEG",
                        {"quality", "tables", "subsampling", "optimize", "progressive", "restart",
                         "lossless", "predictor", "bits", "background"});
}

ColorSpace Settings::space(const SourceImage& source) const {
  return source.space == ColorSpace::rgb && !is_lossless() ? ColorSpace::ycbcr : source.space;
}

pixel::Background Settings::background_for(const SourceImage& source) const {
  pixel::Background color =
      pixel::background_of(source.with_alpha.channels > 0 ? background : std::nullopt);
  if (source.components == 1) {
    std::ranges::fill(color.rgb,
                      static_cast<u8>(pixel::gray_of(color.rgb[0], color.rgb[1], color.rgb[2])));
  }
  return color;
}

int Settings::precision(const SourceImage& source) const {
  return is_lossless() ? bits.value_or(std::max(source.bits, kMinLosslessBits)) : 8;
}

Sampling Settings::sampling(const SourceImage& source, int component) const {
  if (source.is_subsampled()) {
    const Sampling max_factors = max_sampling_factors(source.geometry);
    const PlaneScale scale = source.geometry.scales[component];
    return {max_factors.across / scale.across, max_factors.down / scale.down};
  }
  if (component > 0 || is_lossless()) {
    return {};
  }
  return factors_of(subsampling.value_or(source.space == ColorSpace::rgb ? Subsampling::s420
                                                                         : Subsampling::s444));
}

int Settings::quantizer_slot(int component, int components) const {
  const bool has_no_chroma = !has_custom_quantizers && components != 3;
  return has_no_chroma || is_lossless()
             ? 0
             : std::min(component, static_cast<int>(quantizers.size()) - 1);
}

void check_encodable(const SourceImage& source, const Settings& settings,
                     const Metadata& metadata) {
  check_type(source.view.dtype, settings.is_lossless());
  if (source.is_subsampled()) {
    check_planes(source, settings);
  }
  if (settings.is_lossless() && settings.restart_interval % source.width != 0) {
    fail(ErrorKind::invalid_argument, "lossless JPEG restarts after whole rows, and the interval ",
         settings.restart_interval, " is no multiple of the width ", source.width);
  }
  if (std::max(source.width, source.height) > JPEG_MAX_DIMENSION) {
    fail(ErrorKind::too_large, "the image has ", source.width, " x ", source.height,
         " pixels, and a JPEG at most ", JPEG_MAX_DIMENSION, " a side");
  }
  segment_bytes(metadata);
}

SourceImage::SourceImage(const ImageView& pixels, const Image& image, bool lossless)
    : view(pixels),
      width(image.width()),
      height(image.height()),
      components(image.is_planar() ? image.geometry().components : pixels.channels),
      bits(image.bits()),
      mode(image.mode()),
      blue_first(mode == Mode::bgr) {
  if (!lossless && pixel::has_alpha(mode)) {
    --components;
    with_alpha = pixels;
  }
  space = space_of(mode, components);
  if (image.is_planar() && !is_full_size(image.geometry())) {
    geometry = image.geometry();
    return;
  }
  if (image.is_planar()) {
    view = pixel::component_view(pixels, mode, image.geometry(), 0);
    view.channel_stride_bytes = static_cast<std::ptrdiff_t>(view.packed_bytes());
  }
  view.channels = components;
  // The lossy engines read fastest where channels follow each other forward.
  if (space == ColorSpace::rgb && (lossless ? blue_first : view.channel_stride_bytes < 0)) {
    view.data = static_cast<u8*>(view.data) + 2 * view.channel_stride_bytes;
    view.channel_stride_bytes = -view.channel_stride_bytes;
    blue_first = !blue_first;
  }
}

ImageView SourceImage::plane(int component) const {
  return pixel::component_view(view, mode, geometry, component);
}

}  // namespace pixrush::jpeg
