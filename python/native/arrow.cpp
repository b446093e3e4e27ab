#include "python/native/arrow.hpp"

#include <cstring>

#include "core/fail.hpp"
#include "python/native/typing.hpp"

namespace pixrush::python {
namespace arrow {
namespace {

// The three structs of Arrow's C data interface, whose layout is stable.
struct Schema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t child_count;
  Schema** children;
  Schema* dictionary;
  void (*release)(Schema*);
  void* private_data;
};

struct Chunk {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t buffer_count;
  std::int64_t child_count;
  const void** buffers;
  Chunk** children;
  Chunk* dictionary;
  void (*release)(Chunk*);
  void* private_data;
};

struct ChunkStream {
  int (*get_schema)(ChunkStream*, Schema*);
  int (*get_next)(ChunkStream*, Chunk*);
  const char* (*get_last_error)(ChunkStream*);
  void (*release)(ChunkStream*);
  void* private_data;
};

template <class T>
std::shared_ptr<T> make_released() {
  return {std::make_unique<T>().release(), [](T* object) {
            const std::unique_ptr<T> owner(object);
            if (object->release != nullptr) {
              object->release(object);
            }
          }};
}

template <class T>
T& in_capsule(nb::handle capsule, const char* name) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (pointer == nullptr) {
    throw nb::python_error();
  }
  return *static_cast<T*>(pointer);
}

// `row` includes the chunk's offset, as in the following functions.
bool is_null(const Chunk& chunk, std::int64_t row) {
  const auto* validity = static_cast<const u8*>(chunk.buffers[0]);
  return validity != nullptr && (validity[row / 8] >> row % 8 & 1) == 0;
}

template <class Offset>
Bytes value_between_offsets(const Chunk& chunk, std::int64_t row) {
  const auto* offsets = static_cast<const Offset*>(chunk.buffers[1]);
  return {static_cast<const u8*>(chunk.buffers[2]) + offsets[row],
          static_cast<size_t>(offsets[row + 1] - offsets[row])};
}

// A view has its length, and then either up to 12 bytes or a prefix, a buffer and an offset.
Bytes value_of_view(const Chunk& chunk, std::int64_t row) {
  constexpr std::int32_t kMaxInlineBytes = 12;
  const auto* view = static_cast<const std::int32_t*>(chunk.buffers[1]) + 4 * row;
  const auto* first = view[0] <= kMaxInlineBytes
                          ? reinterpret_cast<const u8*>(view + 1)
                          : static_cast<const u8*>(chunk.buffers[2 + view[2]]) + view[3];
  return {first, static_cast<size_t>(view[0])};
}

// Returns None for a null. Text is a path.
nb::object value_at(const Schema& schema, const Chunk& chunk, std::int64_t row,
                    const std::shared_ptr<Chunk>& owner) {
  const std::string_view format = schema.format;
  row += chunk.offset;
  if (format == "n" || is_null(chunk, row)) {
    return nb::none();
  }
  Bytes bytes;
  if (format == "z" || format == "u") {
    bytes = value_between_offsets<std::int32_t>(chunk, row);
  } else if (format == "Z" || format == "U") {
    bytes = value_between_offsets<std::int64_t>(chunk, row);
  } else if (format == "vz" || format == "vu") {
    bytes = value_of_view(chunk, row);
  } else {
    throw nb::type_error(
        concat("an Arrow column of sources has bytes or paths, and not the type '", format, "'")
            .c_str());
  }
  if (format.ends_with('u') || format == "U") {
    return nb::str(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  return nb::cast(ArrowBytes{bytes, owner});
}

// Hugging Face's datasets store an image as a struct with these fields, of which one may be null.
nb::object field_at(const Schema& schema, const Chunk& chunk, std::int64_t row,
                    const std::shared_ptr<Chunk>& owner) {
  row += chunk.offset;
  bool has_field = false;
  for (const std::string_view name : {"bytes", "path"}) {
    for (std::int64_t i = 0; i < schema.child_count; ++i) {
      if (schema.children[i]->name == nullptr || schema.children[i]->name != name) {
        continue;
      }
      has_field = true;
      nb::object value = is_null(chunk, row)
                             ? nb::none()
                             : value_at(*schema.children[i], *chunk.children[i], row, owner);
      if (!value.is_none()) {
        return value;
      }
    }
  }
  if (!has_field) {
    throw nb::type_error("the sources are an Arrow table or struct; give its column of files");
  }
  return nb::none();
}

// A null is an empty file, so that it fails as one source.
void append_values(const Schema& schema, const std::shared_ptr<Chunk>& chunk, nb::list& values) {
  const bool is_struct = std::strcmp(schema.format, "+s") == 0;
  for (std::int64_t row = 0; row < chunk->length; ++row) {
    const nb::object value = (is_struct ? field_at : value_at)(schema, *chunk, row, chunk);
    values.append(value.is_none() ? nb::bytes("", 0) : value);
  }
}

AnyList values_of(nb::handle column) {
  nb::list values;
  if (nb::hasattr(column, "__arrow_c_array__")) {
    const nb::object capsules = column.attr("__arrow_c_array__")();
    auto& exported = in_capsule<Chunk>(capsules[1], "arrow_array");
    const auto chunk = make_released<Chunk>();
    *chunk = exported;
    exported.release = nullptr;
    append_values(in_capsule<Schema>(capsules[0], "arrow_schema"), chunk, values);
    return values;
  }
  const nb::object capsule = column.attr("__arrow_c_stream__")();
  auto& stream = in_capsule<ChunkStream>(capsule, "arrow_array_stream");
  const auto check = [&](int status) {
    if (status != 0) {
      const char* message = stream.get_last_error(&stream);
      fail(ErrorKind::io, "cannot read the Arrow column: ", message != nullptr ? message : "");
    }
  };
  const auto schema = make_released<Schema>();
  check(stream.get_schema(&stream, schema.get()));
  while (true) {
    const auto chunk = make_released<Chunk>();
    check(stream.get_next(&stream, chunk.get()));
    if (chunk->release == nullptr) {
      return values;
    }
    append_values(*schema, chunk, values);
  }
}

}  // namespace
}  // namespace arrow

void bind_arrow(nb::module_& module) {
  nb::class_<ArrowBytes>(module, "ArrowBytes").def("__len__", [](const ArrowBytes& value) {
    return value.bytes.size();
  });
  module.def("arrow_values", arrow::values_of);
}

}  // namespace pixrush::python
