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
nb::tuple results_of(const Batch& batch, std::span<const Source> sources, const Images* out);
nb::tuple results_of(const EncodedBatch& files);
nb::tuple results_of(const Results<ImageInfo>& infos, std::span<const Source> sources);

}  // namespace pixrush::python
