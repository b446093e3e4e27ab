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

constexpr size_t kLargestStructBytes = 8192;

// Returns the size that a caller's struct declares. Throws if no struct can have that size.
size_t declared_size(const void* first, const char* name);
// Copies a caller's struct into zeroed memory. Throws if the struct sets fields that this version
// does not have.
void read_struct(const void* theirs, size_t their_size, void* ours, size_t our_size,
                 const char* name);

void check_reserved(int32_t reserved);

template <class T>
bool have_our_size(const T* theirs, size_t count, const char* name) {
  static_assert(sizeof(T) <= kLargestStructBytes);
  return count == 0 || (declared_size(theirs, name) == sizeof(T) &&
                        std::all_of(theirs, theirs + count,
                                    [](const T& each) { return each.size == sizeof(T); }));
}

template <class T>
std::vector<T> read_array(const T* theirs, size_t count, const char* name) {
  if (have_our_size(theirs, count, name)) {
    return {theirs, theirs + count};
  }
  const size_t size = declared_size(theirs, name);
  std::vector<T> ours(count);
  for (size_t i = 0; i < count; ++i) {
    read_struct(reinterpret_cast<const char*>(theirs) + i * size, size, &ours[i], sizeof(T), name);
  }
  return ours;
}

template <class T>
T read_one(const T* theirs, const char* name) {
  return read_array(theirs, 1, name).front();
}

// A null pointer gives the default options.
template <class T>
T read_options(const T* theirs) {
  const T options = theirs == nullptr ? T{} : read_one(theirs, "options");
  if constexpr (requires { options.reserved; }) {
    check_reserved(options.reserved);
  }
  return options;
}

// Sets entry i to make(i).
template <class T, class Make>
void write_array(T* theirs, size_t count, const char* name, const Make& make) {
  static_assert(sizeof(T) <= kLargestStructBytes);
  const size_t size = count == 0 ? 0 : declared_size(theirs, name);
  for (size_t i = 0; i < count; ++i) {
    T ours = make(i);
    ours.size = size;
    char* entry = reinterpret_cast<char*>(theirs) + i * size;
    if (size >= sizeof ours) {
      std::memcpy(entry, &ours, sizeof ours);
      std::fill(entry + sizeof ours, entry + size, 0);
    } else {
      std::memcpy(entry, &ours, size);
    }
  }
}

template <class T>
void write_one(T* theirs, const char* name, const T& ours) {
  write_array(theirs, 1, name, [&](size_t /*index*/) { return ours; });
}

// Padding at a struct's end would hide a later version's field from the check for unknown fields.
template <class... Structs>
constexpr bool kHaveNoPadding = (std::has_unique_object_representations_v<Structs> && ...);

// Entry i of `all` is the constant i + 1, since 0 is the default.
template <class Enum, size_t kCount>
std::optional<Enum> named_by(int32_t constant, const std::array<Enum, kCount>& all,
                             const char* what) {
  if (constant < 0 || constant > std::ssize(all)) {
    fail(ErrorKind::invalid_argument, constant, " is no ", what);
  }
  return constant == 0 ? std::nullopt : std::optional(all.at(constant - 1));
}

template <class Enum, size_t kCount>
int32_t constant_for(Enum value, const std::array<Enum, kCount>& all) {
  return static_cast<int32_t>(std::ranges::find(all, value) - all.begin()) + 1;
}

template <class To, class From>
void set_unless_zero(To& field, From value) {
  if (value != 0) {
    field = value;
  }
}

std::optional<Device> device_named(const char* name);
std::optional<Color> color_of(const uint8_t* rgb);
Engine engine_named(pixrush_engine engine);
std::optional<Mode> mode_named(pixrush_mode mode);
std::optional<DType> dtype_named(pixrush_dtype dtype);
std::optional<Effort> effort_named(pixrush_effort effort);
std::optional<FileKind> file_kind_named(pixrush_file_kind kind);

pixrush_status status_of(ErrorKind kind);
// Throws `invalid_argument` for PIXRUSH_OK and for a value that is not a status.
ErrorKind kind_of(pixrush_status status);

ContextOptions from_c(const pixrush_context_options& options);
// `context_device` is the device of the context that is called.
DecodeOptions from_c(const pixrush_decode_options& options, size_t count, Device served);
TransferOptions from_c(const pixrush_transfer_options& options, size_t count, Device served);
EncodeOptions from_c(const pixrush_encode_options& options);
Format format_named(pixrush_format format);
std::vector<Source> from_c(const pixrush_source* sources, size_t count);
ImageList from_c(std::span<const pixrush_image> images, Device served);
TensorView from_c(const pixrush_tensor& tensor, Device served);
// Returns each output's mode, which is `native` if the output names none.
std::vector<Mode> modes_of(const pixrush_image* out, size_t count);
// Returns the results, or throws if an output names another mode than its result has.
Batch with_modes_checked(Batch results, const pixrush_image* out, size_t count);
std::vector<Crop> crops_of(const pixrush_crop* crops, size_t count);
std::vector<ImageView> outputs_of(const pixrush_image* out, size_t count, Device served);

// The results point into the arguments.
pixrush_image to_c(const Image& image);
pixrush_tensor to_c(const Tensor& tensor);
std::vector<pixrush_image> planes_of(const pixrush_image& image);
pixrush_image_info to_c(const ImageInfo& info);
pixrush_file to_c(const EncodedFile& file);

}  // namespace pixrush::c
