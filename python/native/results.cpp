#include "python/native/results.hpp"

namespace pixrush::python {
namespace {

template <class Bytes>
nb::bytes bytes_of(const Bytes& bytes) {
  return nb::bytes(static_cast<const void*>(bytes.data()), bytes.size());
}

}  // namespace

nb::str text_of(std::string_view bytes) {
  return steal_or_throw<nb::str>(
      PyUnicode_DecodeFSDefaultAndSize(bytes.data(), static_cast<Py_ssize_t>(bytes.size())));
}

ErrorObject exception_for(const Error& error, std::span<const Source> sources) {
  const size_t index = error.index().value_or(sources.size());
  const bool is_file =
      index < sources.size() && (sources[index].is_file() || !sources[index].name().empty());
  const nb::object make_error = nb::module_::import_("pixrush._errors").attr("make_error");
  return nb::borrow<ErrorObject>(make_error(
      to_string(error.kind()), text_of(error.what()), error.index(),
      is_file ? nb::object(text_of(sources[index].name())) : nb::none(), error.error_number()));
}

List<ErrorObject> exceptions_for(std::span<const Error> errors, std::span<const Source> sources) {
  nb::list exceptions;
  for (const Error& error : errors) {
    exceptions.append(exception_for(error, sources));
  }
  return exceptions;
}

BatchResults results_of(Batch batch, std::span<const Source> sources, const ImageArgument* out) {
  const nb::list errors = exceptions_for(batch.errors(), sources);
  return nb::make_tuple(ImageEntries(std::move(batch), out), errors);
}

ValuesAndErrors<EncodedFile> results_of(const EncodedBatch& files) {
  return values_and_errors(files, {},
                           [](const EncodedFile& file, size_t /*index*/) { return file; });
}

ValuesAndErrors<AnyTuple> results_of(const Results<ImageInfo>& infos,
                                     std::span<const Source> sources) {
  return values_and_errors(infos, sources, [](const ImageInfo& info, size_t /*index*/) {
    nb::list sampling;
    for (const Sampling& factors : info.sampling) {
      sampling.append(nb::make_tuple(factors.across, factors.down));
    }
    // The order is that of the fields of pixrush.ImageInfo.
    return AnyTuple(nb::make_tuple(to_string(info.kind), info.width, info.height,
                                   to_string(info.mode), info.channels, info.bits,
                                   nb::tuple(sampling), info.orientation, bytes_of(info.exif),
                                   bytes_of(info.icc), bytes_of(info.xmp)));
  });
}

}  // namespace pixrush::python
