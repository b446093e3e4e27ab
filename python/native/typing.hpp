// The types that bound functions take and return. They carry their element types, so that the
// generated _core.pyi is precise.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace pixrush::python {

namespace nb = nanobind;

template <class T>
using List = nb::typed<nb::list, T>;
template <class... T>
using Tuple = nb::typed<nb::tuple, T...>;
using AnyList = List<nb::any>;
using AnyTuple = Tuple<nb::any, nb::ellipsis>;

// A dict of keyword arguments. The stub says Mapping, which is the only type that fits a TypedDict.
class Keywords : public nb::dict {
  NB_OBJECT_DEFAULT(Keywords, dict, "collections.abc.Mapping[str, object]", PyDict_Check)
};

class ErrorObject : public nb::object {
  NB_OBJECT_DEFAULT(ErrorObject, object, "pixrush._errors.Error", PyExceptionInstance_Check)
};

// The classes that use this check are only returned, and accept no argument.
inline bool is_never(PyObject* /*object*/) { return false; }

class FileObject : public nb::object {
  NB_OBJECT_DEFAULT(FileObject, object, "pixrush._results.EncodedFile", is_never)
};

class InfoObject : public nb::object {
  NB_OBJECT_DEFAULT(InfoObject, object, "pixrush._results.ImageInfo", is_never)
};

class NumpyArray : public nb::object {
  NB_OBJECT_DEFAULT(NumpyArray, object, "numpy.typing.NDArray[typing.Any]", PyObject_CheckBuffer)
};

class AnyObject : public nb::object {
  NB_OBJECT_DEFAULT(AnyObject, object, "typing.Any", is_never)
};

// A value or None for each entry of a call, and the errors of the entries that failed.
template <class T>
using ValuesAndErrors = Tuple<List<std::optional<T>>, List<ErrorObject>>;

using OptionalName = std::optional<std::string_view>;

}  // namespace pixrush::python
