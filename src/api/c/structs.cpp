#include "api/c/structs.hpp"

#include "core/checks.hpp"
#include "formats/registry.hpp"

namespace pixrush::c {
namespace {

// Entry i is the C constant i + 1, since 0 is the default. The constants are fixed, so these tables
// may only be appended to.
constexpr std::array kKinds = {
    ErrorKind::not_an_image,     ErrorKind::malformed,     ErrorKind::truncated,
    ErrorKind::unsupported,      ErrorKind::too_large,     ErrorKind::io,
    ErrorKind::invalid_argument, ErrorKind::out_of_memory, ErrorKind::device};
constexpr std::array kModes = {Mode::rgb,    Mode::bgr,        Mode::gray,  Mode::rgba,
                               Mode::native, Mode::gray_alpha, Mode::cmyk,  Mode::luma,
                               Mode::ycbcr,  Mode::nv12,       Mode::index, Mode::bands};
constexpr std::array kColorSpaces = {ColorSpace::gray, ColorSpace::ycbcr, ColorSpace::rgb,
                                     ColorSpace::cmyk, ColorSpace::ycck};
constexpr std::array kDTypes = {DType::uint8,   DType::uint16,  DType::int16,
                                DType::float16, DType::float32, DType::int32,
                                DType::int64,   DType::float64, DType::bfloat16};
constexpr std::array kEngines = {Engine::cpu, Engine::cuda, Engine::hardware};

constexpr std::array kCompressions = {Compression::none, Compression::deflate, Compression::lzw};
constexpr std::array kEfforts = {Effort::fast, Effort::small};
constexpr std::array kSubsamplings = {Subsampling::s444, Subsampling::s422, Subsampling::s420,
                                      Subsampling::s440};

static_assert(sizeof(pixrush_context_options) ==
              offsetof(pixrush_context_options, reserved) + sizeof(int32_t));
static_assert(kHaveNoPadding<pixrush_context_state, pixrush_image, pixrush_source,
                             pixrush_decode_options, pixrush_image_info, pixrush_transfer_options,
                             pixrush_encode_options, pixrush_file>,
              "fill the padding with a reserved field");

// Checks that a result, which is recognised by its engine, is on the context's GPU. A context
// without a GPU cannot tell that from the address.
void check_same_gpu(const char* what, pixrush_engine engine, int32_t gpu, Device context_device) {
  if (engine != PIXRUSH_ENGINE_AUTO && gpu >= 0 && gpu != context_device.index()) {
    fail(ErrorKind::invalid_argument, what, " is on cuda:", gpu, ", and this context serves ",
         to_string(context_device));
  }
}

ImageView view_of(const pixrush_image& image, Device context_device) {
  check_reserved(image.reserved);
  check_same_gpu("an image", image.engine, image.gpu, context_device);
  ImageView view{image.data, image.width, image.height, image.channels,
                 dtype_from_c(image.dtype).value_or(DType::uint8)};
  set_unless_zero(view.pitch_bytes, image.pitch_bytes);
  set_unless_zero(view.pixel_stride_bytes, image.pixel_stride_bytes);
  set_unless_zero(view.channel_stride_bytes, image.channel_stride_bytes);
  return view;
}

PlaneGeometry geometry_of(const pixrush_image& image) {
  PlaneGeometry geometry{image.picture_width, image.picture_height};
  for (int c = 0; c < std::ssize(geometry.scales); ++c) {
    const auto [across, down] = image.plane_scales[c];
    geometry.scales[c] = {across, down};
    geometry.components = across != 0 || down != 0 ? c + 1 : geometry.components;
  }
  return geometry;
}

std::vector<std::span<const u8>> metadata_of(const pixrush_bytes* first, size_t count,
                                             const char* name) {
  std::vector<std::span<const u8>> all;
  for (const pixrush_bytes& each : span_of(first, count, name)) {
    all.push_back(span_of(static_cast<const u8*>(each.data), each.data_bytes, name));
  }
  return all;
}

}  // namespace

void check_reserved(int32_t reserved) {
  if (reserved != 0) {
    fail(ErrorKind::invalid_argument, "a field that is reserved is not zero");
  }
}

std::optional<Device> device_from_c(const char* name) {
  return name == nullptr ? std::nullopt : std::optional(Device::parse(name));
}

std::vector<ImageView> outputs_of(const pixrush_image* out, size_t count, Device context_device) {
  std::vector<ImageView> views;
  for (const pixrush_image& image : read_array(out, out == nullptr ? 0 : count, "out")) {
    views.push_back(view_of(image, context_device));
  }
  return views;
}

std::vector<Mode> modes_of(const pixrush_image* out, size_t count) {
  std::vector<Mode> modes;
  for (const pixrush_image& image : read_array(out, out == nullptr ? 0 : count, "out")) {
    modes.push_back(mode_from_c(image.mode).value_or(Mode::native));
  }
  return modes;
}

Batch with_modes_checked(Batch results, const pixrush_image* out, size_t count) {
  const std::vector<Mode> modes = modes_of(out, count);
  for (size_t i = 0; i < std::min(modes.size(), results.size()); ++i) {
    if (results.ok(i)) {
      check_output_mode(i, modes[i], results[i].mode());
    }
  }
  return results;
}

std::vector<Crop> crops_of(const pixrush_crop* crops, size_t count) {
  std::vector<Crop> result;
  for (const pixrush_crop& crop : span_of(crops, count, "crops")) {
    result.push_back({crop.left, crop.top, crop.right, crop.bottom});
  }
  return result;
}

std::optional<Color> color_of(const uint8_t* rgb) {
  return rgb == nullptr ? std::nullopt : std::optional(Color{rgb[0], rgb[1], rgb[2]});
}

Engine engine_from_c(pixrush_engine engine) {
  return enum_from_c(engine, kEngines, "engine").value_or(Engine::automatic);
}

std::optional<Mode> mode_from_c(pixrush_mode mode) { return enum_from_c(mode, kModes, "mode"); }

std::optional<DType> dtype_from_c(pixrush_dtype dtype) {
  return enum_from_c(dtype, kDTypes, "dtype");
}

std::optional<Effort> effort_from_c(pixrush_effort effort) {
  return enum_from_c(effort, kEfforts, "effort");
}

// The C constants of formats and of kinds of file are one more than the C++ enumerators.
std::optional<FileKind> file_kind_from_c(pixrush_file_kind kind) {
  const auto value = static_cast<FileKind>(std::max(kind, 0) - 1);
  if (kind != 0 && failure_of([&] { formats::codec_of(value); })) {
    fail(ErrorKind::invalid_argument, kind, " is no kind of file");
  }
  return kind == 0 ? std::nullopt : std::optional(value);
}

size_t declared_size(const void* first, const char* name) {
  const size_t size = required(static_cast<const size_t*>(first), name);
  if (size == 0 || size % sizeof(size_t) != 0 || size > kMaxStructBytes) {
    fail(ErrorKind::invalid_argument, "the field size of ", name, " is ", size,
         "; set it to the struct's sizeof");
  }
  return size;
}

void read_struct(const void* c_struct, size_t caller_size, void* copy, size_t library_size,
                 const char* name) {
  if (declared_size(c_struct, name) != caller_size) {
    fail(ErrorKind::invalid_argument, "the entries of ", name, " differ in size");
  }
  const std::span bytes(static_cast<const u8*>(c_struct), caller_size);
  const size_t known = std::min(caller_size, library_size);
  if (std::ranges::any_of(bytes.subspan(known), [](u8 byte) { return byte != 0; })) {
    fail(ErrorKind::invalid_argument, "a field of ", name, " is set that pixrush ", version(),
         " does not have");
  }
  std::memcpy(copy, c_struct, known);
}

pixrush_status status_of(ErrorKind kind) { return enum_to_c(kind, kKinds); }

ErrorKind kind_of(pixrush_status status) {
  const std::optional<ErrorKind> kind = enum_from_c(status, kKinds, "status");
  if (!kind) {
    fail(ErrorKind::invalid_argument, "the status is no error");
  }
  return *kind;
}

ContextOptions from_c(const pixrush_context_options& options) {
  ContextOptions result{.device = device_from_c(options.device),
                        .threads = options.threads,
                        .borrow_gpu = options.borrow_gpu != 0};
  set_unless_zero(result.workspace_bytes, options.workspace_bytes);
  set_unless_zero(result.limits.pixels, options.max_pixels);
  set_unless_zero(result.limits.file_bytes, options.max_file_bytes);
  set_unless_zero(result.limits.scans, options.max_scans);
  set_unless_zero(result.limits.metadata_bytes, options.max_metadata_bytes);
  set_unless_zero(result.limits.call_bytes, options.max_call_bytes);
  set_unless_zero(result.limits.cpu_seconds, options.max_cpu_seconds);
  return result;
}

DecodeOptions from_c(const pixrush_decode_options& options, size_t count, Device context_device) {
  const std::span tables =
      span_of(static_cast<const uint8_t*>(options.tables), options.tables_bytes, "tables");
  return {.mode = mode_from_c(options.mode).value_or(Mode::rgb),
          .dtype = dtype_from_c(options.dtype),
          .orient = options.no_orient == 0,
          .crop = crops_of(options.crops, options.crop_count),
          .colorspace = enum_from_c(options.colorspace, kColorSpaces, "colorspace")
                            .value_or(ColorSpace::automatic),
          .tables = {tables.begin(), tables.end()},
          .partial = options.partial != 0,
          .exact = options.inexact == 0,
          .background = color_of(options.background),
          .device = device_from_c(options.device),
          .engine = engine_from_c(options.engine),
          .stream = static_cast<Stream>(options.stream),
          .out = outputs_of(options.out, count, context_device),
          .out_modes = modes_of(options.out, count),
          .frame = vector_of(options.frames, options.frame_count, "frames"),
          .level = vector_of(options.levels, options.level_count, "levels"),
          .to_srgb = options.to_srgb != 0};
}

TransferOptions from_c(const pixrush_transfer_options& options, size_t count,
                       Device context_device) {
  return {.stream = static_cast<Stream>(options.stream),
          .out = outputs_of(options.out, count, context_device)};
}

EncodeOptions from_c(const pixrush_encode_options& options) {
  EncodeOptions result{
      .subsampling = enum_from_c(options.subsampling, kSubsamplings, "subsampling"),
      .optimize = options.optimize != 0,
      .progressive = options.progressive != 0,
      .restart = options.restart,
      .lossless = options.lossless != 0,
      .effort = effort_from_c(options.effort),
      .exif = metadata_of(options.exif, options.exif_count, "exif"),
      .icc = metadata_of(options.icc, options.icc_count, "icc"),
      .xmp = metadata_of(options.xmp, options.xmp_count, "xmp"),
      .engine = engine_from_c(options.engine),
      .stream = static_cast<Stream>(options.stream),
      .compression = enum_from_c(options.compression, kCompressions, "compression")};
  if (options.background != nullptr && options.no_background != 0) {
    fail(ErrorKind::invalid_argument, "give a background or no_background, and not both");
  }
  if (options.background != nullptr || options.no_background != 0) {
    result.background = color_of(options.background);
  }
  set_unless_zero(result.quality, options.quality);
  set_unless_zero(result.predictor, options.predictor);
  set_unless_zero(result.bits, options.bits);
  result.tables = vector_of(reinterpret_cast<const QuantizationTable*>(options.tables),
                            options.table_count, "tables");
  return result;
}

Format format_from_c(pixrush_format format) {
  const auto value = static_cast<Format>(std::max(format, 0) - 1);
  if (failure_of([&] { formats::codec_of(value); })) {
    fail(ErrorKind::invalid_argument, format, " is no format");
  }
  return value;
}

std::vector<Source> from_c(const pixrush_source* sources, size_t count, Device context_device) {
  std::vector<Source> result;
  for (const pixrush_source& source : read_array(sources, count, "sources")) {
    if (source.pixels != nullptr) {
      const pixrush_image image = read_one(source.pixels, "pixels");
      if (source.path != nullptr || source.data != nullptr || image.status != PIXRUSH_OK) {
        fail(ErrorKind::invalid_argument, "source ", result.size(),
             " has pixels, so those must be an image, and it must have no path or data");
      }
      result.push_back(Source::pixels(from_c({&image, 1}, context_device).at(0),
                                      source.name != nullptr ? source.name : ""));
      continue;
    }
    if (source.data == nullptr ? source.data_bytes > 0 : source.path != nullptr) {
      fail(ErrorKind::invalid_argument, "source ", result.size(),
           " must have either a path, or data and its length");
    }
    result.push_back(source.path != nullptr
                         ? Source::file(source.path)
                         : Source::memory({static_cast<const u8*>(source.data), source.data_bytes},
                                          source.name != nullptr ? source.name : ""));
  }
  return result;
}

ImageList from_c(std::span<const pixrush_image> images, Device context_device) {
  ImageList list;
  list.reserve(images.size());
  for (const pixrush_image& image : images) {
    if (image.status == PIXRUSH_OK) {
      const std::optional<Mode> mode = mode_from_c(image.mode);
      const std::optional<int> bits = image.bits == 0 ? std::nullopt : std::optional(image.bits);
      list.add(view_of(image, context_device), mode, bits, geometry_of(image));
    } else {
      list.add_missing();
    }
  }
  return list;
}

TensorView from_c(const pixrush_tensor& tensor, Device context_device) {
  check_same_gpu("a tensor", tensor.engine, tensor.gpu, context_device);
  check_range("a tensor's number of axes", tensor.axes, 1, std::ssize(tensor.shape));
  return {tensor.data,
          {tensor.shape, tensor.shape + tensor.axes},
          dtype_from_c(tensor.dtype).value_or(DType::float32)};
}

pixrush_tensor to_c(const Tensor& tensor) {
  pixrush_tensor c_struct{};
  c_struct.data = tensor.data();
  std::ranges::copy(tensor.shape(), c_struct.shape);
  c_struct.axes = static_cast<int32_t>(tensor.shape().size());
  c_struct.dtype = enum_to_c(tensor.dtype(), kDTypes);
  c_struct.gpu = tensor.device().index();
  c_struct.engine = enum_to_c(tensor.engine(), kEngines);
  return c_struct;
}

pixrush_image to_c(const Image& image) {
  const ImageView& view = image.view();
  pixrush_image c_struct{};
  c_struct.data = view.data;
  c_struct.pitch_bytes = view.pitch_bytes;
  c_struct.pixel_stride_bytes = view.pixel_stride_bytes;
  c_struct.channel_stride_bytes = view.channel_stride_bytes;
  c_struct.width = view.width;
  c_struct.height = view.height;
  c_struct.channels = view.channels;
  c_struct.dtype = enum_to_c(view.dtype, kDTypes);
  c_struct.mode = enum_to_c(image.mode(), kModes);
  c_struct.bits = image.bits();
  c_struct.gpu = image.device().index();
  c_struct.engine = enum_to_c(image.engine(), kEngines);
  c_struct.message = image.warning().c_str();
  c_struct.picture_width = image.width();
  c_struct.picture_height = image.height();
  for (int c = 0; c < image.geometry().components; ++c) {
    c_struct.plane_scales[c][0] = image.geometry().scales[c].across;
    c_struct.plane_scales[c][1] = image.geometry().scales[c].down;
  }
  return c_struct;
}

std::vector<pixrush_image> planes_of(const pixrush_image& image) {
  if (image.status != PIXRUSH_OK || image.data == nullptr) {
    fail(ErrorKind::invalid_argument, "the image has no pixels");
  }
  const ImageList list = from_c({&image, 1}, Device::cuda(image.gpu));
  const Image& whole = list.at(0);
  std::vector<pixrush_image> planes;
  while (planes.size() < whole.planes().size()) {
    pixrush_image& plane = planes.emplace_back(to_c(whole.plane(planes.size())));
    plane.gpu = image.gpu;
    plane.engine = image.engine;
    plane.message = image.message;
  }
  return planes;
}

pixrush_image_info to_c(const ImageInfo& info) {
  static_assert(sizeof(Sampling) == 2 * sizeof(int32_t));
  static_assert(sizeof(PyramidLevel) == sizeof(pixrush_level));
  pixrush_image_info c_struct{};
  c_struct.kind = static_cast<pixrush_file_kind>(info.kind) + 1;
  c_struct.message = "";
  c_struct.width = info.width;
  c_struct.height = info.height;
  c_struct.mode = enum_to_c(info.mode, kModes);
  c_struct.channels = info.channels;
  c_struct.bits = info.bits;
  c_struct.orientation = info.orientation;
  c_struct.sampling = reinterpret_cast<const int32_t*>(info.sampling.data());
  c_struct.components = info.sampling.size();
  c_struct.exif = info.exif.data();
  c_struct.exif_bytes = info.exif.size();
  c_struct.icc = info.icc.data();
  c_struct.icc_bytes = info.icc.size();
  c_struct.xmp = info.xmp.c_str();
  c_struct.xmp_bytes = info.xmp.size();
  c_struct.dtype = enum_to_c(info.dtype, kDTypes);
  c_struct.frames = info.frames;
  c_struct.levels = reinterpret_cast<const pixrush_level*>(info.levels.data());
  c_struct.level_count = info.levels.size();
  return c_struct;
}

pixrush_file to_c(const EncodedFile& file) {
  return {.size = 0,
          .data = file.bytes().data(),
          .data_bytes = file.bytes().size(),
          .message = "",
          .status = PIXRUSH_OK,
          .engine = enum_to_c(file.engine(), kEngines)};
}

}  // namespace pixrush::c
