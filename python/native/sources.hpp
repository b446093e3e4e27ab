#pragma once

#include <list>
#include <span>
#include <vector>

#include "pixrush/source.hpp"
#include "python/native/images.hpp"

namespace pixrush::python {

// The paths, bytes, buffers, open files and pixels of a call. This keeps them alive, and keeps
// buffers from being resized.
class Sources {
 public:
  // Only the sources of a load, and masks, may be decoded pixels.
  enum class Role { file, load, mask };
  struct Use {
    Role role;
    const Context* context;  // Pixels on a GPU must be on this context's, and are waited for.
    size_t first_index;      // Messages count the sources from here.
  };

  explicit Sources(nb::tuple items, const Use& use = {});
  explicit Sources(const nb::list& items, const Use& use = {})
      : Sources(steal_or_throw<nb::tuple>(PyList_AsTuple(items.ptr())), use) {}

  [[nodiscard]] std::span<const Source> all() const { return sources_; }

 private:
  Source read(nb::handle item);
  // Reads bytes that were copied from an item, and keeps them.
  Source read_copy(nb::handle bytes);
  Source read_buffer(nb::handle item, const std::shared_ptr<Py_buffer>& buffer);
  // Returns nothing unless the item is decoded pixels, and those are taken.
  std::optional<Source> read_pixels(nb::handle item);
  void wait_for_pixels() const;
  [[noreturn]] void throw_type_error(std::string_view reason) const;

  nb::tuple items_;
  Use use_;
  std::vector<Source> sources_;
  std::vector<nb::object> copies_;
  std::vector<KeepAlive> buffers_;
  std::list<ImageArgument> pixels_;
};

}  // namespace pixrush::python
