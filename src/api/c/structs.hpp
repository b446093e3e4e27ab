// Conversions between the C interface's structs and the C++ types. A caller's struct may be from an
// older or a newer header than the library's.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>
#include <vector>

#include "core/fail.hpp"
#include "pixrush/pixrush.h"
#include "pixrush/pixrush.hpp"

namespace pixrush::c {

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) {
    fail(ErrorKind::invalid_argument, name, " is null");
  }
  return *pointer;
}

// Returns a caller's array as a span. The pointer may be null if the array is empty.
template <class T>
std::span<const T> span_of(const T* first, size_t count, const char* name) {
  return count == 0 ? std::span<const T>() : std::span(&required(first, name), count);
}

template <class T>
std::vector<T> vector_of(const T* first, size_t count, const char* name) {
  const std::span<const T> all = span_of(first, count, name);
  return {all.begin(), all.end()};
}

inline std::vector<bool> flags_of(const uint8_t* first, size_t count, const char* name) {
  const std::span<const uint8_t> all = span_of(first, count, name);
  return {all.begin(), all.end()};
}

constexpr size_t kMaxStructBytes = 8192;

// Returns the size that a caller's struct declares. Throws if no struct can have that size.
size_t declared_size(const void* first, const char* name);
// Copies a caller's struct into zeroed memory. Throws if the struct sets fields that this version
// does not have.
void read_struct(const void* c_struct, size_t caller_size, void* copy, size_t library_size,
                 const char* name);

void check_reserved(int32_t reserved);

template <class T>
bool have_current_size(const T* c_struct, size_t count, const char* name) {
  static_assert(sizeof(T) <= kMaxStructBytes);
  return count == 0 || (declared_size(c_struct, name) == sizeof(T) &&
                        std::all_of(c_struct, c_struct + count,
                                    [](const T& each) { return each.size == sizeof(T); }));
}

template <class T>
std::vector<T> read_array(const T* c_struct, size_t count, const char* name) {
  if (have_current_size(c_struct, count, name)) {
    return {c_struct, c_struct + count};
  }
  const size_t size = declared_size(c_struct, name);
  std::vector<T> copy(count);
  for (size_t i = 0; i < count; ++i) {
    read_struct(reinterpret_cast<const char*>(c_struct) + i * size, size, &copy[i], sizeof(T),
                name);
  }
  return copy;
}

template <class T>
T read_one(const T* c_struct, const char* name) {
  return read_array(c_struct, 1, name).front();
}

// A null pointer gives the default options.
template <class T>
T read_options(const T* c_struct) {
  const T options = c_struct == nullptr ? T{} : read_one(c_struct, "options");
  if constexpr (requires { options.reserved; }) {
    check_reserved(options.reserved);
  }
  return options;
}

// Sets entry i to make(i).
template <class T, class Make>
void write_array(T* c_struct, size_t count, const char* name, const Make& make) {
  static_assert(sizeof(T) <= kMaxStructBytes);
  const size_t size = count == 0 ? 0 : declared_size(c_struct, name);
  for (size_t i = 0; i < count; ++i) {
    T copy = make(i);
    copy.size = size;
    char* entry = reinterpret_cast<char*>(c_struct) + i * size;
    if (size >= sizeof copy) {
      std::memcpy(entry, &copy, sizeof copy);
      std::fill(entry + sizeof copy, entry + size, 0);
    } else {
      std::memcpy(entry, &copy, size);
    }
  }
}

template <class T>
void write_one(T* c_struct, const char* name, const T& copy) {
  write_array(c_struct, 1, name, [&](size_t /*index*/) { return copy; });
}

// Padding at a struct's end would hide a later version's field from the check for unknown fields.
template <class... Structs>
constexpr bool kHaveNoPadding = (std::has_unique_object_representations_v<Structs> && ...);

// Entry i of `all` is the constant i + 1, since 0 is the default.
template <class Enum, size_t kCount>
std::optional<Enum> enum_from_c(int32_t constant, const std::array<Enum, kCount>& all,
                                const char* what) {
  if (constant < 0 || constant > std::ssize(all)) {
    fail(ErrorKind::invalid_argument, constant, " is no ", what);
  }
  return constant == 0 ? std::nullopt : std::optional(all.at(constant - 1));
}

template <class Enum, size_t kCount>
int32_t enum_to_c(Enum value, const std::array<Enum, kCount>& all) {
  return static_cast<int32_t>(std::ranges::find(all, value) - all.begin()) + 1;
}

template <class To, class From>
void set_unless_zero(To& field, From value) {
  if (value != 0) {
    field = value;
  }
}

std::optional<Device> device_from_c(const char* name);
std::optional<Color> color_of(const uint8_t* rgb);
Engine engine_from_c(pixrush_engine engine);
std::optional<Mode> mode_from_c(pixrush_mode mode);
std::optional<DType> dtype_from_c(pixrush_dtype dtype);
std::optional<Effort> effort_from_c(pixrush_effort effort);
std::optional<FileKind> file_kind_from_c(pixrush_file_kind kind);

inline std::optional<Fit> fit_from_c(pixrush_fit fit) {
  return enum_from_c(fit, std::array{Fit::stretch, Fit::contain, Fit::cover, Fit::pad}, "fit");
}

inline std::optional<Resampling> resampling_from_c(pixrush_resampling filter) {
  using enum Resampling;
  return enum_from_c(filter, std::array{nearest, box, bilinear, bicubic, lanczos}, "filter");
}

inline PassOrder order_from_c(pixrush_pass_order order) {
  using enum PassOrder;
  return enum_from_c(order, std::array{pillow12, pillow13}, "order").value_or(pillow13);
}

inline Rounding rounding_from_c(pixrush_rounding rounding) {
  using enum Rounding;
  return enum_from_c(rounding, std::array{pillow12, pillow13_1}, "rounding").value_or(pillow13_1);
}

pixrush_status status_of(ErrorKind kind);
// Throws `invalid_argument` for PIXRUSH_OK and for a value that is not a status.
ErrorKind kind_of(pixrush_status status);

ContextOptions from_c(const pixrush_context_options& options);
// `context_device` is the device of the context that is called.
DecodeOptions from_c(const pixrush_decode_options& options, size_t count, Device context_device);
TransferOptions from_c(const pixrush_transfer_options& options, size_t count,
                       Device context_device);
EncodeOptions from_c(const pixrush_encode_options& options);
Format format_from_c(pixrush_format format);
std::vector<Source> from_c(const pixrush_source* sources, size_t count,
                           Device context_device = Device::cpu());
ImageList from_c(std::span<const pixrush_image> images, Device context_device);
TensorView from_c(const pixrush_tensor& tensor, Device context_device);
// Returns each output's mode, which is `native` if the output names none.
std::vector<Mode> modes_of(const pixrush_image* out, size_t count);
// Returns the results, or throws if an output names another mode than its result has.
Batch with_modes_checked(Batch results, const pixrush_image* out, size_t count);
std::vector<Crop> crops_of(const pixrush_crop* crops, size_t count);
std::vector<ImageView> outputs_of(const pixrush_image* out, size_t count, Device context_device);

// The results point into the arguments.
pixrush_image to_c(const Image& image);
pixrush_tensor to_c(const Tensor& tensor);
std::vector<pixrush_image> planes_of(const pixrush_image& image);
pixrush_image_info to_c(const ImageInfo& info);
pixrush_file to_c(const EncodedFile& file);

}  // namespace pixrush::c
