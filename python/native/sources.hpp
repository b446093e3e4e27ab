#pragma once

#include <span>
#include <vector>

#include "pixrush/source.hpp"
#include "python/native/gil.hpp"

namespace pixrush::python {

// The paths, bytes, buffers and open files of a call. This keeps them alive, and keeps buffers from
// being resized.
class Sources {
 public:
  explicit Sources(nb::tuple items);
  explicit Sources(const nb::list& items)
      : Sources(steal_or_throw<nb::tuple>(PyList_AsTuple(items.ptr()))) {}

  [[nodiscard]] std::span<const Source> all() const { return sources_; }

 private:
  Source read(nb::handle item);
  // Reads bytes that were copied from an item, and keeps them.
  Source read_copy(nb::handle bytes);
  Source read_buffer(nb::handle item, const std::shared_ptr<Py_buffer>& buffer);
  [[noreturn]] void throw_type_error(std::string_view reason) const;

  nb::tuple items_;
  std::vector<Source> sources_;
  std::vector<nb::object> copies_;
  std::vector<KeepAlive> buffers_;
};

}  // namespace pixrush::python
