#pragma once

#include <span>
#include <vector>

#include "pixrush/source.hpp"
#include "python/native/gil.hpp"

namespace pixrush::python {

// A call's paths, bytes, buffers and open files, which it keeps alive and from being resized.
class Sources {
 public:
  explicit Sources(const nb::list& items);

  [[nodiscard]] std::span<const Source> all() const { return sources_; }

 private:
  Source read(nb::handle item);
  Source read_buffer(nb::handle item, const std::shared_ptr<Py_buffer>& buffer);
  [[noreturn]] void refuse(std::string_view why) const;

  std::vector<Source> sources_;
  std::vector<nb::object> objects_;
  std::vector<Keeper> buffers_;
};

}  // namespace pixrush::python
