// What calls return and raise, as Python's objects.
#pragma once

#include <span>
#include <string_view>

#include "pixrush/pixrush.hpp"
#include "python/native/images.hpp"

namespace pixrush::python {

// Bytes that may hold a path, as os.fsdecode reads them.
nb::object text_of(std::string_view bytes);

// A pixrush.Error. `sources` give it the name of its file.
nb::object exception_for(const Error& error, std::span<const Source> sources = {});

// Each is a list of values and Nones, and a list of the errors.
template <class T, class Convert>
nb::tuple values_and_errors(const Results<T>& results, std::span<const Source> sources,
                            const Convert& convert) {
  nb::list values;
  for (size_t i = 0; i < results.size(); ++i) {
    values.append(results.ok(i) ? convert(results[i], i) : nb::none());
  }
  nb::list errors;
  for (const Error& error : results.errors()) {
    errors.append(exception_for(error, sources));
  }
  return nb::make_tuple(values, errors);
}
nb::tuple results_of(const Batch& batch, std::span<const Source> sources, const Images* out);
nb::tuple results_of(const EncodedBatch& files);
nb::tuple results_of(const Results<ImageInfo>& infos, std::span<const Source> sources);

}  // namespace pixrush::python
