// One table for each public option struct, from which front ends read options by name. Defaults are
// those of the structs. Streams, outputs, polls and sources have no rows, since a front end fills
// them in from its own objects.
#pragma once

#include <string_view>
#include <utility>

#include "options/field.hpp"
#include "pixrush/pixrush.hpp"

namespace pixrush {

inline std::string_view to_string(Layout layout) { return layout == Layout::chw ? "chw" : "hwc"; }
inline std::string_view to_string(Centering centering) {
  return centering == Centering::floor ? "floor" : "round";
}

namespace options {

inline constexpr std::array kEngines = {Engine::automatic, Engine::cpu, Engine::cuda,
                                        Engine::hardware};
inline constexpr std::array kPixelModes = {Mode::rgb,  Mode::bgr,        Mode::gray,
                                           Mode::rgba, Mode::gray_alpha, Mode::cmyk,
                                           Mode::luma, Mode::ycbcr,      Mode::nv12};
inline constexpr std::array kPixelTypes = {DType::uint8, DType::uint16, DType::int16,
                                           DType::float16, DType::float32};
inline constexpr std::array kFilters = {Resampling::nearest, Resampling::box, Resampling::bilinear,
                                        Resampling::bicubic, Resampling::lanczos};
inline constexpr std::array kFits = {Fit::stretch, Fit::contain, Fit::cover, Fit::pad};
inline constexpr std::array kWarpFilters = {Resampling::nearest, Resampling::bilinear,
                                            Resampling::bicubic};
inline constexpr std::array kRoundings = {Rounding::pillow12, Rounding::pillow13_1};
inline constexpr std::array kCompressions = {Compression::none, Compression::deflate,
                                             Compression::lzw};
inline constexpr std::array kEfforts = {Effort::fast, Effort::small};

// The rows that LoadOptions shares with DecodeOptions, and that a load passes on to its decode.
template <class Options>
inline constexpr auto kSharedDecodeFields = std::tuple{
    field("orient", &Options::orient),   field("partial", &Options::partial),
    field("exact", &Options::exact),     field("background", &Options::background),
    field("frame", &Options::frame),     field("level", &Options::level),
    field("to_srgb", &Options::to_srgb), field("engine", &Options::engine, kEngines),
};

// The rows that LoadOptions shares with ResizeOptions.
template <class Options>
inline constexpr auto kSharedResizeFields = std::tuple{
    field("width", &Options::width),
    field("height", &Options::height),
    field("fit", &Options::fit, kFits),
    field("filter", &Options::filter, kFilters),
    field("order", &Options::order, std::array{PassOrder::pillow12, PassOrder::pillow13}),
    field("fill", &Options::fill),
    field("crop", &Options::crop),
    field("flip", &Options::flip),
};

template <>
inline constexpr auto kFields<Limits> = std::tuple{
    field("pixels", &Limits::pixels),         field("file_bytes", &Limits::file_bytes),
    field("scans", &Limits::scans),           field("metadata_bytes", &Limits::metadata_bytes),
    field("call_bytes", &Limits::call_bytes), field("cpu_seconds", &Limits::cpu_seconds),
};

template <>
inline constexpr auto kFields<ContextOptions> = std::tuple{
    field("device", &ContextOptions::device),
    field("threads", &ContextOptions::threads),
    field("workspace_bytes", &ContextOptions::workspace_bytes),
    field("borrow_gpu", &ContextOptions::borrow_gpu),
};

template <>
inline constexpr auto kFields<DecodeOptions> =
    std::tuple_cat(kSharedDecodeFields<DecodeOptions>,
                   std::tuple{
                       field("mode", &DecodeOptions::mode,
                             std::array{Mode::rgb, Mode::bgr, Mode::gray, Mode::rgba, Mode::native,
                                        Mode::luma, Mode::ycbcr, Mode::nv12, Mode::index}),
                       field("dtype", &DecodeOptions::dtype,
                             std::array{DType::uint8, DType::uint16, DType::int16, DType::int32,
                                        DType::int64, DType::float32, DType::float64}),
                       field("crop", &DecodeOptions::crop),
                       field("colorspace", &DecodeOptions::colorspace,
                             std::array{ColorSpace::automatic, ColorSpace::gray, ColorSpace::ycbcr,
                                        ColorSpace::rgb, ColorSpace::cmyk, ColorSpace::ycck}),
                       field("tables", &DecodeOptions::tables),
                       field("device", &DecodeOptions::device),
                   });

template <>
inline constexpr auto kFields<LoadOptions> = std::tuple_cat(
    kSharedDecodeFields<LoadOptions>, kSharedResizeFields<LoadOptions>,
    std::tuple{
        field("shorter_side", &LoadOptions::shorter_side),
        field("centering", &LoadOptions::centering, std::array{Centering::round, Centering::floor}),
        field("mode", &LoadOptions::mode,
              std::array{Mode::rgb, Mode::bgr, Mode::gray, Mode::rgba, Mode::index}),
        field("layout", &LoadOptions::layout, std::array{Layout::hwc, Layout::chw}),
        field("dtype", &LoadOptions::dtype,
              std::array{DType::uint8, DType::uint16, DType::float16, DType::bfloat16,
                         DType::float32}),
        field("mean", &LoadOptions::mean),
        field("std", &LoadOptions::std),
        field("device", &LoadOptions::device),
    });

template <>
inline constexpr auto kFields<RandomCrop> = std::tuple{
    field("min_scale", &RandomCrop::min_scale),
    field("max_scale", &RandomCrop::max_scale),
    field("min_ratio", &RandomCrop::min_ratio),
    field("max_ratio", &RandomCrop::max_ratio),
};

template <>
inline constexpr auto kFields<RandAugment> = std::tuple{
    field("operations", &RandAugment::operations),
    field("magnitude", &RandAugment::magnitude),
};

template <>
inline constexpr auto kFields<ColorJitter> = std::tuple{
    field("brightness", &ColorJitter::brightness),   field("contrast", &ColorJitter::contrast),
    field("saturation", &ColorJitter::saturation),   field("hue", &ColorJitter::hue),
    field("probability", &ColorJitter::probability),
};

template <>
inline constexpr auto kFields<RandomBlur> = std::tuple{
    field("probability", &RandomBlur::probability),
    field("min_sigma", &RandomBlur::min_sigma),
    field("max_sigma", &RandomBlur::max_sigma),
};

template <>
inline constexpr auto kFields<RandomSolarize> = std::tuple{
    field("probability", &RandomSolarize::probability),
    field("threshold", &RandomSolarize::threshold),
};

template <>
inline constexpr auto kFields<RandomErase> = std::tuple{
    field("probability", &RandomErase::probability), field("min_scale", &RandomErase::min_scale),
    field("max_scale", &RandomErase::max_scale),     field("min_ratio", &RandomErase::min_ratio),
    field("max_ratio", &RandomErase::max_ratio),
};

template <>
inline constexpr auto kFields<Augmentation> = std::tuple{
    field("rand_augment", &Augmentation::rand_augment),
    field("trivial_augment", &Augmentation::trivial_augment),
    field("color_jitter", &Augmentation::color_jitter),
    field("random_gray", &Augmentation::random_gray),
    field("random_blur", &Augmentation::random_blur),
    field("random_solarize", &Augmentation::random_solarize),
    field("random_erase", &Augmentation::random_erase),
    field("augment_filter", &Augmentation::augment_filter, kWarpFilters),
    field("rounding", &Augmentation::rounding, kRoundings),
};

template <>
inline constexpr auto kFields<LoaderView> = std::tuple{
    field("width", &LoaderView::width),
    field("height", &LoaderView::height),
    field("fit", &LoaderView::fit, kFits),
    field("filter", &LoaderView::filter, kFilters),
    field("shorter_side", &LoaderView::shorter_side),
    field("mean", &LoaderView::mean),
    field("std", &LoaderView::std),
    field("random_crop", &LoaderView::random_crop),
    field("random_flip", &LoaderView::random_flip),
    field("augmentation", &LoaderView::augmentation),
};

template <>
inline constexpr auto kFields<LoaderOptions> = std::tuple{
    field("batch_size", &LoaderOptions::batch_size, MaxBits{63}),
    field("shuffle", &LoaderOptions::shuffle),
    field("seed", &LoaderOptions::seed),
    field("random_crop", &LoaderOptions::random_crop),
    field("random_flip", &LoaderOptions::random_flip),
    field("augmentation", &LoaderOptions::augmentation),
    field("views", &LoaderOptions::views),
    field("mask_dtype", &LoaderOptions::mask_dtype, std::array{DType::uint8, DType::uint16}),
    field("mask_fill", &LoaderOptions::mask_fill),
    field("shuffle_buffer", &LoaderOptions::shuffle_buffer, MaxBits{63}),
    field("rank", &LoaderOptions::rank),
    field("world_size", &LoaderOptions::world_size),
    field("drop_last", &LoaderOptions::drop_last),
    field("prefetch", &LoaderOptions::prefetch),
    field("on_error", &LoaderOptions::on_error,
          std::array{OnError::raise, OnError::keep, OnError::replace}),
};

template <>
inline constexpr auto kFields<EncodeOptions> = std::tuple{
    field("quality", &EncodeOptions::quality),
    field("tables", &EncodeOptions::tables),
    field("subsampling", &EncodeOptions::subsampling,
          std::array{Subsampling::s444, Subsampling::s422, Subsampling::s420, Subsampling::s440}),
    field("optimize", &EncodeOptions::optimize),
    field("progressive", &EncodeOptions::progressive),
    field("restart", &EncodeOptions::restart),
    field("lossless", &EncodeOptions::lossless),
    field("predictor", &EncodeOptions::predictor),
    field("bits", &EncodeOptions::bits),
    field("background", &EncodeOptions::background),
    field("effort", &EncodeOptions::effort, kEfforts),
    field("compression", &EncodeOptions::compression, kCompressions),
    field("exif", &EncodeOptions::exif),
    field("icc", &EncodeOptions::icc),
    field("xmp", &EncodeOptions::xmp),
    field("engine", &EncodeOptions::engine, kEngines),
};

template <>
inline constexpr auto kFields<ResizeOptions> = std::tuple_cat(
    kSharedResizeFields<ResizeOptions>,
    std::tuple{field("enlarge", &ResizeOptions::enlarge), field("sizes", &ResizeOptions::sizes)});

template <>
inline constexpr auto kFields<WarpOptions> = std::tuple{
    field("width", &WarpOptions::width),
    field("height", &WarpOptions::height),
    field("filter", &WarpOptions::filter, kWarpFilters),
    field("fill", &WarpOptions::fill),
};

template <>
inline constexpr auto kFields<AdjustOptions> = std::tuple{
    field("brightness", &AdjustOptions::brightness),
    field("contrast", &AdjustOptions::contrast),
    field("saturation", &AdjustOptions::saturation),
    field("hue", &AdjustOptions::hue),
    field("sharpness", &AdjustOptions::sharpness),
    field("posterize", &AdjustOptions::posterize),
    field("solarize", &AdjustOptions::solarize),
    field("autocontrast", &AdjustOptions::autocontrast),
    field("equalize", &AdjustOptions::equalize),
    field("invert", &AdjustOptions::invert),
    field("rounding", &AdjustOptions::rounding, kRoundings),
};

template <>
inline constexpr auto kFields<FilterOptions> = std::tuple{
    field("border", &FilterOptions::border,
          std::array{Border::reflect101, Border::replicate, Border::reflect, Border::wrap,
                     Border::constant}),
    field("border_value", &FilterOptions::border_value),
    field("dtype", &FilterOptions::dtype, kPixelTypes),
    field("scale", &FilterOptions::scale),
    field("offset", &FilterOptions::offset),
    field("precision", &FilterOptions::precision, std::array{Precision::accurate, Precision::fast}),
};

template <>
inline constexpr auto kFields<CompareOptions> =
    std::tuple{field("metric", &CompareOptions::metric,
                     std::array{Metric::absolute, Metric::squared, Metric::largest})};

template <>
inline constexpr auto kFields<PyrUpOptions> = std::tuple{field("size", &PyrUpOptions::size)};

template <>
inline constexpr auto kFields<PyramidOptions> =
    std::tuple{field("levels", &PyramidOptions::levels)};

template <>
inline constexpr auto kFields<CollapseOptions> =
    std::tuple{field("dtype", &CollapseOptions::dtype, kPixelTypes)};

template <>
inline constexpr auto kFields<BlendOptions> = std::tuple{
    field("offsets", &BlendOptions::offsets),
    field("canvas", &BlendOptions::canvas),
    field("bands", &BlendOptions::bands),
    field("coverage", &BlendOptions::coverage,
          std::array{Coverage::automatic, Coverage::mask, Coverage::full}),
};

template <>
inline constexpr auto kFields<CornerOptions> = std::tuple{
    field("max_corners", &CornerOptions::max_corners),
    field("quality", &CornerOptions::quality),
    field("min_distance", &CornerOptions::min_distance),
};

template <>
inline constexpr auto kFields<TrackOptions> = std::tuple{
    field("window", &TrackOptions::window),
    field("levels", &TrackOptions::levels),
    field("iterations", &TrackOptions::iterations),
    field("epsilon", &TrackOptions::epsilon),
    field("min_eigenvalue", &TrackOptions::min_eigenvalue),
};

template <>
inline constexpr auto kFields<TrackerOptions> =
    std::tuple{field("max_residual", &TrackerOptions::max_residual)};

// `operation` and `kind` list no choices, so that a new operator or format need not edit this file.
template <>
inline constexpr auto kFields<Job> = std::tuple{
    field("operation", &Job::operation),
    field("size", &Job::size),
    field("channels", &Job::channels),
    field("dtype", &Job::dtype, kPixelTypes),
    field("count", &Job::count, MaxBits{48}),
    field("kind", &Job::kind),
    field("quality", &Job::quality),
    field("optimize", &Job::optimize),
    field("effort", &Job::effort, kEfforts),
    field("result_size", &Job::result_size),
    field("filter", &Job::filter, kFilters),
    field("kernel_size", &Job::kernel_size),
    field("points", &Job::points),
    field("memory", &Job::memory,
          std::array{MemoryKind::pageable, MemoryKind::pinned, MemoryKind::device}),
    field("device", &Job::device),
    field("exact", &Job::exact),
    field("overlapped", &Job::overlapped),
    field("cuda_started", &Job::cuda_started),
};

// Returns the options of the decode within a load: its mode and the shared rows. The load itself
// decides each image's crop and sample type, and where the decoded pixels go.
inline DecodeOptions decode_options_of(const LoadOptions& load) {
  constexpr const auto& kFrom = kSharedDecodeFields<LoadOptions>;
  constexpr const auto& kTo = kSharedDecodeFields<DecodeOptions>;
  DecodeOptions decode{.mode = load.mode};
  [&]<std::size_t... kRows>(std::index_sequence<kRows...>) {
    ((decode.*std::get<kRows>(kTo).member = load.*std::get<kRows>(kFrom).member), ...);
  }(std::make_index_sequence<std::tuple_size_v<decltype(kSharedDecodeFields<LoadOptions>)>>());
  return decode;
}

}  // namespace options
}  // namespace pixrush
