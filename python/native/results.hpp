// Turns the results and errors of calls into Python objects.
#pragma once

#include <span>
#include <string_view>

#include "pixrush/pixrush.hpp"
#include "python/native/image_entries.hpp"

namespace pixrush::python {

// Decodes bytes that may hold a path, as os.fsdecode does.
nb::str text_of(std::string_view bytes);

// Returns a pixrush.Error, which takes its file name from `sources`.
ErrorObject exception_for(const Error& error, std::span<const Source> sources = {});

List<ErrorObject> exceptions_for(std::span<const Error> errors, std::span<const Source> sources);

// convert(result, index) gives the Python value of each entry that did not fail.
template <class T, class Convert>
auto values_and_errors(const Results<T>& results, std::span<const Source> sources,
                       const Convert& convert) {
  nb::list values;
  for (size_t i = 0; i < results.size(); ++i) {
    results.ok(i) ? values.append(convert(results[i], i)) : values.append(nb::none());
  }
  return ValuesAndErrors<decltype(convert(results[0], 0))>(
      nb::make_tuple(values, exceptions_for(results.errors(), sources)));
}

using BatchResults = Tuple<ImageEntries, List<ErrorObject>>;
BatchResults results_of(Batch batch, std::span<const Source> sources, const ImageArgument* out);
ValuesAndErrors<FileObject> results_of(const EncodedBatch& files);
ValuesAndErrors<InfoObject> results_of(const Results<ImageInfo>& infos,
                                       std::span<const Source> sources);

}  // namespace pixrush::python
