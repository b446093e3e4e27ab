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
  explicit Sources(const nb::list& items);

  [[nodiscard]] std::span<const Source> all() const { return sources_; }

 private:
  Source read(nb::handle item);
  Source read_buffer(nb::handle item, const std::shared_ptr<Py_buffer>& buffer);
  [[noreturn]] void throw_type_error(std::string_view reason) const;

  std::vector<Source> sources_;
  std::vector<nb::object> objects_;
  std::vector<KeepAlive> buffers_;
};

}  // namespace pixrush::python
