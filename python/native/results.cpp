#include "python/native/results.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

namespace pixrush::python {
namespace {

template <class Bytes>
nb::bytes bytes_of(const Bytes& bytes) {
  return nb::bytes(static_cast<const void*>(bytes.data()), bytes.size());
}

}  // namespace

nb::object text_of(std::string_view bytes) {
  PyObject* text =
      PyUnicode_DecodeFSDefaultAndSize(bytes.data(), static_cast<Py_ssize_t>(bytes.size()));
  if (text == nullptr) {
    throw nb::python_error();
  }
  return nb::steal(text);
}

nb::object exception_for(const Error& error, std::span<const Source> sources) {
  const size_t index = error.index().value_or(sources.size());
  const bool is_file =
      index < sources.size() && (sources[index].is_file() || !sources[index].name().empty());
  return nb::module_::import_("pixrush._errors")
      .attr("make_error")(to_string(error.kind()), text_of(error.what()), error.index(),
                          is_file ? text_of(sources[index].name()) : nb::none(),
                          error.error_number());
}

nb::tuple results_of(const Batch& batch, std::span<const Source> sources, const Images* out) {
  std::shared_ptr<Memory> own;
  return values_and_errors(batch, sources, [&](const Image& image, size_t index) {
    if (out != nullptr) {
      return nb::cast(HeldImage{image, out->memory(index), true});
    }
    own = own ? own : Memory::of_complete(image);
    return nb::cast(HeldImage{image, own});
  });
}

nb::tuple results_of(const EncodedBatch& files) {
  return values_and_errors(
      files, {}, [](const EncodedFile& file, size_t /*index*/) { return nb::cast(file); });
}

nb::tuple results_of(const Results<ImageInfo>& infos, std::span<const Source> sources) {
  return values_and_errors(infos, sources, [](const ImageInfo& info, size_t /*index*/) {
    nb::list sampling;
    for (const Sampling& factors : info.sampling) {
      sampling.append(nb::make_tuple(factors.across, factors.down));
    }
    // In the order of pixrush.ImageInfo's fields.
    return nb::object(nb::make_tuple(to_string(info.kind), info.width, info.height,
                                     to_string(info.mode), info.channels, info.bits,
                                     nb::tuple(sampling), info.orientation, bytes_of(info.exif),
                                     bytes_of(info.icc), bytes_of(info.xmp)));
  });
}

}  // namespace pixrush::python
